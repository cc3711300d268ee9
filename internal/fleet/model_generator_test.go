package fleet_test

import (
	"cmp"
	"math/rand/v2"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// generator makes a seed's moves. It strings together short episodes, since moves
// drawn one by one would seldom revert a change just after it had failed.
type generator struct {
	*rand.Rand
	moves     []move
	revisions int
}

func generateMoves(seed uint64, episodes int) []move {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, edit := range g.edits() {
		g.maybe(30, edit)
	}
	g.maybe(10, (*changeRun).exportStore)
	g.maybe(25, applyMove(randomFault(g.Rand)))
	g.add(applyMove(fault{}))
	for range episodes {
		pickOne(g.Rand,
			g.failedChange, g.failedChange, g.failedChange, g.failedChange, g.stoppedBoot, g.stoppedBoot, g.stoppedBoot, g.addedBoot,
			g.plainChange, g.deadBMC, g.olderState, g.olderState, g.restoredStore, g.failedDestroy, g.newPool,
		)()
		g.maybe(60, (*changeRun).reviveBMCs)
		g.maybe(60, (*changeRun).reclaimFreeServers)
		g.maybe(2, (*changeRun).bootFromBothResources)
	}
	g.add(destroyMove(fault{}))
	return g.moves
}

func (g *generator) add(moves ...move) { g.moves = append(g.moves, moves...) }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) maybe(percent int, moves ...move) {
	if g.chance(percent) {
		g.add(moves...)
	}
}

func (g *generator) position() int { return pickOne(g.Rand, 0, 0, 0, 0, 1, 2) }

// newBoot changes the revision, and whatever else would keep it from being booted.
func (g *generator) newBoot() move {
	g.revisions++
	revision, device := string(rune('A'+g.revisions%26)), pickOne(g.Rand, hardware.BootPXE, hardware.BootCD)
	return editMove(func(c *userConfig) {
		c.revision, c.device, c.replicas = revision, cmp.Or(c.device, device), max(c.replicas, 1)
		if c.power == store.PowerOff {
			c.power = store.PowerOn
		}
	})
}

// another returns the first of the shuffled values that differs from the present one.
func another[T comparable](g *generator, values ...T) func(T) T {
	g.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return func(present T) T {
		for _, value := range values {
			if value != present {
				return value
			}
		}
		return present
	}
}

// edits returns a change to each attribute but revision and exclude.
func (g *generator) edits() []move {
	power := another(g, store.PowerOn, store.PowerOn, store.PowerOff, store.PowerIgnore, store.PowerIgnore)
	device := another(g, hardware.BootPXE, hardware.BootCD, "")
	replicas := another(g, 0, 1, 1, 2, 2, 2, 2, 3)
	onRelease := another(g, store.ReleasePowerOff, store.ReleaseKeepRunning, store.ReleaseQuarantine)
	ifRunning := another(g, store.IfRunningSkip, store.IfRunningAdopt, store.IfRunningPowerOff)
	viaPowerState := g.chance(50)
	return []move{
		editMove(func(c *userConfig) { c.power = power(c.power) }),
		editMove(func(c *userConfig) { c.device = device(c.device) }),
		editMove(func(c *userConfig) { c.replicas = replicas(c.replicas) }),
		editMove(func(c *userConfig) { c.readyCheck = !c.readyCheck }),
		editMove(func(c *userConfig) { c.onRelease = onRelease(c.onRelease) }),
		editMove(func(c *userConfig) { c.ifRunning = ifRunning(c.ifRunning) }),
		editMove(func(c *userConfig) { c.viaPowerState = viaPowerState }),
	}
}

// edit makes one or two changes. Most are meant to lead to a boot.
func (g *generator) edit() {
	switch n := g.IntN(10); {
	case n < 6:
		g.add(g.newBoot())
	case n < 7:
		g.add(pickOne(g.Rand, excludeMove(g.position()), excludeMove(0), editMove(func(c *userConfig) { c.exclude = "" })))
	case n < 8:
		// Under power = "off" or with no boot, a new revision must wait.
		g.add(g.newBoot(), pickOne(g.Rand, g.edits()[:2]...))
	default:
		g.add(pickOne(g.Rand, g.edits()...))
	}
	g.maybe(35, pickOne(g.Rand, g.edits()...))
}

func (g *generator) plainChange() {
	g.maybe(50, powerButtonMove(g.position()))
	g.edit()
	g.add(applyMove(fault{}))
}

func (g *generator) failedChange() {
	g.maybe(15, powerButtonMove(g.position()))
	g.edit()
	g.fail(randomFault(g.Rand))
}

// stoppedBoot stops a reinstall at its most delicate point, with the override set.
func (g *generator) stoppedBoot() {
	g.maybe(40, editMove(func(c *userConfig) { c.power = store.PowerIgnore }), applyMove(fault{}))
	g.add(g.newBoot())
	g.fail(fault{effect: pickOne(g.Rand, killed, killed, interrupted, callFails), writes: 1, kind: bmcsim.OverrideSet, skip: pickOne(g.Rand, 0, 0, 1, 3, 5)})
}

// addedBoot fails the apply that adds boot, so that the state has none although one may have happened.
func (g *generator) addedBoot() {
	power := pickOne(g.Rand, store.PowerOff, store.PowerOff, store.PowerOn)
	g.add(editMove(func(c *userConfig) { c.device, c.power = "", power }), applyMove(fault{}))
	g.add(g.newBoot(), editMove(func(c *userConfig) { c.readyCheck = true }))
	g.fail(pickOne(g.Rand, fault{effect: neverReady}, randomFault(g.Rand)))
}

// fail is followed by a revert, another change, or the same again. That may fail too.
func (g *generator) fail(f fault) {
	g.add(applyMove(f))
	g.maybe(50, (*changeRun).reviveBMCs)
	g.maybe(40, powerButtonMove(g.position()))
	g.maybe(8, bmcDiesMove(g.position()))
	if n := g.IntN(10); n < 4 {
		g.add((*changeRun).revert)
	} else if n < 7 {
		g.edit()
	}
	if g.chance(25) {
		g.fail(randomFault(g.Rand))
	} else {
		g.add(applyMove(fault{}))
	}
}

func (g *generator) deadBMC() {
	g.add(bmcDiesMove(g.position()))
	g.plainChange()
	g.add((*changeRun).reviveBMCs)
	g.maybe(30, (*changeRun).revert)
	g.add(applyMove(fault{}))
}

func (g *generator) olderState() {
	g.add(pickOne(g.Rand, g.edits()...))
	g.maybe(50, pickOne(g.Rand, g.edits()...))
	g.add(applyMove(fault{}), olderStateMove(pickOne(g.Rand, 1, 1, 2, 3)))
	if g.chance(50) {
		g.add(destroyMove(fault{}))
	} else if g.chance(50) {
		g.edit()
	}
	g.add(applyMove(fault{}))
}

func (g *generator) restoredStore() {
	g.maybe(80, (*changeRun).exportStore)
	g.plainChange()
	g.add((*changeRun).restoreStore)
}

// failedDestroy is abandoned: the user keeps the pool.
func (g *generator) failedDestroy() {
	g.add(destroyMove(pickOne(g.Rand, fault{effect: wrongPassword}, randomFault(g.Rand))))
	g.maybe(30, pickOne(g.Rand, g.edits()...))
	g.add(applyMove(fault{}), (*changeRun).restartMember)
}

func (g *generator) newPool() {
	g.add(destroyMove(fault{}))
	g.maybe(50, (*changeRun).reclaimFreeServers)
	g.failedChange()
}
