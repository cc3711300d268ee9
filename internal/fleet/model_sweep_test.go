package fleet_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// killedAtCall returns a job that dies instead of making its nth call to the store or a BMC.
func (w *world) killedAtCall(n int64) *job {
	var calls atomic.Int64
	j := w.job("victim")
	j.lease = noHeartbeat
	j.meddle = func(s step) mishap {
		if s.when != after && calls.Add(1) == n {
			return kill
		}
		return nothing
	}
	return j
}

// Each round is one claim's life, with every operation killed at the same call and then run again.
func TestModel_RerunAfterAKillAtEveryCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, teststores.SQLite(t), 2)
	first, second := pxe(1, "1"), pxe(2, "2")
	for call, anyKilled := int64(1), true; anyKilled; call++ {
		anyKilled = false
		rerun := func(operation func(*job) error) {
			victim := w.killedAtCall(call)
			err := operation(victim)
			if victim.killed.Load() {
				anyKilled = true
				err = operation(w.job("rerun"))
			}
			if err != nil {
				t.Fatalf("killed at call %d: %v", call, err)
			}
		}
		earlier := map[string]int{}
		for _, n := range w.nodes {
			earlier[n.Name()] = len(n.Boots())
		}
		var status plan.ClaimStatus
		expect := func(networkBoots ...int) {
			t.Helper()
			if held := w.held(); len(held) != len(networkBoots) {
				t.Fatalf("killed at call %d: %v are held, want %d servers", call, held, len(networkBoots))
			}
			for i, want := range networkBoots {
				n := w.node(status.Members[i].Name)
				if got := simtest.Boots(n.BMC)[earlier[n.Name()]:]; !slices.Equal(got, slices.Repeat([]string{"Pxe"}, want)) || n.Power() != bmcsim.On {
					t.Fatalf("killed at call %d: %s is %s after boots %v, want on after %d from the network", call, n.Name(), n.Power(), got, want)
				}
			}
		}

		rerun(func(j *job) (err error) { status, err = j.claim("db", first); return err })
		expect(1)
		ref := status.Ref
		rerun(func(j *job) (err error) { status, err = j.update(ref, first, second); return err })
		expect(2, 1)
		rerun(func(j *job) error { return j.release(ref) })
		expect()
		for _, n := range w.nodes {
			if quarantine := w.record(n.Name()).Quarantine; quarantine != nil || n.Power() != bmcsim.Off {
				t.Fatalf("killed at call %d: %s is left %s, with quarantine %v", call, n.Name(), n.Power(), quarantine)
			}
		}
		if !anyKilled {
			t.Logf("the longest operation makes %d calls", call-1)
		}
	}
	w.audit().checkNothingLeft().require()
}
