package fleet_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var (
	diskSeed     = flag.Uint64("disks.seed", 1, "the disk model's first seed")
	diskSeeds    = flag.Uint64("disks.seeds", 2, "how many seeds the disk model runs")
	diskEpisodes = flag.Int("disks.episodes", 3, "how long each of the disk model's runs is")
	diskStride   = flag.Int("disks.stride", 32, "how many steps lie between two kills of the disk model's sweep")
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

// Each round kills one destroy, lets the other tenant try for the server, and destroys again.
func TestModel_AKilledDestroyResumesItsWipe(t *testing.T) {
	t.Parallel()
	const a, b tenant = 0, 1
	for _, method := range []store.WipeMethod{store.WipeByBMC, store.WipeByAgent} {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			first := slot{0, anyMachine}
			playDiskMoves(t, a.edit(func(c *diskConfig) { c.wipe.Method = method }), b.edit(func(c *diskConfig) { c.revision = "" }), func(r *diskRun) {
				// The last round is the one whose destroy ends before its kill.
				for skip, cut := 0, true; cut && !r.broken(); skip += *diskStride {
					a.grab(first)(r)
					a.destroy(diskFault{fault: fault{effect: killed, skip: skip}})(r)
					cut = r.workspaces[a].tf.state.pool != nil
					for _, play := range []diskMove{first.clear, b.grab(first), b.destroy(diskFault{}), a.destroy(diskFault{})} {
						play(r)
					}
					first.wantWipedAndFree(r)
				}
			})
		})
	}
}

// A seed seldom pairs a trouble with the method that it spoils, so these pairs are spelled out.
func TestModel_AFailedWipeOutlastsARenameAndAClear(t *testing.T) {
	t.Parallel()
	const a, b tenant = 0, 1
	first := slot{0, anyMachine}
	for trouble, method := range map[trouble]store.WipeMethod{
		diskFails: store.WipeByAgent, diskHidden: store.WipeByAgent, agentSilent: store.WipeByAgent, eraseFails: store.WipeByBMC,
	} {
		t.Run(string(trouble), func(t *testing.T) {
			t.Parallel()
			playDiskMoves(t, a.edit(func(c *diskConfig) { c.revision, c.wipe.Method = "", method }), a.grab(first), a.destroy(diskFault{trouble: trouble}),
				first.reregister(true, diskFault{}, diskFault{}), first.clear, b.grab(first))
		})
	}
}

// These sequences once broke a promise. They are spelled out, since a few seeds may not reach them.
func TestModel_KeepsThePromisesForDisksInKnownHardCases(t *testing.T) {
	t.Parallel()
	const a tenant = 0
	var (
		apply            = a.apply(diskFault{})
		byAgent          = a.edit(func(c *diskConfig) { c.wipe.Method = store.WipeByAgent })
		ignorePower      = a.edit(func(c *diskConfig) { c.power = store.PowerIgnore })
		killWhenArmed    = a.destroy(diskFault{fault: fault{effect: killed, writes: 1, kind: bmcsim.OverrideSet}})
		killInAgent      = a.destroy(diskFault{fault: fault{effect: killed}, during: beforeJob})
		failWhenStarted  = a.destroy(diskFault{fault: fault{effect: callFails, writes: 2, kind: bmcsim.Reset, target: atRecord}})
		first            = slot{0, anyMachine}
		interruptInSetup = a.destroy(diskFault{fault: fault{effect: interrupted, writes: 2, kind: bmcsim.Reset, skip: 2, target: atRecord}})
		killMidJob       = diskFault{fault: fault{effect: killed}, during: midJob}
		noInstall        = a.edit(func(c *diskConfig) { c.revision = "" })
		killQuickWipe    = first.wipe(store.Wipe{Method: store.WipeByAgent, Mode: store.WipeQuick}, false, killMidJob)
		killBeforeStart  = a.destroy(diskFault{fault: fault{effect: killed, writes: 1, kind: bmcsim.OverrideSet, skip: 3, target: atRecord}})
	)
	for name, moves := range map[string][]diskMove{
		"armed wipe is given up":        {ignorePower, apply, killWhenArmed, apply},
		"started agent is given up":     {byAgent, apply, killInAgent, apply},
		"failed wipe is rolled back":    {byAgent, apply, failWhenStarted, apply},
		"wipe's power-on is never sent": {a.grab(first), killBeforeStart, a.destroy(diskFault{}), first.wantWipedAndFree},
		"erase is interrupted unsent":   {a.grab(first), interruptInSetup, apply},
		"killed install is removed":     {ignorePower, noInstall, apply, a.edit(func(c *diskConfig) { c.revision = "B" }), a.apply(killMidJob), noInstall, apply},
		"full wipe follows a quick one": {killQuickWipe, first.wipe(store.Wipe{}, false, diskFault{})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			playDiskMoves(t, moves...)
		})
	}
}

func (s slot) wantWipedAndFree(r *diskRun) {
	if m := s.in(r); m.clean() != fullClean || r.recordOf(m).State != store.StateAvailable {
		r.fail(notWiped, "%s is %s", m, r.recordOf(m).State)
	}
}

func (r *diskRun) broken() (broken bool) {
	r.locked(func() { broken = r.findings != nil })
	return broken
}

// playDiskMoves stops at the first move that breaks a promise.
func playDiskMoves(t *testing.T, moves ...diskMove) {
	r := newDiskRun(t, teststores.SQLite(t))
	for _, play := range moves {
		if play(r); r.broken() {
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
