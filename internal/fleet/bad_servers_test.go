package fleet_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func TestBadServers_TwoOfFortyCostTwoServers(t *testing.T) {
	r := newPoolRig(t, 42, 40)
	r.set(r.broken, "n3", "n17")
	r.must(r.apply())
	for _, b := range r.sims {
		if boots := simtest.Boots(b); len(boots) != 1 {
			t.Errorf("%s booted %q", b.Name(), boots)
		}
	}
	r.wantQuarantined("n3 n17")
	r.want("off", "n3 n17", func(b *bmcsim.BMC) bool { return b.Power() == bmcsim.Off })
	if reason := r.record("n3").Quarantine.Reason; !strings.Contains(reason, "ready check did not pass") {
		t.Errorf("the reason is %q", reason)
	}
	r.warned("It was quarantined. Claim web took n4")
	r.wantSettled()
}

func TestBadServers_NoneComingUpBlamesTheConfiguration(t *testing.T) {
	r := newPoolRig(t, 4, 2)
	r.settings.MinReadyReplicas = new(0)
	r.set(r.broken, "n0", "n1", "n2", "n3")
	r.fails(r.apply(), "2 servers failed: n0, n1.", "configuration is the likely cause", "min_ready_replicas")
	r.wantInstalled("n0 n1")
	r.wantQuarantined("")
	r.wantOn("")

	r.set(r.broken)
	r.must(r.apply())
	r.wantMembers("n2 n3")
}

func TestBadServers_WithNoSpareAreQuarantinedAndAllListed(t *testing.T) {
	r := newPoolRig(t, 4, 4)
	r.set(r.broken, "n1", "n3")
	r.fails(r.apply(), "server n1: ", "server n3: ", "2 servers failed: n1, n3.", "set `min_ready_replicas`")
	r.wantQuarantined("n1 n3")
	r.wantOn("")
}

func TestBadServers_AreSwappedOnlyWithinTheLimit(t *testing.T) {
	r := newPoolRig(t, 8, 2)
	r.set(r.broken, "n1", "n2", "n3", "n4", "n5", "n6", "n7")
	r.fails(r.apply(), "4 servers failed: n1, n2, n3, n4.", "more than 3 new servers of claim web failed")
	r.wantQuarantined("n1 n2 n3")
}

func TestBadServers_WithNoSpareAreNotSaidToBeSwapped(t *testing.T) {
	r := newPoolRig(t, 5, 5)
	r.set(r.broken, "n1", "n2", "n3", "n4")
	r.fails(r.apply(), "more than 3 new servers of claim web failed")
}

func TestBadServers_AreJudgedByTheMembersThatCameUpEarlier(t *testing.T) {
	r := newPoolRig(t, 5, 1)
	r.must(r.apply())
	r.settings.Replicas = 2
	r.set(r.broken, "n1", "n3", "n4")
	r.must(r.apply())
	r.wantMembers("n0 n2")

	// They came up with another image, so they prove nothing of this one.
	r.revise("1")
	r.settings.Replicas, r.settings.Boot.WaitForPowerOff, r.settings.Boot.Timeout = 3, true, r.settings.ReadyCheck.Timeout
	r.fails(r.apply(), "configuration is the likely cause")
	r.wantQuarantined("n1")
}

func TestMinReady_KeepsTheOthersHeldUntilTheyPass(t *testing.T) {
	r := newPoolRig(t, 3, 3).withHooks()
	r.settings.MinReadyReplicas = new(2)
	r.set(r.broken, "n1")
	r.must(r.apply())
	r.warned("2 of 3 members ready")
	r.wantMembers("n0 n1 n2")
	r.wantOn("n0 n1 n2")
	r.wantCallsInAnyOrder("after n0 join", "after n2 join")
	if r.status.Members[1].Ready || r.status.ReadyReplicas() != 2 {
		t.Errorf("the members are %+v", r.status.Members)
	}
	r.wantSettled()

	r.set(r.broken)
	r.must(r.apply())
	r.wantCalls("after n1 join")
	r.wantInstalled("")
	if server := r.record("n1"); server.Binding.Boot != nil || server.LastFailure != nil {
		t.Errorf("n1 has the boot %+v and the failure %+v", server.Binding.Boot, server.LastFailure)
	}
	r.wantSettled()
}

func TestMinReady_FailsWhenTooFewAreReady(t *testing.T) {
	r := newPoolRig(t, 3, 3).withHooks()
	r.settings.MinReadyReplicas = new(2)
	r.set(r.broken, "n1", "n2")
	r.fails(r.apply(), "Only 1 of 3 members are ready, and `min_ready_replicas` is 2")
	r.wantOn("")
	r.wantCalls()
}

func TestMinReady_NeverReleasesAMemberForASuccessorThatIsNotReady(t *testing.T) {
	r := newPoolRig(t, 4, 3)
	r.settings.MinReadyReplicas = new(1)
	r.must(r.apply())
	r.set(r.broken, "n3")
	r.settings.Exclude = []string{"n1"}
	r.fails(r.apply(), "server n3: ")
	r.wantMembers("n0 n1 n2")
	r.wantWritten("n3")
}

func TestMinReady_ARolloutStillStopsAndGoesOnWithinItsBudget(t *testing.T) {
	r := newPoolRig(t, 4, 4)
	r.settings.MinReadyReplicas = new(3)
	r.must(r.apply())
	r.revise("2")
	r.onBoot("n1", func() { r.set(r.broken, "n1") })
	r.fails(r.apply(), "server n1: ", "2 members still to be changed")
	r.wantInstalled("n0 n1")
	r.fails(r.apply(), "already down: n1")
	r.wantWritten("")

	r.settings.MaxUnavailable = 2
	r.must(r.apply())
	r.wantInstalled("n2 n3")
	r.wantSettled()
}

func TestMinReady_DoesNotExcuseAFailedCanary(t *testing.T) {
	r := newPoolRig(t, 3, 3)
	r.settings.MinReadyReplicas, r.settings.Partition = new(1), 2
	r.must(r.apply())
	r.revise("2")
	r.onBoot("n2", func() { r.set(r.broken, "n2") })
	r.fails(r.apply(), "configuration is the likely cause")
	r.fails(r.apply(), "configuration is the likely cause")
	r.wantWritten("")
}

// onBoot calls do at a server's next write, so that it still passes its check when a rollout counts.
func (r *poolRig) onBoot(name string, do func()) {
	done := false
	r.sim(name).AfterWrite(func(bmcsim.Write) {
		if !done {
			done = true
			do()
		}
	})
}
