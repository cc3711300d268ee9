package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestCopy_LeavesAWorkspaceNothingToDo(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	machine := lab.Add("n1", bmcsim.Machine{})
	resources := lab.Servers() + acctest.Claim("db", `boot = { device = "pxe", revision = "1" }`, lab.DependsOnServers())
	w := acctest.NewWorkspace(t)
	w.Config(lab.Provider(), resources).Apply().OK()
	lab.Sim.ResetRecord()

	first, second, third := teststores.Place{URL: lab.Store}, teststores.PostgreSQL(t), teststores.Kubernetes(t)
	w.Config(lab.On(second).Provider(), resources).Plan().Fails("belongs to another store", "is empty")
	runTool(t, nil, nil, "copy", first.URL, second.URL).ends(0, "servers: 1, claims: 1", "is sealed")
	runTool(t, nil, nil, "copy", second.URL, third.URL, "--to-kubeconfig", third.Kubeconfig).ends(0, "servers: 1, claims: 1")
	w.Config(lab.On(third).Provider(), resources).Plan().Empty().Quiet()
	equal(t, "holders", lab.Holders(), map[string]string{"n1": "db"})

	w.Config(lab.On(first).Provider(), resources).Destroy().Fails("The fleet has moved to another store", "has moved to postgres")
	acctest.NewWorkspace(t).Config(lab.Provider(), `data "baremetal_servers" "all" {}`).Plan().Fails("The fleet has moved to another store")
	runTool(t, nil, nil, "servers", "--store", first.URL).ends(1, "has moved to postgres")
	equal(t, "writes to the BMC", len(machine.Writes()), 0)
}

func TestCopy_StopsARunningApplyThatTheNewStoreThenResumes(t *testing.T) {
	t.Parallel()
	r, to := newRig(t, 1), teststores.SQLite(t)
	var copied outcome
	copyOnce := sync.OnceFunc(func() { copied = runTool(t, nil, nil, "copy", r.Store, to.URL) })
	r.bmcs[0].AfterWrite(func(bmcsim.Write) { copyOnce() })
	_, err := r.fleet.CreateClaim(t.Context(), "db", false, settings("n1", store.ReleasePowerOff), &problem.Warnings{})
	copyOnce()
	copied.ends(0)
	if _, moved := errors.AsType[*store.MovedError](err); !moved {
		t.Fatalf("the apply ended with %v, want a MovedError", err)
	}
	equal(t, "writes to the BMC", len(r.bmcs[0].Writes()), 1)

	r.On(to)
	_, err = r.workspace().CreateClaim(t.Context(), "db", false, settings("n1", store.ReleasePowerOff), &problem.Warnings{})
	must(t, err)
	equal(t, "holders", r.Holders(), map[string]string{"n1": "db"})
	equal(t, "boots", simtest.Boots(r.bmcs[0]), []string{"Pxe"})
}

func TestExport_IsPrivateAndComesBackWhole(t *testing.T) {
	t.Parallel()
	r, file := newRig(t, 2), filepath.Join(t.TempDir(), "fleet.json")
	r.claim("db", "n1", store.ReleasePowerOff)
	r.editServer("n2", func(s *store.Server) { s.Declared.Labels["room"] = "Zürich 🏔" })
	r.run("export", file).ends(0, "servers: 2, claims: 1")
	info, err := os.Stat(file)
	must(t, err)
	equal(t, "the file's mode", info.Mode().Perm(), os.FileMode(0o600))
	text, err := os.ReadFile(file)
	must(t, err)
	equal(t, "standard output", r.run("export").ends(0).stdout, string(text))
	equal(t, "the password is in it", strings.Contains(string(text), r.Sim.Password()), false)
	r.run("export", strings.TrimPrefix(r.Store, "sqlite:")).ends(1, "exists, and was left as it is")
	r.run("import", file).ends(1, "is not empty")

	restored := teststores.SQLite(t).URL
	runTool(t, nil, nil, "import", "-", "--store", restored).ends(1, "not an export")
	runTool(t, nil, nil, "import", file, "--store", restored).ends(0, "must no longer be in use")
	for _, list := range []string{"servers", "claims"} {
		equal(t, list, runTool(t, nil, nil, list, "--json", "--store", restored).ends(0).stdout, r.run(list, "--json").stdout)
	}
}
