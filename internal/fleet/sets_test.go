package fleet_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// setRig is the set "site", which has taken over the servers of a poolRig.
type setRig struct {
	*poolRig
	set    inventory.Set
	wanted map[string]store.Declared
}

func newSetRig(t *testing.T, servers int) *setRig {
	t.Helper()
	r := &setRig{poolRig: newPoolRig(t, servers, 1), wanted: map[string]store.Declared{}}
	for _, sim := range r.sims {
		r.wanted[sim.Name()] = r.declared(sim.Name())
	}
	r.must(r.applySet("site"))
	return r
}

func (r *setRig) declared(name string) store.Declared {
	r.Helper()
	server, err := r.db.Servers.Get(r.Context(), name)
	r.must(err)
	return server.Declared
}

func (r *setRig) edit(name string, change func(*store.Declared)) {
	declared := r.wanted[name]
	change(&declared)
	r.wanted[name] = declared
}

func (r *setRig) applySet(name string) (err error) {
	r.warnings = new(problem.Warnings)
	r.set, err = r.fleet().ApplySet(r.Context(), r.set, name, r.wanted, r.warnings)
	return err
}

func (r *setRig) refreshSet() {
	r.Helper()
	var err error
	r.set, err = r.fleet().ObserveSet(r.Context(), r.set, 0, new(problem.Warnings))
	r.must(err)
}

func (r *setRig) wantProblems(want map[string]string) {
	r.Helper()
	if got := r.set.Problems(); !maps.EqualFunc(got, want, strings.Contains) {
		r.Errorf("the problems are %q, want %q", got, want)
	}
}

func TestSet_AFailedAddressChangeAppliesOnlyItsSafeguards(t *testing.T) {
	r := newSetRig(t, 2)
	r.edit("n0", func(d *store.Declared) { d.Maintenance, d.Taints = "fan", []store.Taint{{Key: "old"}} })
	r.edit("n1", func(d *store.Declared) { d.Cordoned, d.RequireWipe = true, true })
	r.must(r.applySet("site"))
	first, second := r.declared("n0"), r.declared("n1")
	r.wanted["n0"], r.wanted["n1"] = r.wanted["n1"], r.wanted["n0"]
	r.must(r.applySet("site"))
	r.wantProblems(map[string]string{"n0": "already registered as n1", "n1": "already registered as n0"})
	first.Cordoned, first.RequireWipe, second.Maintenance, second.Taints = true, true, "fan", first.Taints
	if a, b := r.declared("n0"), r.declared("n1"); !a.Equal(first) || !b.Equal(second) {
		t.Errorf("after a swap that failed, the store has\n%+v\n%+v\nwant\n%+v\n%+v", a, b, first, second)
	}
}

func TestSet_AnApplyKeepsTheProblemsOfTheServersThatItDoesNotPoll(t *testing.T) {
	r := newSetRig(t, 2)
	r.edit("n0", func(d *store.Declared) { d.Credentials = "missing" })
	r.must(r.applySet("site"))
	r.refreshSet()
	r.edit("n0", func(d *store.Declared) { d.Cordoned = true })
	r.edit("n1", func(d *store.Declared) { d.Revision = "2" })
	r.must(r.applySet("site"))
	r.wantProblems(map[string]string{"n0": "could not be read"})
}

func TestSet_ARenameThatWasKilledAndRevertedIsRepaired(t *testing.T) {
	r := newSetRig(t, 2)
	before := r.set
	r.must(r.applySet("other"))
	r.set = before
	r.refreshSet()
	r.wantProblems(map[string]string{"n0": "under set other", "n1": "under set other"})

	// Under either name, one held server keeps all of them registered.
	_, err := r.fleet().CreateClaim(t.Context(), "web", true, r.settings, r.warnings)
	r.must(err)
	if _, err = r.fleet().ApplySet(t.Context(), r.set, "site", nil, r.warnings); problem.Of(err) != problem.ServerHeld {
		t.Errorf("the destroy gave %v", err)
	}
	r.must(r.applySet("site"))
	r.wantProblems(nil)
	if found, err := r.fleet().FindSet(t.Context(), "site"); err != nil || len(found.Servers) != 2 {
		t.Errorf("an import finds %v (%v)", found.Servers, err)
	}
}

func TestSet_AFormerOwnerIsToldAndCannotMoveTheRecordBack(t *testing.T) {
	r := newSetRig(t, 2)
	former := r.set
	r.set = inventory.Set{}
	r.must(r.applySet("other"))
	// The former owner's plan was made before the takeover.
	r.set = former
	r.edit("n0", func(d *store.Declared) { d.Cordoned = true })
	r.edit("n1", func(d *store.Declared) { d.Revision = "2" })
	r.must(r.applySet("site"))
	if a, b := r.declared("n0").Set, r.declared("n1").Set; a != "other" || b != "other" {
		t.Errorf("the records are in the sets %q and %q", a, b)
	}
	r.wantProblems(map[string]string{"n0": "another resource", "n1": "another resource"})
}

func TestSet_WarnsOfServersThatStayRegisteredUnlessThisRunTookThemOver(t *testing.T) {
	r := newSetRig(t, 1)
	taker := r.fleet()
	_, err := taker.ApplySet(t.Context(), inventory.Set{}, "site", r.wanted, r.warnings)
	r.must(err)
	for f, want := range map[*fleet.Fleet]int{taker: 0, r.fleet(): 1} {
		var warnings problem.Warnings
		if _, err := f.ApplySet(t.Context(), r.set, "site", nil, &warnings); err != nil || len(warnings.List()) != want {
			t.Errorf("the destroy gave %v and %v, want %d warnings", err, warnings.List(), want)
		}
	}
}

func TestSet_ARenamedServerStillNeedsItsWipe(t *testing.T) {
	r := newSetRig(t, 1)
	r.edit("n0", func(d *store.Declared) { d.RequireWipe = true })
	r.must(r.applySet("site"))
	status, err := r.fleet().CreateClaim(t.Context(), "web", true, r.settings, r.warnings)
	r.must(err)
	r.must(r.fleet().ReleaseClaim(t.Context(), status, r.warnings))
	r.edit("n0", func(d *store.Declared) { d.RequireWipe, d.Revision = false, "2" })
	r.wanted = map[string]store.Declared{"renamed": r.wanted["n0"]}
	r.must(r.applySet("site"))
	_, err = r.fleet().CreateClaim(t.Context(), "web", true, r.settings, r.warnings)
	if problem.Of(err) != problem.NoCapacity || !strings.Contains(err.Error(), "--assume-wiped") || r.sims[0].Power() != bmcsim.Off {
		t.Errorf("a claim of it gave %v", err)
	}
}
