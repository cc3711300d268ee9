package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func (r *poolRig) restart(name string) error {
	access := power.Access{Subject: power.Subject{ServerName: name}, ClaimID: r.status.Ref.ID}
	return r.fleet().PowerCycle(r.Context(), access, r.settings.PowerWaits, func(string) {}, &problem.Warnings{})
}

func TestPartition_RollsOutFromThereUpAndBack(t *testing.T) {
	r := newPoolRig(t, 4, 4)
	r.must(r.apply())
	r.revise("2")
	r.settings.Partition = 3
	r.must(r.apply())
	r.wantInstalled("n3")
	r.wantWritten("n3")
	r.wantSettled()
	if updated := r.status.UpdatedReplicas(); updated != 1 {
		t.Errorf("%d are updated, want 1", updated)
	}

	// A member that keeps its revision can still be restarted, and has its power repaired.
	r.must(r.restart("n0"))
	r.sim("n1").SetPower(bmcsim.Off)
	r.must(r.apply())
	r.want("booted from disk", "n1", func(b *bmcsim.BMC) bool { return len(b.Boots()) == 1 && b.Boots()[0].Device == bmcsim.Disk })

	r.settings.Partition = 2
	r.must(r.apply())
	r.wantInstalled("n2")
	r.revise("1")
	r.settings.Partition = 0
	r.must(r.apply())
	r.wantInstalled("n2 n3")
}

func TestScaleDownFirst_MovesTheHighestMembersUntouched(t *testing.T) {
	r := newPoolRig(t, 6, 6)
	r.must(r.apply())
	r.settings.Replicas, r.settings.ScaleDownFirst = 3, []string{"n2", "nope", "n0"}
	r.must(r.apply())
	r.warned("n3 from 3 to 0, n4 from 4 to 2")
	r.warned("does not hold nope, so the members with the highest indexes are released instead: n5")
	r.wantMembers("n3 n1 n4")
	r.wantWritten("n0 n2 n5")
	r.wantSettled()

	r.settings.Replicas, r.settings.ScaleDownFirst = 2, []string{"n1", "n3"}
	r.must(r.apply())
	r.wantMembers("n3 n4")
	r.wantWritten("n1")
}

func TestScaleDownFirst_FinishesMovesThatWereOnlyHalfRecorded(t *testing.T) {
	r := newPoolRig(t, 3, 3)
	r.must(r.apply())
	r.settings.Replicas, r.settings.ScaleDownFirst = 2, []string{"n0"}
	r.must(errorOf(r.db.Servers.Change(t.Context(), "n0", func(s *store.Server) error {
		s.Binding.Release, s.State = &store.Release{OnRelease: store.ReleasePowerOff}, store.StateDeprovisioning
		return nil
	})))
	r.must(errorOf(r.db.Claims.Change(t.Context(), "web", func(c *store.Claim) error {
		c.Members, c.Moved = []string{"n2", "n1"}, map[string]int{"n2": 0}
		return nil
	})))
	r.must(r.apply())
	r.wantMembers("n2 n1")
	r.wantWritten("n0")
	r.wantSettled()
}

func TestDeletionProtection_IsCheckedAgainstTheStore(t *testing.T) {
	r := newPoolRig(t, 2, 2)
	r.must(r.apply())
	unprotected := r.status
	r.settings.DeletionProtection = true
	r.must(r.apply())
	r.fails(r.fleet().ReleaseClaim(t.Context(), unprotected, r.warnings), "deletion_protection")
	r.settings.Replicas, r.settings.DeletionProtection = 0, false
	r.fails(errorOf(r.fleet().UpdateClaim(t.Context(), unprotected, r.settings, r.warnings)), "scaled to zero")
	r.wantWritten("")

	r.settings.Replicas = 1
	r.must(r.apply())
	r.must(r.destroy())
	r.wantOn("")
}

func inMaintenance(d *store.Declared) { d.Maintenance = "new fans" }

func TestMaintenance_GetsNothingFromItsHolder(t *testing.T) {
	r := newPoolRig(t, 4, 3).withHooks()
	r.settings.ReplaceUnhealthy = true
	r.must(r.apply())
	r.declare("n1", inMaintenance)
	r.sim("n1").SetPower(bmcsim.Off)
	r.sim("n1").SetHealth(bmcsim.Critical)
	r.wantSettled()
	r.warned("Servers in maintenance are left alone")
	r.fails(r.restart("n1"), "new fans")
	r.wantWritten("")

	r.revise("2")
	r.fails(r.apply(), "already down: n1")
	r.warned("Maintenance blocks the rollout")
	r.settings.MaxUnavailable = 2
	r.must(r.apply())
	if text := fmt.Sprint(r.warnings.List()); strings.Contains(text, "blocks the rollout") {
		t.Errorf("a rollout that had room warned %s", text)
	}
	r.wantWritten("n0 n2")
	r.wantSettled()

	r.sim("n1").SetHealth(bmcsim.OK)
	r.declare("n1", func(d *store.Declared) { d.Maintenance = "" })
	r.must(r.apply())
	r.wantInstalled("n1")
}

func TestMaintenance_IsNotClaimedAndIsQuarantinedOnRelease(t *testing.T) {
	r := newPoolRig(t, 3, 2, erasable).withHooks()
	r.settings.OnRelease = store.ReleaseWipe
	r.declare("n0", inMaintenance)
	r.must(r.apply())
	r.wantMembers("n1 n2")

	r.declare("n1", inMaintenance)
	r.must(r.destroy())
	r.wantCalls("before n2 destroy")
	r.wantWritten("n2")
	r.wantQuarantined("n1")
	if r.record("n1").NeedsWipe == "" {
		t.Error("n1 needs no wipe")
	}
}

func TestMaintenance_ThatBeginsDuringARolloutIsHonoured(t *testing.T) {
	r := newHookedPool(t, 3, 3)
	r.revise("2")
	r.onHook = func(hook.Call) { r.declare("n1", inMaintenance) }
	r.fails(r.apply(), "already down: n1")
	r.wantCalls("before n0 reinstall", "after n0 reinstall")
	r.wantWritten("n0")
}

func TestMaintenance_ThatEndsAfterThePlanLetsNoWipeThrough(t *testing.T) {
	changes := map[string]func(*poolRig) error{
		"destroy": func(r *poolRig) error { return r.fleet().ReleaseClaim(r.Context(), r.status, r.warnings) },
		"scale down": func(r *poolRig) error {
			r.settings.Replicas = 1
			return errorOf(r.fleet().UpdateClaim(r.Context(), r.status, r.settings, r.warnings))
		},
		"swap": func(r *poolRig) error {
			r.settings.Exclude = []string{"n1"}
			return errorOf(r.fleet().UpdateClaim(r.Context(), r.status, r.settings, r.warnings))
		},
	}
	for name, apply := range changes {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 3, 2, erasable)
			r.settings.OnRelease = store.ReleaseWipe
			r.must(r.apply())
			r.declare("n1", inMaintenance)
			r.begin()
			r.declare("n1", func(d *store.Declared) { d.Maintenance = "" })
			r.fails(apply(r), "no longer in maintenance: n1")
			r.wantWritten("")

			r.begin()
			r.must(apply(r))
			r.wantQuarantined("")
		})
	}
}
