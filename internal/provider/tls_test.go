package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func providerWithTLS(lab *acctest.Lab, trust string) string {
	return providerWith(fmt.Sprintf("store = %q", lab.Store), "credentials = { default = "+loginOf(lab, trust)+" }")
}

func TestTLS_APinnedBMCGetsNoRequestUnderAnotherCertificate(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{AncientCertificate: true, RSAKeyExchangeOnly: true, TLS10Only: true}})
	pinning := providerWithTLS(lab, "trust_on_first_use = true, legacy_tls = true")
	claim := acctest.Claim("db", `server_name = baremetal_server.n1.name`, `boot = { device = "pxe" }`)
	w := acctest.NewWorkspace(t)
	w.Config(providerWithTLS(lab, "insecure_skip_verify = true, legacy_tls = true"), acctest.Server(b)).Apply().Quiet()
	w.Config(pinning, acctest.Server(b), claim).Apply().Quiet()
	wantWrites(t, b, "override set Pxe", "reset On")

	pinned, _ := b.CertificateSHA256()
	b.ReplaceCertificate()
	b.ResetRecord()
	found, _ := b.CertificateSHA256()
	w.Destroy().Fails("certificate has changed", pinned, found, "`revision`")
	if b.RequestCount() != 0 || lab.Holders()["n1"] != "db" {
		t.Fatalf("%d requests got through, and the holders are %v", b.RequestCount(), lab.Holders())
	}

	w.Config(pinning, acctest.Server(b, `revision = "2"`), claim).Apply().OK()
	w.Destroy().Released()
	if b.Power() != bmcsim.Off || len(b.Boots()) != 0 {
		t.Errorf("it is %s after the boots %v", b.Power(), b.Boots())
	}
}

func TestTLS_ErrorsNameTheSettingAndSendNothing(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	old, direct := lab.Add("old", bmcsim.Machine{Faults: bmcsim.Faults{RSAKeyExchangeOnly: true}}), lab.Add("direct", bmcsim.Machine{})
	pinning, w := providerWithTLS(lab, "trust_on_first_use = true"), acctest.NewWorkspace(t)
	w.Config(pinning, acctest.Server(old), powerStateOf("on", bmcAt(direct.Address()))).Apply().Fails("RSA key exchange", "legacy_tls", "needs a registered server to pin", "`server_name`")
	result := w.Config(pinning, dataSource("health", "it", bmcAt(direct.Address())), dataSource("inventory", "it", bmcAt(direct.Address()))).Plan().Fails("needs a registered server to pin")
	if requests := old.RequestCount() + direct.RequestCount(); requests != 0 || len(result.Errors) != 2 {
		t.Errorf("%d requests got through, with:\n%s", requests, result)
	}
	w.Config(providerWith(acctest.Block("credentials =",
		"a = "+loginOf(lab, "trust_on_first_use = true, "+trustOf(lab)), "b = "+loginOf(lab, "trust_on_first_use = true, insecure_skip_verify = true"),
	)), acctest.Server(old)).Run("validate", "-json").Fails(`credentials["a"].trust_on_first_use`, `credentials["b"].insecure_skip_verify`)
}

func TestCredentials_AnEditedRecordCannotRedirectThePassword(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	moved, downgraded := lab.Add("moved", bmcsim.Machine{}), lab.Add("downgraded", bmcsim.Machine{})
	lab.Register()
	plain := amttest.Start(t, "amt")
	editRecord(t, lab, "moved", func(s *store.Server) {
		s.Declared.Address = strings.Replace(moved.Address(), "127.0.0.1", "localhost", 1)
	})
	editRecord(t, lab, "downgraded", func(s *store.Server) { s.Declared.Address = plain.Address })
	moved.ResetRecord()
	limitedTo := func(list string) string {
		return providerWithTLS(lab, "insecure_skip_verify = true, require_tls = true, allowed_addresses = "+list)
	}
	w, readMoved := acctest.NewWorkspace(t), dataSource("inventory", "moved", `server_name = "moved"`)
	w.Config(limitedTo(`["127.0.1.0/24", "*.bmc.test"]`), readMoved, dataSource("inventory", "downgraded", `server_name = "downgraded"`)).
		Plan().Fails("address, TLS set-up or certificate is not trusted", "localhost, which resolves to", "allowed_addresses", "require_tls")
	w.Config(`variable "ranges" { default = [] }`, limitedTo("var.ranges"), readMoved).Plan().Fails("allowed_addresses")
	w.Config(limitedTo(`["10.0.0.5/8", "https://bmc", null]`)+"\n"+acctest.Server(downgraded)).Run("validate", "-json").
		Fails("write 10.0.0.0/8", "allowed_addresses[1]", "null")
	if requests := moved.RequestCount() + plain.State().Requests; requests != 0 {
		t.Errorf("%d requests got through", requests)
	}
	if w.Config(limitedTo(`["127.0.0.1"]`), readMoved).Plan().OK(); moved.RequestCount() == 0 {
		t.Error("a name in an allowed range was not reached")
	}
}
