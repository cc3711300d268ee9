package provider_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const hcpSlug = "acme/databases"

// hcpWorker gives a workspace the environment of an HCP Terraform run.
func hcpWorker(w *acctest.Workspace, variables ...string) *acctest.Workspace {
	w.Env = append(append(w.Env, "TFC_RUN_ID=run-1", "TFC_WORKSPACE_SLUG="+hcpSlug), variables...)
	return w
}

// unzippedPlan returns the text of every file inside a saved plan.
func unzippedPlan(t *testing.T, plan string) (all string) {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(plan), int64(len(plan)))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.File {
		text, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			t.Fatal(err)
		}
		all += string(text)
	}
	return all
}

func TestHCP_PlanAndApplyRunOnDifferentWorkers(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.10") // for ephemeral variables
	for _, passwordIn := range []string{"the URL", "PGPASSWORD"} {
		t.Run(passwordIn, func(t *testing.T) {
			t.Parallel()
			lab := acctest.NewLab(t, bmcsim.Options{}).On(teststores.PostgreSQL(t))
			b := lab.Add("n1", bmcsim.Machine{})
			store, err := url.Parse(lab.Store)
			if err != nil {
				t.Fatal(err)
			}
			storePassword, _ := store.User.Password()
			if storePassword == "" {
				t.Fatal("the test's database asks for no password")
			}
			variables := []string{"TF_VAR_username=" + lab.Sim.Username(), "TF_VAR_password=" + lab.Sim.Password(), "TF_VAR_kept=an-ordinary-secret"}
			if passwordIn == "PGPASSWORD" {
				store.User = url.User(store.User.Username())
				variables = append(variables, "PGPASSWORD="+storePassword)
			}
			variables = append(variables, "TF_VAR_store="+store.String())
			config := acctest.Block(`variable "username"`) + acctest.Block(`variable "kept"`, "sensitive = true") +
				acctest.Block(`variable "password"`, "ephemeral = true") +
				acctest.Block(`variable "store"`, fmt.Sprint("ephemeral = ", passwordIn == "the URL")) +
				providerWith("store = var.store", "credentials = { default = { username = var.username, password = var.password, "+trustOf(lab)+" } }") +
				lab.Servers()

			state := ""
			run := func(resources ...string) {
				t.Helper()
				planner := hcpWorker(acctest.NewWorkspace(t), variables...).Config(append(resources, config)...).File("terraform.tfstate", state)
				planned := planner.Plan().OK()
				applier := hcpWorker(planner.Copy("terraform.tfstate", "tfplan"), variables...)
				applied := applier.Apply("tfplan").OK()
				state = applier.Read("terraform.tfstate")

				plan := unzippedPlan(t, planner.Read("tfplan"))
				if !strings.Contains(plan, "an-ordinary-secret") {
					t.Error("the plan lacks a variable that is only sensitive, so searching it shows nothing")
				}
				for name, text := range map[string]string{"plan": plan, "state": state, "output": planned.Stdout + applied.Stdout} {
					if strings.Contains(text, lab.Sim.Password()) || strings.Contains(text, storePassword) {
						t.Errorf("the %s holds a password", name)
					}
				}
			}
			run(acctest.Claim("db", lab.DependsOnServers(), bootRevision("1")))
			run(acctest.Claim("db", lab.DependsOnServers(), bootRevision("2")))
			run()

			wantWrites(t, b, writeArm, writeOn, writeShutDown, writeArm, writeOn, writeShutDown)
			var events []string
			for _, event := range lab.Record("n1").Events {
				events = append(events, event.Kind+" by "+event.Workspace)
			}
			if got, want := strings.Join(events, ", "), fmt.Sprintf("bound by %[1]s, booted by %[1]s, booted by %[1]s, released by %[1]s", hcpSlug); got != want {
				t.Errorf("the events are %q, want %q", got, want)
			}
		})
	}
}

func TestHCP_FindsTheProviderBesideTheConfiguration(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	internet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Terraform asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer internet.Close()

	// As on a worker, no CLI configuration says where providers are. With no store in use, none has to be set either.
	w := hcpWorker(acctest.NewWorkspace(t), "TF_CLI_CONFIG_FILE="+os.DevNull, "HTTPS_PROXY="+internet.URL).Config(
		providerWith("credentials = { default = "+loginOf(lab, trustOf(lab))+" }"), powerStateOf("on", bmcAt(b.Address())))
	dir := filepath.Join(w.Dir, "terraform.d/plugins/registry.terraform.io/baremetal-tf/baremetal/0.2.0", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(acctest.Build(t, ".", "terraform-provider-baremetal"), filepath.Join(dir, "terraform-provider-baremetal_v0.2.0")); err != nil {
		t.Fatal(err)
	}
	w.Run("init").OK()
	w.Apply().Quiet()
	wantWrites(t, b, writeOn)
}
