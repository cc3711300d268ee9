package provider_test

import (
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// wantStoreFiles checks which SQLite stores are in the working directory.
func wantStoreFiles(t *testing.T, w *acctest.Workspace, want ...string) {
	t.Helper()
	if got, _ := fs.Glob(os.DirFS(w.Dir), "*.db"); !slices.Equal(got, want) {
		t.Errorf("the workspace has the stores %q, want %q", got, want)
	}
}

func TestProvider_NeedsNoBlockWithTheEnvironmentSet(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{PlainHTTP: true})
	lab.AddMany(1)
	w := acctest.NewWorkspace(t).Config(lab.Servers())
	w.Env = append(w.Env, "BAREMETAL_STORE="+lab.Store, "BAREMETAL_USERNAME="+lab.Sim.Username(), "BAREMETAL_PASSWORD="+lab.Sim.Password())
	w.Apply().Quiet()
	wantRegistered(t, lab, 1)
	wantStoreFiles(t, w)
}

func TestProvider_BlockWinsOverTheEnvironment(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	lab.AddMany(1)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Env = append(w.Env, "BAREMETAL_STORE=sqlite:other.db", "BAREMETAL_USERNAME=other", "BAREMETAL_PASSWORD=other")
	w.Apply().Quiet()
	wantRegistered(t, lab, 1)
	wantStoreFiles(t, w)
}

func TestProvider_OnlyAnApplyCreatesTheDefaultStore(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	w := acctest.NewWorkspace(t).Config(providerWith("credentials = { default = { "+trustOf(lab)+" } }"),
		lab.Servers(), acctest.Claim("db", lab.DependsOnServers()), dataSource("servers", "all"))
	w.Env = append(w.Env, "BAREMETAL_USERNAME="+lab.Sim.Username(), "BAREMETAL_PASSWORD="+lab.Sim.Password())
	w.Plan().Plans("baremetal_server_claim.db", "create")
	wantStoreFiles(t, w)
	wantWrites(t, b)
	w.Apply("tfplan").OK()
	wantStoreFiles(t, w, "baremetal.db")
}

func TestProvider_RefusesSQLiteOnADiskThatIsThrownAway(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	lab.Store = "sqlite:fleet.db"
	lab.AddMany(1)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Env = append(w.Env, "TFC_RUN_ID=run-1")
	w.Apply().Fails("TFC_RUN_ID", "thrown away")
	wantStoreFiles(t, w)
}

func TestProvider_UnknownStoreNeverFallsBackToTheDefault(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	config := acctest.Block(`resource "terraform_data" "store"`, `input = "`+lab.Store+`"`) +
		providerWith("store = terraform_data.store.output", "credentials = { default = "+loginOf(lab, trustOf(lab))+" }") +
		lab.Servers() + acctest.Claim("db", lab.DependsOnServers())
	w := acctest.NewWorkspace(t)
	w.Config(config, dataSource("servers", "all")).Plan().Fails("not known yet", "depends_on")
	w.Config(config, dataSource("servers", "all", "depends_on = [baremetal_server.n1]")).Apply().OK()
	wantFields(t, w, "data.baremetal_servers.all", fields{"names": "[n1]"})

	result := w.Config(config).Apply("-replace=terraform_data.store").OK().Warns("not known yet", "not refreshed")
	if len(result.Changes) != 1 {
		t.Errorf("planned %v, want only the replacement", result.Changes)
	}

	// A destroy creates nothing, so here the store stays unknown to the end.
	w.Run("state", "rm", "terraform_data.store").OK()
	w.Destroy().Fails("not known yet")
	if lab.Holders()["n1"] != "db" {
		t.Errorf("the holders are %v", lab.Holders())
	}
	wantWrites(t, b, "reset On")
	wantStoreFiles(t, w)
}
