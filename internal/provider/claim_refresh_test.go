package provider_test

import (
	"maps"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// versions changes with every write to a server's or a claim's record.
func (r *testRig) versions() map[string]string {
	versions := map[string]string{}
	for _, b := range r.Sim.BMCs() {
		versions["server "+b.Name()] = r.Record(b.Name()).Version()
	}
	for _, claim := range r.claims() {
		versions["claim "+claim.Name] = claim.Version()
	}
	return versions
}

func TestClaim_PlanSeesDriftInOneRequestAndWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(4)
	claims := []string{r.claimByName("n1", bootPXE), r.claimByName("n2", `power = "off"`), r.claimByName("n3", bootPXE, `power = "ignore"`)}
	r.configureWithServers(claims...).Apply().Quiet()
	for i, drift := range []bmcsim.PowerState{bmcsim.Off, bmcsim.On, bmcsim.Off, bmcsim.On} {
		bmcs[i].SetPower(drift)
	}
	before := r.versions()

	plan := r.configureWithServers(append(claims, r.claim("new", bootPXE))...).Plan().Warns("powers on servers", "powers off servers")
	want := map[string]string{"baremetal_server_claim.n1": "update", "baremetal_server_claim.n2": "update", "baremetal_server_claim.new": "create"}
	if !maps.Equal(plan.Changes, want) {
		t.Errorf("the plan is %v, want %v", plan.Changes, want)
	}
	for _, b := range bmcs {
		wantWrites(t, b)
		if b.RequestCount() != 1 {
			t.Errorf("%s got the requests %v, want one", b.Name(), b.Requests())
		}
	}
	if after := r.versions(); !maps.Equal(after, before) {
		t.Errorf("the plan changed the store's versions from %v to %v", before, after)
	}

	r.configureWithServers(claims...).Apply().OK()
	wantWrites(t, bmcs[0], "reset On")
	wantBoots(t, bmcs[0], bmcsim.Disk)
	wantWrites(t, bmcs[1], "reset GracefulShutdown")
	wantWrites(t, bmcs[2])
	r.wantState("baremetal_server_claim.n3", map[string]any{"power_state": "off", "ready": false})
	r.wantState("baremetal_server.n4", map[string]any{"power_state": "on", "phase": "available"})
	r.Plan().Empty()
}

func TestClaim_RefreshWaitsOutATransition(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureWithServers().Apply().Quiet()
	w := r.newWorkspace(`resource "baremetal_server_claim" "db" { name = "db" }`)
	w.Apply().Quiet()
	refreshWhile := func(transition, end bmcsim.PowerState) map[string]string {
		n1.SetPower(transition)
		n1.ResetRecord()
		plan := w.Start("plan", "-json")
		r.waitFor("the refresh looks again", func() bool { return n1.RequestCount() >= 2 })
		n1.SetPower(end)
		defer wantWrites(t, n1)
		return plan.Wait().OK().Changes
	}
	if changes := refreshWhile(bmcsim.PoweringOn, bmcsim.On); len(changes) != 0 {
		t.Errorf("a server that came on is planned as %v, want no change", changes)
	}
	if changes := refreshWhile(bmcsim.PoweringOff, bmcsim.Off); changes[dbClaim] != "update" {
		t.Errorf("a server that went off is planned as %v, want an update", changes)
	}
}

func TestClaim_RefreshGivesUpOnATransitionAtItsReadTimeout(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	const brief = `timeouts = { read = "1s" }`
	r.declared["n1"] = []string{brief}
	r.configureClaim(brief).Apply().Quiet()
	n1.SetPower(bmcsim.PoweringOff)

	r.configureClaim(brief).Apply("-refresh-only").OK()
	r.wantState(dbClaim, map[string]any{"power_state": "powering_off", "ready": false})
	wantWrites(t, n1)
}

func TestClaim_PutsOffAReinstallWhileItsBMCIsDead(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.configureClaim(bootRevision("1")).Apply().Quiet()
	n1.SetFaults(bmcsim.Faults{Dead: true})
	r.configureClaim(bootRevision("2")).Apply().OK().Warns("is postponed", "unreachable")
	r.wantState(dbClaim, map[string]any{"reachable": false, "power_state": "unknown", "provisioned": true})

	n1.SetFaults(bmcsim.Faults{})
	r.Apply().OK().Warns("reinstalls servers")
	wantBoots(t, n1, "Pxe")
}

func TestClaim_NeverPowersAnotherMachineAtTheSameAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(3)
	r.configureWithServers(r.claimByName("n1", bootPXE), r.claimByName("n2")).Apply().Quiet()
	for _, b := range bmcs {
		b.SetIdentity("NEW-"+b.Name(), "")
	}

	r.configureWithServers(r.claimByName("n1", bootPXE, `power = "off"`), r.claimByName("n3", claimNoWait)).Apply().
		Fails(`"NEW-n1"`, "`revision`", "server n3, but it is not the machine that was registered").Warns("quarantined", `"NEW-n2"`)
	for _, b := range bmcs {
		wantWrites(t, b)
	}
	r.wantHolders(map[string]string{"n1": "n1"})
	r.wantQuarantined("n2", true)

	r.declared["n1"] = []string{`revision = "new-board"`}
	r.configureWithServers(r.claimByName("n1", bootPXE, `power = "off"`)).Apply().OK()
	wantWrites(t, bmcs[0], "reset GracefulShutdown")
}
