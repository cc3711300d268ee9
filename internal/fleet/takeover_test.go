package fleet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func calling[T ~string](when moment, call T) func(step) bool {
	return func(s step) bool { return s.when == when && s.call == string(call) }
}

func die() mishap { return kill }

// silentJob never beats, so that it looks frozen for as long as a step holds it up.
func (w *world) silentJob() *job {
	j := w.job("silent")
	j.lease = noHeartbeat
	return j
}

func (w *world) requireRunningAfter(boots ...string) {
	w.t.Helper()
	n := w.nodes[0]
	if got := simtest.Boots(n.BMC); !slices.Equal(got, boots) || n.Power() != bmcsim.On || len(w.held()) != 1 {
		w.t.Errorf("%s is %s after boots %v, and %v are held; want it held and on after %v", n.Name(), n.Power(), got, w.held(), boots)
	}
	w.audit().require()
}

func TestTakeover_NeverOfALiveOperation(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		w := newWorld(t, place, 1)
		// The rivals would wait far longer than any machine can starve the heartbeat.
		rival := func() *job { j := w.job("rival"); j.lease = 20 * time.Second; return j }
		var refusals []error
		live := w.job("live").at(calling(before, bmc.TurnOn), func() mishap {
			sameName := inBackground(func() error { return errorOf(rival().claim("db", pxe(1, ""))) })
			refusals = []error{rival().release(w.imported("db")), sameName()}
			return nothing
		})
		w.must(errorOf(live.claim("db", pxe(1, ""))))
		if problem.Of(refusals[0]) != problem.ClaimBusy || problem.Of(refusals[1]) != problem.ClaimBusy {
			t.Errorf("the rivals got %v", refusals)
		}
		if _, err := rival().claim("db", pxe(1, "")); problem.Of(err) != problem.NameTaken {
			t.Errorf("claiming a finished claim's name: %v", err)
		}
		w.requireRunningAfter("Pxe")
	})
}

func TestTakeover_OfAKilledClaim(t *testing.T) {
	t.Parallel()
	longerWaits := pxe(1, "1")
	longerWaits.PowerTimeout *= 2
	tests := map[string]struct {
		settings store.Settings
		boots    []string
	}{
		"resumes with the same settings": {pxe(1, "1"), []string{"Pxe"}},
		"resumes with other time limits": {longerWaits, []string{"Pxe"}},
		"starts afresh with others":      {pxe(1, "2"), []string{"Pxe", "Pxe"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			teststores.Each(t, func(t *testing.T, place teststores.Place) {
				w := newWorld(t, place, 1)
				_, _ = w.job("victim").at(calling(after, bmc.TurnOn), die).claim("db", pxe(1, "1"))
				w.requireRunningAfter("Pxe")
				w.must(errorOf(w.job("next").claim("db", test.settings)))
				w.requireRunningAfter(test.boots...)
			})
		})
	}
}

// The rollback cut an installation short, so the disk holds nothing that may be started and called provisioned.
func TestTakeover_DoesNotResumeAServerThatWasBeingHandedBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, teststores.SQLite(t), 1)
	victim := w.job("victim").at(calling(after, bmc.ShutDown), die)
	victim.at(calling(after, bmc.TurnOn), func() mishap { victim.cancel(); return nothing })
	_, _ = victim.claim("db", pxe(1, ""))
	w.must(errorOf(w.job("next").claim("db", pxe(1, ""))))
	w.requireRunningAfter("Pxe", "Pxe")
}

func TestTakeover_FencedWriterStopsAndRollsNothingBack(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		frozenAt   func(step) bool
		lateWrites int
	}{
		"before the override":         {calling(before, "SetBoot"), 0},
		"before the power-on":         {calling(before, bmc.TurnOn), 0},
		"after the power-on":          {calling(after, bmc.TurnOn), 0},
		"between its check and write": {calling(sending, ""), 1},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			teststores.Each(t, func(t *testing.T, place teststores.Place) {
				w := newWorld(t, place, 1)
				var writes int
				var version string
				frozen := w.silentJob().at(test.frozenAt, func() mishap {
					if _, err := w.job("next").claim("db", pxe(1, "")); err != nil {
						t.Error(err)
					}
					writes, version = w.bmcWrites(), w.record("n1").Version()
					return nothing
				})
				if _, err := frozen.claim("db", pxe(1, "")); problem.Of(err) != problem.Fenced {
					t.Errorf("the frozen claim got %v", err)
				}
				if late := w.bmcWrites() - writes; late > test.lateWrites || w.record("n1").Version() != version || w.imported("db").ID == "" {
					t.Errorf("once fenced, it made %d BMC writes and left the record %+v", late, w.record("n1"))
				}
				w.requireRunningAfter("Pxe")
			})
		})
	}
}

// The successor has no reason to write to the server, so only the takeover itself can fence it.
func TestTakeover_FencesAFrozenRelease(t *testing.T) {
	t.Parallel()
	w := newWorld(t, teststores.SQLite(t), 1)
	status, err := w.job("first").claim("db", pxe(1, ""))
	w.must(err)
	frozen := w.silentJob().at(calling(before, bmc.ShutDown), func() mishap {
		if _, err := w.job("next").update(status.Ref, pxe(1, ""), pxe(1, "")); err != nil {
			t.Error(err)
		}
		return nothing
	})
	if err := frozen.release(status.Ref); problem.Of(err) != problem.Fenced {
		t.Errorf("the frozen release got %v", err)
	}
	w.requireRunningAfter("Pxe")
}

func TestTakeover_ServerBoundToAClaimThatIsGoneIsNotLost(t *testing.T) {
	t.Parallel()
	uses := map[string]func(*world) error{
		"it can be claimed": func(w *world) error { return errorOf(w.job("next").claim("web", pxe(1, ""))) },
		"it can be removed": func(w *world) error {
			return w.job("next").fleet().UnregisterServer(w.t.Context(), w.nodes[0].ref, &problem.Warnings{})
		},
	}
	for name, use := range uses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, teststores.SQLite(t), 1)
			frozen := w.silentJob().at(updating(after, store.KindServer), die).at(updating(before, store.KindServer), func() mishap {
				if err := w.job("operator").release(w.imported("db")); err != nil {
					t.Error(err)
				}
				return nothing
			})
			_, _ = frozen.claim("db", pxe(1, ""))
			if len(w.held()) != 1 || w.imported("db").ID != "" {
				t.Fatal("the late bind did not outlive its claim")
			}
			w.must(use(w))
		})
	}
}

func TestTakeover_NotNeededAfterAnInterruptionHidesAWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, teststores.SQLite(t), 1)
	j := w.job("interrupted")
	j.at(calling(after, "Create"), func() mishap { j.cancel(); return glitch })
	if _, err := j.claim("db", pxe(1, "")); err == nil {
		t.Error("the interrupted claim succeeded")
	}
	w.audit().checkNothingLeft().require()
}
