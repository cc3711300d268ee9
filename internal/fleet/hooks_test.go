package fleet_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func newHookedPool(t *testing.T, servers, replicas int) *poolRig {
	r := newPoolRig(t, servers, replicas).withHooks()
	r.must(r.apply())
	return r
}

func TestHooks_RunAroundEveryKindOfDowntime(t *testing.T) {
	r := newHookedPool(t, 4, 3)
	r.wantCallsInAnyOrder("after n0 join", "after n1 join", "after n2 join")

	r.revise("2")
	r.must(r.apply())
	r.wantCalls("before n0 reinstall", "after n0 reinstall", "before n1 reinstall", "after n1 reinstall", "before n2 reinstall", "after n2 reinstall")

	r.settings.Exclude = []string{"n1"}
	r.must(r.apply())
	r.wantCalls("after n3 join", "before n1 replace")

	r.settings.Replicas = 2
	r.must(r.apply())
	r.wantCalls("before n2 scale_down")

	r.settings.Power = store.PowerOff
	r.must(r.apply())
	r.wantCalls("before n0 power_off", "before n3 power_off")
	r.wantSettled()

	r.settings.Power = store.PowerOn
	r.must(r.apply())
	r.wantCallsInAnyOrder("after n0 power_on", "after n3 power_on")
	r.wantSettled()

	r.must(r.destroy())
	r.wantCalls("before n0 destroy", "before n3 destroy")
	r.wantOn("")
}

func TestHooks_KeepToMaxUnavailable(t *testing.T) {
	changes := map[string]func(*poolRig) error{
		"rollout":    func(r *poolRig) error { r.revise("2"); return r.apply() },
		"power off":  func(r *poolRig) error { r.settings.Power = store.PowerOff; return r.apply() },
		"scale down": func(r *poolRig) error { r.settings.Replicas = 1; return r.apply() },
		"destroy":    (*poolRig).destroy,
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, 5, 5).withHooks()
			r.settings.MaxUnavailable = 2
			r.must(r.apply())
			// The first hook waits for a second, so the limit is reached.
			second, once := make(chan struct{}), sync.Once{}
			r.onHook = func(hook.Call) {
				first := false
				if once.Do(func() { first = true }); first {
					<-second
				} else {
					select {
					case second <- struct{}{}:
					default:
					}
				}
			}
			r.must(change(r))
			if r.mostDrained != 2 {
				t.Errorf("%d members were drained at once, want 2", r.mostDrained)
			}
		})
	}
}

func TestHooks_AFailedDrainLeavesTheServerUpAndCanBeReverted(t *testing.T) {
	changes := map[string]func(*poolRig){
		"reinstall":  func(r *poolRig) { r.revise("2"); r.settings.Partition = 1 },
		"power_off":  func(r *poolRig) { r.settings.Power = store.PowerOff },
		"scale_down": func(r *poolRig) { r.settings.Replicas, r.settings.ScaleDownFirst = 1, []string{"n1"} },
	}
	for reason, change := range changes {
		t.Run(reason, func(t *testing.T) {
			r := newHookedPool(t, 3, 3)
			before := r.settings
			r.set(r.failing, "before n0", "before n1", "before n2")
			change(r)
			r.fails(r.apply(), "before_shutdown hook failed: exit status 1", "a line of output")
			if len(r.calls) != 1 || !strings.HasSuffix(r.calls[0], reason) {
				t.Fatalf("the hooks were %q", r.calls)
			}
			r.wantWritten("")
			name := strings.Fields(r.calls[0])[1]
			if failure := r.record(name).LastFailure; failure == nil || strings.Contains(failure.Message, "output") {
				t.Errorf("the store has the failure %+v", failure)
			}

			r.settings = before
			r.must(r.apply())
			r.wantCalls("after " + name + " cancel")
			r.wantWritten("")
			r.wantMembers("n0 n1 n2")
			r.wantSettled()
		})
	}
}

func TestHooks_AFailedDrainStopsADestroyBeforeAnyWipe(t *testing.T) {
	r := newPoolRig(t, 3, 3, erasable).withHooks()
	r.settings.OnRelease = store.ReleaseWipe
	r.must(r.apply())
	r.set(r.failing, "before n1")
	r.fails(r.destroy(), "server n1: its before_shutdown hook failed", "first apply a change to `hooks`")
	r.wantOn("n1 n2")
	r.want("erased", "", func(b *bmcsim.BMC) bool { return b.Disks()[0].Content == bmcsim.Wiped })

	r.set(r.failing)
	r.must(r.destroy())
	r.wantCalls("before n1 destroy", "before n2 destroy")
	r.want("erased", "n0 n1 n2", func(b *bmcsim.BMC) bool { return b.Disks()[0].Content == bmcsim.Wiped })
}

func TestHooks_AFailedAfterReadyStopsTheRolloutAndRunsAgain(t *testing.T) {
	r := newHookedPool(t, 3, 3)
	r.settings.MinReadyReplicas = new(1)
	r.revise("2")
	r.set(r.failing, "after n1")
	r.fails(r.apply(), "server n1: its after_ready hook failed")
	r.wantInstalled("n0 n1")
	r.fails(r.apply(), "server n1: its after_ready hook failed")
	r.wantCalls("after n1 reinstall")
	r.wantWritten("")

	r.set(r.failing)
	r.must(r.apply())
	r.wantCalls("after n1 reinstall", "before n2 reinstall", "after n2 reinstall")
	r.wantInstalled("n2")
	if r.mostDrained != 1 {
		t.Errorf("%d members were drained at once", r.mostDrained)
	}
}

func TestHooks_AFailedAfterReadyKeepsTheNewServers(t *testing.T) {
	r := newPoolRig(t, 3, 2).withHooks()
	r.set(r.failing, "after n1", "after n2")
	r.fails(r.apply(), "after_ready hook failed", "stay held and running", "baremetalctl release web")
	r.wantOn("n0 n1")
	r.set(r.failing, "after n2")
	r.must(r.apply())
	r.wantCalls("after n1 join")
	r.wantInstalled("")

	r.settings.Replicas = 3
	r.fails(r.apply(), "after_ready hook failed", "change the configuration back")
	r.settings.Replicas = 2
	r.must(r.apply())
	r.wantCalls("before n2 scale_down")
	r.wantOn("n0 n1")
	r.wantMembers("n0 n1")
}

func TestHooks_ANewServerThatHasWorkIsNotSwappedWithoutADrain(t *testing.T) {
	r := newPoolRig(t, 3, 2).withHooks()
	r.set(r.failing, "after n1")
	r.fails(r.apply(), "after_ready hook failed")
	r.set(r.failing)
	r.set(r.broken, "n0")
	r.fails(r.apply(), "server n0: ", "stay held and running")
	r.wantWritten("")

	r.settings.MinReadyReplicas = new(1)
	r.must(r.apply())
	r.wantMembers("n0 n1")
	r.wantWritten("")
}

func TestHooks_ARevertedSwapReturnsTheMemberBeforeItDrainsTheSuccessor(t *testing.T) {
	r := newHookedPool(t, 3, 2)
	r.settings.Exclude = []string{"n0"}
	r.set(r.failing, "before n0")
	r.fails(r.apply(), "before_shutdown hook failed")
	r.settings.Exclude = nil
	r.must(r.apply())
	r.wantCalls("after n0 cancel", "before n2 scale_down")
}

func TestHooks_ARollbackNeedsNoDrainOfTheMemberThatNeverCameBack(t *testing.T) {
	r := newHookedPool(t, 2, 2)
	r.revise("2")
	r.onBoot("n0", func() { r.set(r.broken, "n0") })
	r.fails(r.apply(), "did not pass")

	r.revise("1")
	r.onBoot("n0", func() { r.set(r.broken) })
	r.must(r.apply())
	r.wantCalls("after n0 reinstall")
	r.wantInstalled("n0")
}

func TestHooks_ADrainedMemberCountsAgainstAScaleDown(t *testing.T) {
	r := newHookedPool(t, 3, 3)
	r.revise("2")
	r.set(r.failing, "before n0")
	r.fails(r.apply(), "hook failed")
	r.settings.Replicas = 2
	r.fails(r.apply(), "drained and not back in service: n0")
	r.wantCalls()

	r.revise("1")
	r.must(r.apply())
	r.wantCalls("after n0 cancel", "before n2 scale_down")
}

func TestHooks_AnInterruptedDrainPowersNothingOff(t *testing.T) {
	r := newHookedPool(t, 2, 2)
	ctx, interrupt := context.WithCancel(t.Context())
	r.onHook, r.settings.Replicas = func(hook.Call) { interrupt() }, 0
	r.fails(r.applyUntil(ctx), "canceled")
	r.wantWritten("")
	r.wantMembers("n0 n1")
}

func TestHooks_DrainAServerWhoseBMCIsDeadButNotOneThatIsOffOrKeptRunning(t *testing.T) {
	r := newHookedPool(t, 3, 3)
	r.settings.Replicas, r.settings.OnRelease = 2, store.ReleaseKeepRunning
	r.must(r.apply())
	r.wantCalls()

	r.settings.OnRelease, r.settings.PowerTimeout = store.ReleasePowerOff, r.settings.ReadyCheck.Timeout
	r.must(r.apply())
	r.sim("n0").SetPower(bmcsim.Off)
	r.sim("n1").SetFaults(bmcsim.Faults{Dead: true})
	r.must(r.destroy())
	r.wantCalls("before n1 destroy")
	r.wantQuarantined("n1")
}

func TestHooks_GettingPastOneNewServerKeepsTheOthers(t *testing.T) {
	r := newPoolRig(t, 5, 3).withHooks()
	r.set(r.failing, "after n1")
	r.fails(r.apply(), "after_ready hook failed")

	r.settings.Exclude, r.settings.MaxUnavailable, r.settings.Replicas = []string{"n1"}, 2, 4
	r.must(r.apply())
	r.wantCallsInAnyOrder("after n3 join", "after n4 join", "before n1 scale_down")
	r.wantWritten("n1 n3 n4")
	r.wantMembers("n0 n3 n2 n4")
}

func TestHooks_ThePlanOfAnUnfinishedClaimNamesTheServersThatHaveWork(t *testing.T) {
	r := newPoolRig(t, 2, 2).withHooks()
	r.set(r.failing, "after n1")
	r.fails(r.apply(), "after_ready hook failed")
	r.fleet().PlanTakeover(t.Context(), "web", r.warnings)
	r.warned("In web: n0, n1.")

	// A replacement's own plan names them.
	r.set(r.failing)
	r.must(r.apply())
	r.begin()
	if r.fleet().PlanTakeover(t.Context(), "web", r.warnings); len(r.warnings.List()) > 0 {
		t.Errorf("the warnings are %q", r.warnings.List())
	}
}
