package provider_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func providerWith(lines ...string) string { return acctest.Block(`provider "baremetal"`, lines...) }

func loginOf(lab *acctest.Lab, more string) string {
	return fmt.Sprintf("{ username = %q, password = %q, %s }", lab.Sim.Username(), lab.Sim.Password(), more)
}

func trustOf(lab *acctest.Lab) string { return fmt.Sprintf("ca_cert_pem = %q", lab.Sim.CACertPEM()) }

func TestCredentials_NamedSetsDecideWhatIsTrusted(t *testing.T) {
	t.Parallel()
	lab, elsewhere := acctest.NewLab(t, bmcsim.Options{}), acctest.NewLab(t, bmcsim.Options{})
	config := []string{providerWith(fmt.Sprintf("store = %q", lab.Store), acctest.Block("credentials =",
		"verified = "+loginOf(lab, trustOf(lab)), "unverified = "+loginOf(lab, "insecure_skip_verify = true"),
		"system = "+loginOf(lab, ""), "foreign = "+loginOf(lab, trustOf(elsewhere))))}
	works := map[string]bool{"verified": true, "unverified": true, "system": false, "foreign": false, "typo": false, "default": false}
	for set := range works {
		config = append(config, acctest.Resource("server", set, fmt.Sprintf("name = %q", set),
			fmt.Sprintf("bmc = { address = %q, credentials = %q }", lab.Add(set, bmcsim.Machine{}).Address(), set)))
	}
	acctest.NewWorkspace(t).Config(config...).Apply().Fails(
		"certificate is not trusted", "ca_cert_pem", `no credential set named "typo"`, "foreign, system, unverified, verified", "BAREMETAL_PASSWORD")
	for _, b := range lab.Sim.BMCs() {
		registered, asked := lab.Record(b.Name()) != nil, b.RequestCount() > 0
		if registered != works[b.Name()] || asked != works[b.Name()] {
			t.Errorf("with the set %s: registered %t, got a request %t", b.Name(), registered, asked)
		}
	}
}

func TestCredentials_WrongPasswordCostsAtMostTwoFailedLoginsACommand(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	held, direct, fresh := lab.Add("held", bmcsim.Machine{}), lab.Add("direct", bmcsim.Machine{}), lab.Add("fresh", bmcsim.Machine{})
	config := func(power string) string {
		return lab.Provider() + acctest.Server(held, fmt.Sprintf("labels = { power = %q }", power)) +
			acctest.Claim("db", `server_name = baremetal_server.held.name`, fmt.Sprintf("power = %q", power)) + powerStateOf(power, bmcAt(direct.Address()))
	}
	w := acctest.NewWorkspace(t).Config(config("on"))
	w.Apply().OK()
	for _, b := range lab.Sim.BMCs() {
		b.SetPassword("changed-at-the-bmc")
	}
	lab.Sim.ResetRecord()

	w.Config(config("off"), acctest.Server(fresh), serverAt("again", fresh.URL())).Apply().Fails("refused the login", held.Address(), direct.Address(), fresh.Address())
	for _, b := range lab.Sim.BMCs() {
		if n := b.FailedLogins(); n < 1 || n > 2 {
			t.Errorf("%s saw %d failed logins, want 1 or 2", b.Name(), n)
		}
		wantWrites(t, b)
	}
}

func TestCredentials_PasswordIsInNoStateStoreOrLog(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.10") // for ephemeral variables
	lab := acctest.NewLab(t, bmcsim.Options{})
	lab.Add("basic", bmcsim.Machine{})
	session := lab.Add("session", bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: true}})
	refusing := lab.Add("refusing", bmcsim.Machine{})
	refusing.SetPassword("another")
	w := acctest.NewWorkspace(t).Config(
		acctest.Block(`variable "password"`, "type = string", "ephemeral = true"),
		providerWith(fmt.Sprintf("credentials = { default = { username = %q, password = var.password, %s } }", lab.Sim.Username(), trustOf(lab))),
		lab.Servers(), acctest.Claim("db", `server_name = baremetal_server.basic.name`, `boot = { device = "pxe" }`),
		powerStateOf("on", bmcAt(session.Address())), dataSource("health", "it", `server_name = baremetal_server.session.name`))
	w.Env = append(w.Env, "TF_VAR_password="+lab.Sim.Password(), "TF_LOG=trace", "TF_LOG_PATH=trace.log")

	written := map[string]string{"the output": w.Apply().Fails("refused the login").Stdout}
	dir := os.DirFS(w.Dir)
	names, _ := fs.Glob(dir, "*")
	for _, name := range names {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			t.Fatal(err)
		}
		written[name] = string(text)
	}
	for name, sign := range map[string]string{"trace.log": "sending power", "terraform.tfstate": session.Address(), "baremetal.db": "SQLite"} {
		if !strings.Contains(written[name], sign) {
			t.Errorf("%s lacks %q, so it is not the file to search", name, sign)
		}
	}
	basic := base64.StdEncoding.EncodeToString([]byte(lab.Sim.Username() + ":" + lab.Sim.Password()))
	for name, text := range written {
		if strings.Contains(text, lab.Sim.Password()) || strings.Contains(text, basic) {
			t.Errorf("%s holds the password", name)
		}
	}
	if session.Logins() == 0 || session.OpenSessions() != 0 {
		t.Errorf("%d of %d sessions were left open", session.OpenSessions(), session.Logins())
	}
}
