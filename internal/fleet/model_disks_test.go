package fleet_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var (
	diskSeed     = flag.Uint64("disks.seed", 1, "the disk model's first seed")
	diskSeeds    = flag.Uint64("disks.seeds", 4, "how many seeds the disk model runs")
	diskEpisodes = flag.Int("disks.episodes", 3, "how long each of the disk model's runs is")
)

// Two workspaces install and wipe while an operator works on the inventory, and anything may fail. A seed fixes the
// moves. The choice among equal servers, and the timing of agents and races, can vary between its runs.
func TestModel_KeepsThePromisesForDisks(t *testing.T) {
	t.Parallel()
	for seed := *diskSeed; seed < *diskSeed+*diskSeeds; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			playDiskMoves(t, generateDiskMoves(seed, *diskEpisodes)...)
		})
	}
}

// playDiskMoves stops at the first move that breaks a promise.
func playDiskMoves(t *testing.T, moves ...diskMove) {
	r := newDiskRun(t, teststores.SQLite(t))
	for _, play := range moves {
		broken := false
		play(r)
		if r.locked(func() { broken = r.findings != nil }); broken {
			break
		}
	}
	r.thaw()
	r.mu.Lock()
	defer r.mu.Unlock()
	t.Log("\n" + strings.Join(r.transcript, "\n"))
	for _, found := range r.findings {
		t.Errorf("!!! %s: %s", found.breach, found.detail)
	}
}
