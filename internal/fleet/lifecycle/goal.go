package lifecycle

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Goal is what a holder wants of one server.
type Goal struct {
	Power             store.Power
	Boot              *store.Boot
	IfRunning         store.IfRunning
	ReadyCheck        *store.ReadyCheck
	KubernetesVersion string
	Seed              *store.Seed
	PhoneHome         *store.PhoneHome
	Hooks             store.Hooks

	// Claim means that the goal is the holder's, and not that of a baremetal_power_state or an action.
	Claim bool
	// Need is what it takes to give the server its baseline.
	Need Need

	// KeepsRevision means that the member is below the rollout's partition.
	KeepsRevision bool
	// Unready means that the server was not ready at the last refresh, so its after_ready hook waits.
	Unready bool
	// Joining means that the server has just been taken from the free ones.
	Joining bool
	// New means that the resource is being created, so no plan has shown the server's unfinished boot.
	New bool
	// Disposable means that its claim was never finished, so nothing can depend on it yet.
	Disposable bool
	// Restart asks for a power-off and a start from the disk.
	Restart bool
	// BootLimit withholds a boot that the configuration asks for.
	BootLimit BootLimit

	// How the goal differs from the one that was last applied.
	bootAdded, powerChanged, wasOff, checkChanged bool
	// finishPlanned means that the plan showed an earlier attempt's boot being finished.
	finishPlanned bool
}

// BootLimit is which one-time boots are allowed.
type BootLimit int

// The limits.
const (
	AnyBoot BootLimit = iota
	FirstBootOnly
	NoBoot
)

// GoalOf returns a claim's goal for each of its members.
func GoalOf(settings store.Settings) Goal {
	goal := Goal{
		Power: settings.Power, Boot: settings.Boot, IfRunning: settings.IfRunning, ReadyCheck: settings.ReadyCheck, Seed: settings.Seed, PhoneHome: settings.PhoneHome,
		Hooks: settings.Hooks, Claim: true,
	}
	if settings.Kubernetes != nil {
		goal.KubernetesVersion = settings.Kubernetes.Version
	}
	return goal
}

// GoalAt returns a claim's goal for the member at an index.
func GoalAt(settings store.Settings, index int) Goal {
	goal := GoalOf(settings)
	goal.KeepsRevision = index < settings.Partition
	return goal
}

// NeedsBoot reports whether a server has yet to get a one-time boot that is meant for it.
func (g Goal) NeedsBoot(p Provisioning) bool {
	return p.NeedsBoot(g.Boot) && (!g.KeepsRevision || !p.Provisioned)
}

// ServesImage reports whether the boot's image is a local file, as the agent's is.
func (g Goal) ServesImage() bool { return g.Boot != nil && g.Boot.File != "" || g.Boot.Installs() }

// InsertsSeed reports whether the boot has a seed in a second slot. An install's goes on the disk.
func (g Goal) InsertsSeed() bool { return g.Seed != nil && !g.Boot.Installs() }

// AddsBoot reports whether next is a boot that is new, or of another kind than previous.
func AddsBoot(previous, next *store.Boot) bool {
	return next != nil && (previous == nil || previous.Installs() != next.Installs())
}

// Serves reports whether a boot needs the file server.
func (g Goal) Serves() bool { return g.ServesImage() || g.Seed != nil || g.PhoneHome != nil }

// WaitsForPowerOff reports whether a boot's installer powers the server off when it is done.
func (g Goal) WaitsForPowerOff() bool {
	return g.Boot != nil && g.Boot.WaitForPowerOff || g.Boot.Installs()
}

// Confirms reports whether anything shows when a boot is over.
func (g Goal) Confirms() bool {
	return g.ReadyCheck != nil || g.PhoneHome != nil || g.WaitsForPowerOff()
}

// After returns the goal as the successor of previous.
func (g Goal) After(previous Goal) Goal {
	g.bootAdded, g.powerChanged, g.wasOff = AddsBoot(previous.Boot, g.Boot), previous.Power != g.Power, previous.Power == store.PowerOff
	waitDropped := previous.WaitsForPowerOff() && !g.WaitsForPowerOff()
	g.checkChanged = g.ReadyCheck != nil && (previous.ReadyCheck == nil || *previous.ReadyCheck != *g.ReadyCheck || waitDropped)
	return g
}

// Within returns the goal for an apply, which may boot no more than its plan showed, whatever has happened since.
func (g Goal) Within(planned Work) Goal {
	g.bootAdded, g.BootLimit, g.finishPlanned = false, NoBoot, planned.Runs(Finish)
	if g.Unready, g.Need = !planned.Runs(AfterReady), planned.Need; planned.Boots() && g.Claim {
		g.Need = NeedsRestart
	}
	if planned.Reinstall {
		g.BootLimit = AnyBoot
	} else if planned.Boots() {
		g.BootLimit = FirstBootOnly
	}
	return g
}

// situation is all that decides which steps are due.
type situation struct {
	Goal
	Provisioning
	power hardware.PowerState
}

func (s situation) known() bool { return s.power != hardware.PowerUnknown }

func (s situation) running() bool { return s.known() && s.power != hardware.PowerOff }

func (s situation) wantsBoot() bool {
	return s.Power != store.PowerOff && s.Goal.NeedsBoot(s.Provisioning)
}

// foundRunning: someone else started a server that this holder was about to use. IfRunning says what happens.
func (s situation) foundRunning() bool {
	return s.running() && !s.Provisioned && s.Progress != ProgressFailed && (s.Joining && !s.PoweredOn || s.wantsBoot() && s.BootLimit != NoBoot)
}

// adopts: the server counts as provisioned as it is. Adding boot for one that may be running must not reinstall it.
func (s situation) adopts() bool {
	mayBeRunning := s.running() || (!s.known() || s.Maintenance) && !s.wasOff
	return s.bootAdded && mayBeRunning && s.Progress == ProgressSettled ||
		s.Boot != nil && s.Provisioned && s.BootRevision == nil ||
		s.foundRunning() && s.IfRunning == store.IfRunningAdopt
}

// boots: the server gets its one-time boot now. This is the only rule by which a server is ever reinstalled.
func (s situation) boots() bool {
	allowed := s.BootLimit == AnyBoot || s.BootLimit == FirstBootOnly && !s.Provisioned
	return s.wantsBoot() && allowed && s.known() && !s.adopts()
}

// powersOff counts a boot's power-off even if the server is off now, so that the plan covers one that starts meanwhile.
func (s situation) powersOff() bool {
	switch {
	case s.Restart, s.restarts():
		return true
	case s.Power == store.PowerOff:
		return s.running() || !s.known() && s.powerChanged
	case s.boots():
		return s.Provisioned || s.IfRunning == store.IfRunningPowerOff || s.Progress == ProgressFailed
	}
	return s.foundRunning() && s.IfRunning == store.IfRunningPowerOff && !s.adopts()
}

// bootsFromDisk never holds while a first boot is outstanding: the disk still has the last holder's system.
func (s situation) bootsFromDisk() bool {
	outstanding := s.wantsBoot() && !s.adopts()
	if s.Power != store.PowerOn && !s.installerEnded() && !s.resumesRunning() || s.boots() || outstanding && !s.Provisioned {
		return false
	}
	if !s.known() {
		return s.powerChanged && !outstanding
	}
	return s.power != hardware.PowerOn || s.powersOff()
}

// installerEnded: the start from disk after an installer's power-off is part of the boot, so power = "ignore" does not skip it.
func (s situation) installerEnded() bool {
	return s.Power == store.PowerIgnore && s.WaitsForPowerOff() && s.Progress == ProgressBooting && s.power == hardware.PowerOff
}

func (s situation) powersOn() bool { return s.boots() || s.bootsFromDisk() }

// armed: an earlier attempt set a boot up, and the BMC can be asked to undo that.
func (s situation) armed() bool {
	return (s.Progress == ProgressArmed || s.Progress == ProgressFailed) && (s.known() || s.powersOn())
}

// finishesBoot: a one-time boot, this one or an earlier attempt's, is seen through.
func (s situation) finishesBoot() bool {
	// One that was left unconfirmed is looked at again only for a reason, or no plan would ever be empty.
	// A restart is none: it has no boot in its goal, and would take that for a boot that is no longer wanted.
	again := s.Progress == ProgressUnconfirmed && !s.Restart && (s.finishPlanned || s.checkChanged || s.Joining || s.New || s.Boot == nil || s.powersOn())
	return s.boots() || (s.Progress == ProgressBooting || again) && (s.known() || s.powersOn())
}

// confirmsBoot: the boot is an earlier apply's, whose URLs are dead.
func (s situation) confirmsBoot() bool { return s.Unconfirmed && s.finishesBoot() && !s.boots() }

// waitsForInstaller: an installer is expected to power the server off. One that has lost its URLs may never do so.
func (s situation) waitsForInstaller() bool {
	resumed := s.finishesBoot() && !s.Unconfirmed && s.running() && !s.powersOff()
	return s.WaitsForPowerOff() && (s.boots() || resumed)
}

func (s situation) waitsUntilReady() bool {
	return s.ReadyCheck != nil && (s.powersOn() || s.staysOn() && (s.Joining || s.finishesBoot() || s.returnsToService() || s.Claim && s.Preparing.Begun))
}
