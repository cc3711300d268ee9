package fleet_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

var (
	operatingSeed     = flag.Uint64("operating.seed", 1, "the operating model's first seed")
	operatingSeeds    = flag.Uint64("operating.seeds", 2, "how many seeds the operating model runs")
	operatingEpisodes = flag.Int("operating.episodes", 8, "how long each of the operating model's runs is")
	operatingStride   = flag.Int("operating.stride", 6, "how many writes lie between two kills of the scale-down")
)

// A pool with hooks is changed, and changed back, while anything may fail. A seed fixes the moves. The choice among
// equal servers, and the order in which members are worked on, can vary between its runs.
func TestModel_KeepsThePromisesForOperatingAPool(t *testing.T) {
	t.Parallel()
	for seed := *operatingSeed; seed < *operatingSeed+*operatingSeeds; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			r := newPoolRun(t, 6, poolConfig{
				replicas: pickOne(random, 3, 4), maxUnavailable: pickOne(random, 1, 1, 2), spare: pickOne(random, 0, 0, 1, 2), revision: "A",
				hooks: random.IntN(6) > 0, protected: random.IntN(4) == 0,
			})
			if random.IntN(4) > 0 {
				r.converge()
			}
			for range *operatingEpisodes {
				if r.playEpisode(random); r.findings != nil {
					return
				}
			}
			if r.converge(); r.findings != nil {
				return
			}
			if err := r.destroy(poolFault{}); !r.protected && (err != nil || r.w.held() != nil) {
				r.report(unexplainedFailure, "%v are still held: %v", r.w.held(), err)
			}
		})
	}
}

// playEpisode makes a change under a fault. If that fails, the user tries again, reverts it, or goes on to the next.
func (r *poolRun) playEpisode(random *rand.Rand) {
	for range pickOne(random, 0, 0, 1, 1, 2) {
		r.disturb(random)
	}
	var err error
	if random.IntN(8) == 0 {
		err = r.destroy(randomPoolFault(random))
	} else {
		for range pickOne(random, 1, 1, 2) {
			r.edit(random)
		}
		err = r.apply(randomPoolFault(random))
	}
	if err == nil || r.findings != nil {
		return
	}
	switch random.IntN(6) {
	case 0, 1:
		_ = r.apply(pickOne(random, poolFault{}, randomPoolFault(random)))
	case 2, 3:
		hooks := r.config.hooks
		r.config = r.lastGood
		r.config.hooks = hooks
		_ = r.apply(pickOne(random, poolFault{}, poolFault{}, randomPoolFault(random)))
	case 4:
		r.converge()
	}
}

func (r *poolRun) edit(random *rand.Rand) {
	c, members := &r.config, r.members()
	some := func() []string {
		if i := random.IntN(12); len(members) > 0 {
			return []string{members[i%len(members)]}
		}
		return nil
	}
	c.hooks, c.off = c.hooks || random.IntN(3) == 0, c.off && random.IntN(3) == 0
	switch random.IntN(16) {
	case 0, 1, 2, 3:
		c.revision, c.partition = pickOne(random, "A", "B", "C", badRevision), pickOne(random, 0, 0, 1, 2, 3)
	case 4:
		c.partition = random.IntN(3)
	case 5, 6:
		c.replicas, c.scaleDownFirst = max(0, c.replicas-pickOne(random, 1, 1, 2)), slices.Compact(slices.Concat(some(), some()))
	case 7, 8:
		c.replicas = min(5, c.replicas+pickOne(random, 1, 2))
	case 9:
		c.exclude = some()
	case 10:
		c.off = true
	case 11:
		c.maxUnavailable, c.spare = 1+random.IntN(2), random.IntN(3)
	case 12:
		c.protected = !c.protected
	case 13, 14:
		// The pool grows into a bad batch of servers.
		c.replicas, c.spare = min(5, c.replicas+2), random.IntN(3)
		for _, m := range r.machines {
			if !slices.Contains(members, m.Name()) && random.IntN(5) > 0 {
				r.breakDown(m)
			}
		}
	default:
		c.replicas = pickOne(random, 0, 3, 4)
	}
}

// disturb does something to a machine between two commands.
func (r *poolRun) disturb(random *rand.Rand) {
	switch m := pickOne(random, r.machines...); random.IntN(7) {
	case 0, 1:
		r.breakDown(m)
	case 2:
		r.setMaintenance(m, true)
	case 3:
		r.logf("%s loses power", m.Name())
		m.SetPower(bmcsim.Off)
		m.serving, m.settled = false, false
	default:
		r.repair()
	}
}

func randomPoolFault(random *rand.Rand) poolFault {
	switch random.IntN(12) {
	case 0, 1:
		return poolFault{}
	case 2, 3, 4:
		// A hook has two steps, and can fail only at the first.
		return poolFault{fault: fault{effect: callFails, target: atHook, skip: 2 * random.IntN(4)}}
	case 5, 6:
		return poolFault{fault: fault{effect: pickOne(random, killed, killed, interrupted), target: atHook, skip: random.IntN(8)}}
	case 7:
		return poolFault{maintenanceInHook: true}
	}
	if f := randomFault(random); f.effect != neverReady {
		return poolFault{fault: f}
	}
	return poolFault{}
}

// Each round kills the scale-down at a later write to the store or a BMC, or a later hook, and applies again.
func TestModel_AKilledScaleDownWritesToNoOtherBMC(t *testing.T) {
	t.Parallel()
	r := newPoolRun(t, 4, poolConfig{maxUnavailable: 1, revision: "A", hooks: true})
	for write, cut := *operatingStride, true; cut && r.findings == nil; write += *operatingStride {
		r.config.replicas = 4
		r.w.must(r.apply(poolFault{}))
		was := r.members()
		r.config.replicas, r.config.scaleDownFirst = 2, was[:2]
		cut = errors.Is(r.apply(poolFault{killAfterWrite: write}), errKilled)
		r.w.must(r.apply(poolFault{}))
		if now := r.members(); !slices.Equal(now, was[2:]) || r.w.node(was[0]).Power() != bmcsim.Off || r.w.node(was[1]).Power() != bmcsim.Off {
			r.report(notConverged, "killed after write %d, the members went from %v to %v", write, was, now)
		}
	}
}
