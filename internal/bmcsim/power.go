package bmcsim

import (
	"cmp"
	"time"
)

// PowerState is a power state, as Redfish spells it.
type PowerState string

// The power states.
const (
	On          PowerState = "On"
	Off         PowerState = "Off"
	PoweringOn  PowerState = "PoweringOn"
	PoweringOff PowerState = "PoweringOff"
)

// Power returns the true power state, whatever the BMC shows.
func (s *System) Power() PowerState {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.power
}

// SetPower changes power at once, as a person at the machine would. Coming On
// is a boot. PoweringOn and PoweringOff last until the next change.
func (s *System) SetPower(state PowerState) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.cancelChange()
	s.enter(state)
}

// StartPower begins a change to On or Off that nobody asked the BMC for, and
// that takes d.
func (s *System) StartPower(goal PowerState, d time.Duration) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.startChange(goal, d)
}

func (s *System) startChange(goal PowerState, d time.Duration) {
	s.cancelChange()
	if goal == On {
		s.enter(PoweringOn)
	} else {
		s.enter(PoweringOff)
	}
	if d <= 0 {
		s.enter(goal)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		s.bmc.mu.Lock()
		defer s.bmc.unlock()
		if s.change == timer { // Else it was cancelled while it waited for the lock.
			s.change = nil
			s.enter(goal)
		}
	})
	s.change = timer
}

func (s *System) cancelChange() {
	if s.change != nil {
		s.change.Stop()
		s.change = nil
	}
}

func (s *System) enter(state PowerState) {
	if state == s.power {
		return
	}
	b, now := s.bmc, time.Now()
	b.record.power = append(b.record.power, PowerChange{Time: now, System: s.path, From: s.power, To: state})
	if s.power == On {
		s.interruptApplying()
	}
	s.power = state
	s.version++
	s.endStartup()
	s.runsSystem = s.runsSystem && state == PoweringOff
	s.syncErases()
	if state == On || state == Off {
		s.settled = state
	}
	if state == On {
		s.boot(now)
	} else if state != PoweringOff {
		b.stopVM()
	}
	if s == b.System {
		b.os.readyAt = now.Add(b.os.delay)
		b.syncOS()
	}
}

func (s *System) boot(now time.Time) {
	b := s.bmc
	boot := Boot{Time: now, System: s.path, Device: Disk, Mode: cmp.Or(s.override.Mode, "UEFI")}
	if next, byAttributes := s.nextOverride(); next.Armed() && next.Target != "Hdd" {
		boot.Device, boot.Image = s.bootSource(next.Target, byAttributes)
	}
	if !s.serverBoot.continuous {
		s.serverBoot.device = normalBoot
	}
	if s.override.Enabled == overrideOnce {
		s.override.Enabled, s.override.Target = overrideDisabled, targetNone
	}
	s.jobQueued, s.inSetup = false, boot.Device == Setup
	s.beginApplying(&boot)
	b.record.boots = append(b.record.boots, boot)
	b.startVM(boot)
	if hook := b.fleet.opts.OnBoot; hook != nil {
		b.pendingHooks = append(b.pendingHooks, func() { hook(b, boot) })
	}
	s.beginStartup(boot)
}

func (s *System) inPOST() bool {
	return s.power == PoweringOn || s.power == On && (s.inSetup || s == s.bmc.System && time.Now().Before(s.bmc.os.readyAt))
}
