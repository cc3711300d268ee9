package fleet_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// at has something happen the first time that a job reaches a step, while that step waits.
func (j *job) at(reached func(step) bool, happen func() mishap) *job {
	var first sync.Mutex
	earlier := j.meddle
	j.meddle = func(s step) mishap {
		if reached(s) && first.TryLock() {
			return happen()
		}
		if earlier == nil {
			return nothing
		}
		return earlier(s)
	}
	return j
}

func updating(when moment, kind store.Kind) func(step) bool {
	return func(s step) bool { return s.when == when && s.call == "Update" && s.record.Kind == kind }
}

// versionBlind is a store with its version check taken out.
type versionBlind struct{ store.Store }

func (s versionBlind) Update(ctx context.Context, record store.Record) (string, error) {
	stored, err := s.Get(ctx, record.Kind, record.Name)
	if err != nil {
		return "", err
	}
	record.Version = stored.Version
	return s.Store.Update(ctx, record)
}

// raceForOneServer has a second claim run from start to end between the first's read and its bind.
func raceForOneServer(w *world) (first, second error) {
	slow := w.job("slow").at(updating(before, store.KindServer), func() mishap {
		second = errorOf(w.job("quick").claim("quick", pxe(1, "")))
		return nothing
	})
	first = errorOf(slow.claim("slow", pxe(1, "")))
	return first, second
}

func TestRace_OneOfTwoClaimsGetsTheServer(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		w := newWorld(t, place, 1)
		if slow, quick := raceForOneServer(w); quick != nil || problem.Of(slow) != problem.NoCapacity {
			t.Errorf("the quick claim got %v and the slow one %v", quick, slow)
		}
		w.audit().require()
	})
}

func TestModel_FailsWithoutTheVersionCheck(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		w := newWorld(t, place, 1)
		w.shared = versionBlind{w.shared}
		_, _ = raceForOneServer(w)
		found := w.audit().found
		for _, want := range []breach{twoHolders, notLinearizable} {
			if found[want] == nil {
				t.Errorf("the audit did not find that %s; it found %v", want, found)
			}
		}
	})
}

func TestRace_LabelUpdateAndBindLoseNeither(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		bindWaits bool
		when      moment
		reply     mishap
	}{
		"labels land between the bind's read and write":    {true, before, nothing},
		"labels land before the bind finds its reply lost": {true, after, glitch},
		"bind lands between the labels' read and write":    {false, before, nothing},
		"bind lands before the labels' reply is lost":      {false, after, glitch},
	}
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		w := newWorld(t, place, 1)
		n, edition := w.nodes[0], 0
		for name, test := range tests {
			edition++
			var status plan.ClaimStatus
			waiting := func(j *job) (err error) { status, err = j.claim("db", pxe(1, "")); return err }
			overtaking := func(j *job) error { return j.relabel(n, edition) }
			if !test.bindWaits {
				waiting, overtaking = overtaking, waiting
			}
			overtook := errors.New("the other write never ran")
			w.must(waiting(w.job("waiting").at(updating(test.when, store.KindServer), func() mishap {
				overtook = overtaking(w.job("overtaking"))
				return test.reply
			})))
			w.must(overtook)
			got := w.record("n1")
			if got.Binding == nil || got.Binding.ClaimID != status.Ref.ID || got.State != store.StateProvisioned || got.Declared.Labels["edition"] != n.declared(edition).Labels["edition"] {
				t.Errorf("%s: binding %+v, state %s, labels %v", name, got.Binding, got.State, got.Declared.Labels)
			}
			w.must(w.job("release").release(status.Ref))
		}
		w.audit().checkNothingLeft().require()
	})
}

func TestRace_OneOfTwoPoolsWinsWhole(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		w := newWorld(t, place, 2)
		// Both see two servers free. Each binds its own, and reaches for the other's only when it is taken.
		var listed, bound sync.WaitGroup
		listed.Add(2)
		bound.Add(2)
		start := func(name, own string) func() error {
			j := w.job(name)
			j.lease = 10 * time.Second
			j.at(func(s step) bool { return updating(before, store.KindServer)(s) && s.record.Name == own },
				func() mishap { listed.Done(); listed.Wait(); return nothing })
			j.at(func(s step) bool { return updating(after, store.KindServer)(s) && s.record.Name == own },
				func() mishap { bound.Done(); return nothing })
			j.at(func(s step) bool { return updating(before, store.KindServer)(s) && s.record.Name != own },
				func() mishap { bound.Wait(); return nothing })
			return inBackground(func() error { return errorOf(j.claim(name, pxe(2, ""))) })
		}
		a, b := start("a", "n1"), start("b", "n2")
		if (a() == nil) == (b() == nil) || problem.Of(errors.Join(a(), b())) != problem.NoCapacity {
			t.Errorf("got %v and %v, want one winner", a(), b())
		}
		for _, n := range w.nodes {
			if got := simtest.Boots(n.BMC); !slices.Equal(got, []string{"Pxe"}) {
				t.Errorf("%s booted %v", n.Name(), got)
			}
		}
		w.audit().require()
	})
}
