package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const twoBoots = "Two resources boot the same server"

// claimAndPowerState both boot a server. An empty revision leaves the power state out.
func claimAndPowerState(name, claimRevision, powerRevision string) string {
	config := namedClaim(name, powerIgnore, bootRevision(claimRevision))
	if powerRevision != "" {
		config += acctest.Resource("power_state", name, fmt.Sprintf("server_name = %q", name), "claim_id = "+claimAddress(name)+".id", powerOn, bootRevision(powerRevision))
	}
	return config
}

func TestTwoWriters_DifferentRevisionsFailThePlan(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "added", "claim-moved", "power-moved", "pooled", "fresh")
	pooled := namedPool("pooled", powerIgnore, bootRevision("A"))
	r.configure(claimAndPowerState("added", "A", ""), claimAndPowerState("claim-moved", "A", "A"), claimAndPowerState("power-moved", "A", "A"), pooled).Apply().OK()

	plan := r.configure(
		claimAndPowerState("added", "A", "B"), claimAndPowerState("claim-moved", "B", "A"), claimAndPowerState("power-moved", "A", "B"),
		claimAndPowerState("fresh", "A", "B"), pooled, acctest.Resource("power_state", "pooled",
			"server_name = "+poolAddress("pooled")+".members[0].server_name", "claim_id = "+poolAddress("pooled")+".id", powerOn, bootRevision("B")),
	).Plan()
	for name := range bmcs {
		plan.WantError(twoBoots, name)
	}
}

func TestTwoWriters_DifferentRevisionsFailTheApplyWhenThePlanCannotKnowTheServer(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "n1")
	r.configure(acctest.Claim("db", powerIgnore, bootRevision("A")), powerStateForClaim("db", "db", powerOn, bootRevision("B")))
	for range 2 {
		r.Apply().WantError(twoBoots, "n1")
		wantWrites(t, bmcs["n1"], writeArm, writeOn)
	}
}

func TestTwoWriters_SameRevisionBootsOnce(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "db")
	for _, revision := range []string{"A", "B"} {
		r.configure(claimAndPowerState("db", revision, revision)).Apply().OK()
		wantBoots(t, bmcs["db"], "Pxe")
	}
	r.Plan().Empty().Quiet()
}

func TestTwoWriters_FormerOwnerIsRefusedFromAnyDirectory(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	const imported, powerCycle = "has since been imported", "-invoke=action.baremetal_power_cycle.all"
	r, bmcs := newNamedRig(t, "db", "web")
	config := namedClaim("db", powerIgnore, bootPXE) + namedPool("web", powerIgnore, bootPXE) +
		acctest.Block("locals", "ids = { db = "+dbClaim+".id, web = "+webPool+".id }") + actionForEach("power_cycle")
	r.configure(config).Apply().OK()
	owner := r.newWorkspace(config, importBlock(dbClaim, "db"), importBlock(webPool, "web"))
	owner.Apply().OK()

	powerStates := acctest.Resource("power_state", "all", "for_each = local.ids", "server_name = each.key", "claim_id = each.value", powerOff)
	for _, attempt := range []struct {
		more string
		args []string
	}{
		{args: []string{powerCycle}}, {args: []string{powerCycle, "-refresh=false"}},
		{more: powerStates}, {more: powerStates, args: []string{"-refresh=false"}},
	} {
		result := r.configure(config, attempt.more).Copy("main.tf", stateFile).Apply(attempt.args...)
		for name, b := range bmcs {
			result.WantError(imported, name)
			wantWrites(t, b)
			b.SetPower(bmcsim.On)
		}
	}

	// Nor does the new owner depend on its directory: here it runs in the former owner's.
	r.configure(config).File(stateFile, owner.Read(stateFile)).Apply(powerCycle).OK()
	for _, b := range bmcs {
		wantWrites(t, b, writeShutDown, writeOn)
	}
}

func TestTwoWriters_PowerStateThatLostItsServerDoesNotGetItBack(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "loss-seen", "loss-missed")
	var powerStates, claims []string
	for name := range bmcs {
		powerStates = append(powerStates, acctest.Resource("power_state", name, fmt.Sprintf("server_name = %q", name), powerOff, `on_destroy = "power_off"`))
		claims = append(claims, namedClaim(name, bootPXE, `on_release = "keep_running"`))
	}
	r.configure(powerStates...).Apply().OK()
	tenant := r.newWorkspace(claims...)
	tenant.Apply().OK()
	r.Apply("-refresh-only", "-target=baremetal_power_state.loss-seen").OK().Warns("no longer powers")
	tenant.Destroy().OK()

	apply := r.configure(powerStates...).Apply().OK()
	for name, b := range bmcs {
		apply.WantWarning("no longer powers", name)
		wantWrites(t, b)
	}
	r.Destroy().OK()
	r.wantNoWrites(r.Sim.BMCs()...)
}
