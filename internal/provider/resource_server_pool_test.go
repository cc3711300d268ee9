package provider_test

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestAccPool_BootsRepairsDriftRollsOutAndImports(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 2)
	config := func(replicas int, revision string) string {
		return r.Provider() + pool("web", replicas, bootRevision(revision), r.readyCheck("1m"), `spread = { label = "rack" }`, `max_unavailable = 2`)
	}
	ready := func(replicas int) []statecheck.StateCheck {
		return []statecheck.StateCheck{
			statecheck.ExpectKnownValue(webPool, tfjsonpath.New("members"), knownvalue.ListSizeExact(replicas)),
			statecheck.ExpectKnownValue(webPool, tfjsonpath.New("ready_replicas"), knownvalue.Int64Exact(int64(replicas))),
		}
	}
	var members []*bmcsim.BMC
	// wantMemberWrites checks each member's writes by index, and that the earlier members have kept their indexes.
	wantMemberWrites := func(writes ...[]string) func() {
		return func() {
			before := members
			if members = r.members("web"); len(members) != len(writes) || !slices.Equal(members[:len(before)], before) {
				t.Fatalf("want %d members with the first %d unchanged, got the holders %v", len(writes), len(before), r.Holders())
			}
			for i, b := range members {
				wantWrites(t, b, writes[i]...)
			}
			r.Sim.ResetRecord()
		}
	}
	install, reinstall := []string{writeArm, writeOn}, []string{writeShutDown, writeArm, writeOn}
	runAccTest(t,
		resource.TestStep{Config: config(2, "1"), ConfigStateChecks: ready(2), PostApplyFunc: wantMemberWrites(install, install)},
		resource.TestStep{
			PreConfig:         func() { members[1].SetPower(bmcsim.Off) },
			Config:            config(2, "1"),
			ConfigPlanChecks:  expectPlan(plancheck.ResourceActionUpdate, webPool),
			ConfigStateChecks: ready(2),
			PostApplyFunc:     wantMemberWrites(nil, []string{writeOn}),
		},
		resource.TestStep{
			Config:            config(3, "2"),
			ConfigPlanChecks:  expectPlan(plancheck.ResourceActionUpdate, webPool),
			ConfigStateChecks: ready(3),
			PostApplyFunc:     wantMemberWrites(reinstall, reinstall, install),
		},
		importClaimStep(webPool, "web"),
	)
	for _, b := range members {
		wantWrites(t, b, writeShutDown)
	}
	r.wantNoClaims()
}
