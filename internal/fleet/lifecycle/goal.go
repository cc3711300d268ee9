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

	// Joining means that the server has just been taken from the free ones.
	Joining bool
	// Restart asks for a power-off and a start from the disk.
	Restart bool
	// BootLimit withholds a boot that the configuration asks for.
	BootLimit BootLimit

	// How the goal differs from the one that was last applied.
	bootAdded, powerChanged, wasOff bool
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
	goal := Goal{Power: settings.Power, Boot: settings.Boot, IfRunning: settings.IfRunning, ReadyCheck: settings.ReadyCheck}
	if settings.Kubernetes != nil {
		goal.KubernetesVersion = settings.Kubernetes.Version
	}
	return goal
}

// After returns the goal as the successor of previous.
func (g Goal) After(previous Goal) Goal {
	g.bootAdded, g.powerChanged, g.wasOff = previous.Boot == nil && g.Boot != nil, previous.Power != g.Power, previous.Power == store.PowerOff
	return g
}

// Within returns the goal for an apply, which may boot no more than its plan showed, whatever has happened since.
func (g Goal) Within(planned Work) Goal {
	g.bootAdded, g.BootLimit = false, NoBoot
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

func (s situation) wantsBoot() bool { return s.Power != store.PowerOff && s.NeedsBoot(s.Boot) }

// foundRunning: someone else started a server that this holder was about to use. IfRunning says what happens.
func (s situation) foundRunning() bool {
	return s.running() && !s.Provisioned && (s.Joining && !s.PoweredOn || s.wantsBoot() && s.BootLimit != NoBoot)
}

// adopts: the server counts as provisioned as it is. Adding boot for one that may be running must not reinstall it.
func (s situation) adopts() bool {
	mayBeRunning := s.running() || !s.known() && !s.wasOff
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
	case s.Restart:
		return true
	case s.Power == store.PowerOff:
		return s.running() || !s.known() && s.powerChanged
	case s.boots():
		return s.Provisioned || s.IfRunning == store.IfRunningPowerOff
	}
	return s.foundRunning() && s.IfRunning == store.IfRunningPowerOff && !s.adopts()
}

// bootsFromDisk never holds while a first boot is outstanding: the disk still has the last holder's system.
func (s situation) bootsFromDisk() bool {
	outstanding := s.wantsBoot() && !s.adopts()
	if s.Power != store.PowerOn || s.boots() || outstanding && !s.Provisioned {
		return false
	}
	if !s.known() {
		return s.powerChanged && !outstanding
	}
	return s.power != hardware.PowerOn || s.powersOff()
}

func (s situation) powersOn() bool { return s.boots() || s.bootsFromDisk() }

// armed: an earlier attempt set a boot up, and the BMC can be asked to undo that.
func (s situation) armed() bool { return s.Progress == ProgressArmed && (s.known() || s.powersOn()) }

// finishesBoot: a one-time boot, this one or an earlier attempt's, is seen through.
func (s situation) finishesBoot() bool {
	return s.boots() || s.Progress == ProgressBooting && (s.known() || s.powersOn())
}

func (s situation) waitsUntilReady() bool {
	staysOn := s.running() && !s.powersOff()
	return s.ReadyCheck != nil && (s.powersOn() || staysOn && (s.Joining || s.finishesBoot()))
}
