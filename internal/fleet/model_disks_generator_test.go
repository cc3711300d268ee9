package fleet_test

import (
	"math/rand/v2"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// diskGenerator makes a seed's moves, in short episodes. Most end with the other tenant trying to take what was left.
type diskGenerator struct {
	*rand.Rand
	moves     []diskMove
	revisions int
}

func generateDiskMoves(seed uint64, episodes int) []diskMove {
	g := &diskGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range 3 {
		g.maybe(35, slot{i, anyMachine}.requireWipe(true))
	}
	for t := range tenant(2) {
		disk := pickOne(g.Rand, store.DiskSelector{}, store.DiskSelector{Path: "/dev/sda"})
		g.add(t.edit(func(c *diskConfig) { c.disk = disk }))
		for _, edit := range g.edits(t) {
			g.maybe(30, edit)
		}
	}
	for range episodes {
		t := tenant(pickOne(g.Rand, 0, 0, 1))
		pickOne(g.Rand, g.failedDestroy, g.failedDestroy, g.failedDestroy, g.failedInstall, g.failedInstall, g.failedChange, g.failedChange,
			g.failedCreate, g.wipeOnRequest, g.frozenProcess, g.racingClaims, g.handStart)(t)
		g.maybe(70, g.tamper()...)
		g.maybe(60, g.grab(1-t)...)
		g.maybe(50, (*diskRun).repair)
	}
	g.add((*diskRun).settle)
	return g.moves
}

func (g *diskGenerator) add(moves ...diskMove) { g.moves = append(g.moves, moves...) }

func (g *diskGenerator) maybe(percent int, moves ...diskMove) {
	if g.IntN(100) < percent {
		g.add(moves...)
	}
}

func (g *diskGenerator) slot(kind func(*diskMachine) bool) slot { return slot{g.IntN(3), kind} }

func (g *diskGenerator) fault() diskFault { return randomDiskFault(g.Rand) }

// callFault is for a command that boots nothing.
func (g *diskGenerator) callFault() diskFault {
	return diskFault{fault: fault{effect: pickOne(g.Rand, "", killed, interrupted, callFails), skip: g.IntN(40)}}
}

func (g *diskGenerator) wipe() store.Wipe {
	return store.Wipe{
		Method: pickOne(g.Rand, store.WipeAuto, store.WipeAuto, store.WipeByAgent, store.WipeByAgent),
		Mode:   pickOne(g.Rand, store.WipeFull, store.WipeFull, store.WipeQuick),
	}
}

func (g *diskGenerator) newRevision(t tenant) diskMove {
	g.revisions++
	revision := string(rune('A' + g.revisions%26))
	return t.edit(func(c *diskConfig) { c.revision = revision })
}

// edits leave the pools no more replicas than there are machines.
func (g *diskGenerator) edits(t tenant) []diskMove {
	var (
		power     = pickOne(g.Rand, store.PowerOn, store.PowerOff, store.PowerIgnore)
		replicas  = min(pickOne(g.Rand, 0, 1, 2, 2), 2-int(t))
		onRelease = pickOne(g.Rand, store.ReleaseWipe, store.ReleaseWipe, store.ReleasePowerOff, store.ReleaseKeepRunning, store.ReleaseQuarantine)
		ifRunning = pickOne(g.Rand, store.IfRunningSkip, store.IfRunningAdopt, store.IfRunningPowerOff)
		wipe      = g.wipe()
	)
	return []diskMove{
		t.edit(func(c *diskConfig) { c.power = power }),
		t.edit(func(c *diskConfig) { c.replicas = replicas }),
		t.edit(func(c *diskConfig) { c.onRelease = onRelease }),
		t.edit(func(c *diskConfig) { c.ifRunning = ifRunning }),
		t.edit(func(c *diskConfig) { c.wipe = wipe }),
		t.edit(func(c *diskConfig) { c.readyCheck = !c.readyCheck }),
		t.edit(func(c *diskConfig) { c.revision = "" }),
	}
}

// hold gives a tenant at least one server.
func (g *diskGenerator) hold(t tenant) {
	g.add(t.edit(func(c *diskConfig) { c.replicas, c.exclude = max(c.replicas, 1), "" }), t.apply(diskFault{}))
	g.maybe(20, g.slot(heldMachine).requireWipe(g.IntN(2) == 0))
}

// recover follows a failed command with a revert, another change, a destroy or the same again. That may fail too.
func (g *diskGenerator) recover(t tenant, again func(diskFault) diskMove) {
	g.maybe(70, (*diskRun).reviveBMCs)
	g.maybe(15, g.slot(heldMachine).pressPower)
	switch g.IntN(6) {
	case 0, 1:
		g.add(t.revert)
		again = t.apply
	case 2:
		g.add(pickOne(g.Rand, g.edits(t)...))
		again = t.apply
	case 3:
		again = t.destroy
	}
	if g.IntN(4) == 0 {
		g.add(again(g.fault()))
		g.recover(t, again)
	} else {
		g.add(again(diskFault{}))
	}
}

func (g *diskGenerator) failedDestroy(t tenant) {
	wipe := g.wipe()
	g.maybe(70, t.edit(func(c *diskConfig) { c.onRelease, c.wipe = store.ReleaseWipe, wipe }))
	g.hold(t)
	g.add(t.destroy(g.fault()))
	g.recover(t, t.destroy)
}

func (g *diskGenerator) failedInstall(t tenant) {
	g.hold(t)
	g.add(g.newRevision(t), t.apply(g.fault()))
	g.recover(t, t.apply)
}

func (g *diskGenerator) failedChange(t tenant) {
	g.hold(t)
	g.add(pickOne(g.Rand, t.edit(func(c *diskConfig) { c.replicas-- }), t.exclude(g.slot(heldMachine)), g.edits(t)[1], g.edits(t)[2]))
	g.maybe(30, pickOne(g.Rand, g.edits(t)...))
	g.add(t.edit(func(c *diskConfig) { c.replicas = max(c.replicas, 0) }), t.apply(g.fault()))
	g.recover(t, t.apply)
}

func (g *diskGenerator) failedCreate(t tenant) {
	g.add(t.destroy(diskFault{}))
	g.maybe(70, g.newRevision(t))
	g.add(t.apply(g.fault()))
	g.recover(t, t.apply)
}

func (g *diskGenerator) wipeOnRequest(t tenant) {
	g.hold(t)
	g.maybe(80, t.destroy(g.fault()))
	s := g.slot(unwipedMachine)
	g.add(s.wipe(g.wipe(), g.IntN(2) == 0, g.fault()))
	g.maybe(50, g.tamper()...)
	g.maybe(70, (*diskRun).reviveBMCs, s.wipe(g.wipe(), g.IntN(2) == 0, diskFault{}))
}

// handStart has someone start a server that its pool keeps off or leaves alone, and the pool then takes it as it is.
func (g *diskGenerator) handStart(t tenant) {
	power := pickOne(g.Rand, store.PowerOff, store.PowerIgnore)
	g.add(t.destroy(diskFault{}), t.edit(func(c *diskConfig) { c.power, c.revision = power, "" }))
	g.hold(t)
	g.add(g.slot(heldMachine).pressPower, t.edit(func(c *diskConfig) { c.power = store.PowerOn }))
	g.maybe(50, g.newRevision(t))
	g.add(t.apply(diskFault{}))
	g.maybe(50, t.edit(func(c *diskConfig) { c.power = store.PowerOff }), t.apply(diskFault{}))
	g.add(t.destroy(g.fault()))
}

// frozenProcess wakes a process after another has taken its work over, and perhaps after its server has a new holder.
func (g *diskGenerator) frozenProcess(t tenant) {
	g.hold(t)
	f := g.fault()
	f.effect = frozen
	switch s, wipe := g.slot(unwipedMachine), g.wipe(); g.IntN(5) {
	case 0:
		g.add(s.wipe(wipe, true, f), s.wipe(wipe, true, diskFault{}))
	case 1, 2:
		g.add(t.destroy(f))
		g.recover(t, t.destroy)
	default:
		g.add(g.newRevision(t), t.apply(f))
		g.recover(t, t.apply)
	}
	g.maybe(60, g.grab(1-t)...)
	g.add((*diskRun).thaw)
}

func (g *diskGenerator) racingClaims(t tenant) {
	g.hold(t)
	other, s := 1-t, g.slot(unwipedMachine)
	// Holds and troubles are the machines', so they would strike the other racers too.
	f := diskFault{fault: g.fault().fault}
	racers := []diskMove{t.destroy(f), other.apply(diskFault{}), pickOne(g.Rand, s.clear, s.wipe(g.wipe(), false, diskFault{}), g.slot(heldMachine).requireWipe(true))}
	g.add(other.destroy(diskFault{}), other.edit(func(c *diskConfig) { c.replicas = max(c.replicas, 1) }), func(r *diskRun) { r.race(racers...) })
}

// tamper tries the ways in which a server might lose its need for a wipe.
func (g *diskGenerator) tamper() []diskMove {
	s := g.slot(pickOne(g.Rand, unwipedMachine, unwipedMachine, heldMachine))
	ways := []diskMove{
		s.clear, s.clear, s.newRevision(g.callFault()), s.requireWipe(false), s.requireWipe(true), s.assumeWiped, s.pressPower,
		s.reregister(true, g.callFault(), g.callFault()), s.reregister(true, diskFault{}, diskFault{}), s.reregister(false, g.callFault(), g.callFault()),
	}
	return []diskMove{pickOne(g.Rand, ways...), pickOne(g.Rand, ways...)}
}

// grab has a tenant start afresh, and ask for the machine that it should least be given.
func (g *diskGenerator) grab(t tenant) []diskMove {
	return []diskMove{(*diskRun).reviveBMCs, t.destroy(diskFault{}), t.grab(g.slot(unwipedMachine))}
}
