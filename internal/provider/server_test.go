package provider_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// fields maps paths such as "hardware.drives.0.media" to values as fmt prints them. "#" is a list's length.
type fields map[string]any

func wantFields(t *testing.T, w *acctest.Workspace, address string, want fields) {
	t.Helper()
	state := w.State(address)
	if state == nil {
		t.Fatalf("the state has no %s", address)
	}
	for path, value := range want {
		if got := fieldAt(state, path); fmt.Sprint(got) != fmt.Sprint(value) {
			t.Errorf("%s.%s is %v, want %v", address, path, got, value)
		}
	}
}

func fieldAt(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, isList := value.([]any)
		if field, ok := object[step]; ok {
			value = field
		} else if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else if isList && step == "#" {
			value = len(list)
		} else {
			return "(no " + step + ")"
		}
	}
	return value
}

func bmcAt(address string) string { return fmt.Sprintf("bmc = { address = %q }", address) }

func serverAt(name, address string, lines ...string) string {
	return acctest.Resource("server", name, append([]string{fmt.Sprintf("name = %q", name), bmcAt(address)}, lines...)...)
}

// editRecord stands for someone else who writes to the store.
func editRecord(t *testing.T, lab *acctest.Lab, name string, edit func(*store.Server)) {
	t.Helper()
	if _, err := lab.DB().Servers.Change(t.Context(), name, func(s *store.Server) error { edit(s); s.State = s.ImpliedState(); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestServer_RefreshCostsOneRequestAndWritesNothing(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	bmcs := lab.AddMany(3)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers(), acctest.Claim("db", `server_name = baremetal_server.n1.name`))
	w.Apply().OK()
	bmcs[1].SetPower(bmcsim.On)
	bmcs[1].SetHealth(bmcsim.Warning)
	bmcs[2].SetFaults(bmcsim.Faults{Dead: true})
	versions := func() string {
		return lab.Record("n1").Version() + lab.Record("n2").Version() + lab.Record("n3").Version()
	}
	before := versions()
	lab.Sim.ResetRecord()

	w.Apply().Empty().Warns("unreachable", "n3", bmcs[2].Address())
	for _, b := range bmcs[:2] {
		if requests := b.Requests(); len(requests) != 1 || requests[0].Method != "GET" {
			t.Errorf("%s got %v, want one GET", b.Name(), requests)
		}
	}
	if versions() != before {
		t.Error("the refresh wrote to the store")
	}
	wantFields(t, w, "baremetal_server.n1", fields{"phase": "reserved", "claimed_by": "db", "power_state": "on"})
	wantFields(t, w, "baremetal_server.n2", fields{"phase": "available", "power_state": "on", "health": "warning"})
	wantFields(t, w, "baremetal_server.n3", fields{"reachable": false, "power_state": "unknown", "health": "unknown", "hardware.memory_gib": 128})
}

func TestServer_WithDeadBMCIsCordonedAndDestroyedButNotRegistered(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b, dead := lab.Add("n1", bmcsim.Machine{}), lab.Add("n2", bmcsim.Machine{Faults: bmcsim.Faults{Dead: true}})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Apply().Fails("unreachable", "n2", dead.Address())
	b.SetFaults(bmcsim.Faults{Dead: true})
	w.Config(lab.Provider(), acctest.Server(b, `cordoned = true`)).Apply().OK()
	if !lab.Record("n1").Declared.Cordoned || lab.Record("n2") != nil {
		t.Errorf("the store has %+v and %+v", lab.Record("n1"), lab.Record("n2"))
	}
	w.Destroy().OK()
	if lab.Record("n1") != nil {
		t.Error("n1 is still registered")
	}
}

func TestServer_OnlyANewRevisionLiftsAQuarantine(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), acctest.Server(b))
	w.Apply().OK()
	editRecord(t, lab, "n1", func(s *store.Server) { s.Quarantine = &store.Quarantine{Reason: "a bad DIMM"} })
	b.SetMemoryGiB(64)

	w.Config(lab.Provider(), acctest.Server(b, `labels = { rack = "r2" }`)).Apply().OK()
	wantFields(t, w, "baremetal_server.n1", fields{"phase": "quarantined", "quarantine_reason": "a bad DIMM"})

	w.Config(lab.Provider(), acctest.Server(b, `revision = "repaired"`)).Apply().Plans("baremetal_server.n1", "update")
	wantFields(t, w, "baremetal_server.n1", fields{"phase": "available", "quarantine_reason": nil})
	if s := lab.Record("n1"); s.Quarantine != nil || len(s.Events) != 1 || s.Events[0].Kind != "cleared" {
		t.Errorf("the store has %+v", s)
	}
	wantWrites(t, b)
}

func TestServer_DestroyWaitsForTheHolderThenNamesIt(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{Transition: time.Second})
	bmcs := lab.AddMany(2)
	inventory, tenant := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers()), acctest.NewWorkspace(t)
	inventory.Apply().OK()
	stays := acctest.Claim("db", `server_name = "n1"`)
	tenant.Config(lab.Provider(), stays).Apply().OK()
	inventory.Config(lab.Provider(), lab.Servers(), acctest.Claim("web")).Apply().OK()
	lab.Sim.ResetRecord()

	// Nothing orders n2 after the claim web, whose release takes a second.
	inventory.Destroy().Fails("n1 is held by claim db", "depends_on")
	if lab.Holders()["n1"] != "db" || inventory.State("baremetal_server.n1") == nil || lab.Record("n2") != nil {
		t.Errorf("the store has %+v and %+v", lab.Record("n1"), lab.Record("n2"))
	}
	wantWrites(t, bmcs[0])
}

func TestServer_AnotherStoreIsAnErrorNotALoss(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	lab.AddMany(1)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers())
	w.Apply().OK()
	lab.Store = "sqlite:mistyped.db"
	w.Config(lab.Provider(), lab.Servers()).Plan().Fails("another store", "mistyped.db", "is empty")
	wantStoreFiles(t, w)
}
