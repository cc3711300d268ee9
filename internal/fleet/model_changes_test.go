package fleet_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var (
	changeSeed     = flag.Uint64("changes.seed", 1, "the change model's first seed")
	changeSeeds    = flag.Uint64("changes.seeds", 12, "how many seeds the change model runs on SQLite")
	changeSeedsAll = flag.Uint64("changes.other-seeds", 1, "how many seeds the change model runs on each other store")
	changeEpisodes = flag.Int("changes.episodes", 3, "how long each of the change model's runs is")
	changeShrink   = flag.Bool("changes.shrink", false, "drop the moves that a failure does not need, before it is printed")
)

// One user changes their mind, while applies fail and servers change behind their back. A seed fixes
// the moves. Only the order in which an apply works on several servers can vary between its runs.
func TestModel_KeepsThePromisesWhenChangesAreInterruptedOrReverted(t *testing.T) {
	t.Parallel()
	for kind, newPlace := range teststores.Kinds {
		seeds := *changeSeedsAll
		if kind == "sqlite" {
			seeds = *changeSeeds
		}
		for seed := *changeSeed; seed < *changeSeed+seeds; seed++ {
			t.Run(fmt.Sprintf("%s/seed=%d", kind, seed), func(t *testing.T) {
				t.Parallel()
				moves := generateMoves(seed, *changeEpisodes)
				r := playMoves(t, newPlace, moves)
				t.Logf("%d applies, of which %d failed", r.applies, r.failures)
				for _, b := range r.breaches() {
					shown := r
					if *changeShrink {
						shown = shrinkMoves(t, newPlace, moves, r, b)
					}
					t.Errorf("%s (-changes.seed=%d -changes.seeds=1 -changes.shrink):\n%s", b, seed, shown.transcriptUpTo(b))
				}
			})
		}
	}
}

// harmless are the breaches after which the oracle still knows the truth, so that a run can go on.
var harmless = []breach{unwarnedDestroy, unwarnedPowerState, savedUnreachable, notQuarantined, wrongRelease, restartRefused}

func playMoves(t *testing.T, newPlace func(testing.TB) teststores.Place, moves []move) *changeRun {
	r := newChangeRun(t, newPlace)
	for _, play := range moves {
		known := len(r.findings)
		play(r)
		for _, found := range r.findings[known:] {
			r.logf("!!! %s: %s", found.breach, found.detail)
			r.ended = r.ended || !slices.Contains(harmless, found.breach)
		}
		if r.ended {
			break
		}
	}
	return r
}

// shrinkMoves drops one move at a time, for as long as the run still shows the breach.
func shrinkMoves(t *testing.T, newPlace func(testing.TB) teststores.Place, moves []move, shortest *changeRun, b breach) *changeRun {
	for shrunk := true; shrunk; {
		shrunk = false
		for i := len(moves) - 1; i >= 0; i-- {
			fewer := slices.Delete(slices.Clone(moves), i, i+1)
			// A subtest closes its store and its simulator.
			t.Run("shrink", func(t *testing.T) {
				if r := playMoves(t, newPlace, fewer); slices.Contains(r.breaches(), b) {
					moves, shortest, shrunk = fewer, r, true
				}
			})
		}
	}
	return shortest
}

func (r *changeRun) breaches() (found []breach) {
	for _, f := range r.findings {
		if !slices.Contains(found, f.breach) {
			found = append(found, f.breach)
		}
	}
	return found
}

func (r *changeRun) transcriptUpTo(b breach) string {
	last := slices.IndexFunc(r.transcript, func(line string) bool { return strings.HasPrefix(line, "!!! "+string(b)) })
	return strings.Join(r.transcript[:last+1], "\n")
}
