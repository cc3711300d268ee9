package bmcsim

import (
	"context"
	"slices"
	"time"
)

// applying is a boot that applies pending settings and staged firmware. Any change of power ends it, and it is tried again at the next boot.
type applying struct {
	*System
	cancel context.CancelFunc
	// taken is what was pending, and values the settings that it leads to.
	taken, values   object
	job             *settingsJob
	fails           bool
	enabled, active bool // of secure boot
	flashes         []*flash
}

// InterruptedApplies counts the changes of power while settings were being applied, or while their job still ran.
func (b *BMC) InterruptedApplies() int { return b.snapshot().interruptedApplies }

// beginApplying notes in the boot the settings that it runs with.
func (s *System) beginApplying(boot *Boot) {
	b := s.bmc
	a := s.planApplying()
	boot.BIOS, boot.SecureBoot = plainValues(a.values), a.active
	if a.job != nil {
		a.job.state = jobRunning
	}
	_, wasActive := s.secureBootState()
	changes := len(a.taken) > 0 || len(a.flashes) > 0 || a.active != wasActive
	restarts := changes && b.settingsFaults.RestartsAfterApply
	if !changes && a.job == nil || b.closed || b.applyTime <= 0 && !restarts && !slices.ContainsFunc(s.holds, func(h *Hold) bool { return h.point == WhileApplying }) {
		a.finish()
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	holds := slices.Clone(s.holds)
	s.applying, a.cancel = a, cancel
	b.startups.Go(func() {
		defer cancel()
		waitFor(ctx, holds, WhileApplying)
		sleep(ctx, b.applyTime)
		b.mu.Lock()
		defer b.unlock()
		if s.applying != a {
			return
		}
		s.applying = nil
		if a.finish(); restarts {
			s.startChange(On, 0)
		}
	})
}

func (s *System) planApplying() *applying {
	faults := &s.bmc.settingsFaults
	a := &applying{System: s, values: s.attributes(), job: s.openJob()}
	if s.jobsPath() == "" || a.job != nil {
		a.taken = s.bios.pending
	}
	a.enabled, a.active = s.secureBootState()
	a.fails = faults.JobFails && (len(a.taken) > 0 || a.enabled != a.active)
	if a.fails || faults.IgnoresValues {
		a.enabled = a.active
	} else if len(a.taken) > 0 {
		a.values = merged(a.values, a.taken)
		if a.job != nil {
			a.enabled = a.values[secureBootAttribute] == "Enabled"
		}
	}
	a.active = a.enabled && s.secureBootMode() != "SetupMode"
	for _, f := range s.bmc.flashes {
		if f.State == FlashStaged && s == s.bmc.System {
			a.flashes = append(a.flashes, f)
		}
	}
	return a
}

func (a *applying) finish() {
	b := a.bmc
	if len(a.taken) > 0 {
		b.edit(a.biosPath(), a.values, "Attributes")
		for name := range a.taken {
			a.bios.pending = without(a.bios.pending, name)
		}
		a.bios.failed = a.fails
		a.version++
	}
	a.setSecureBoot(a.enabled, a.active)
	switch {
	case a.job == nil:
	case a.fails:
		a.job.state = jobFailed
	case b.settingsFaults.JobLingers > 0:
		a.job.applied = true
	default:
		a.job.state = jobCompleted
	}
	for _, f := range a.flashes {
		f.activate()
	}
}

// interruptApplying is called when the system leaves On.
func (s *System) interruptApplying() {
	a, job := s.applying, s.openJob()
	running := job != nil && job.state == jobRunning
	if running || a != nil && len(a.taken) > 0 {
		s.bmc.record.interruptedApplies++
	}
	if running {
		job.state = jobFailed
	}
	for _, f := range s.bmc.flashes {
		if f.State == FlashWriting || a != nil && slices.Contains(a.flashes, f) {
			f.cutPower()
		}
	}
	s.endApplying()
}

func (s *System) endApplying() {
	if s.applying != nil {
		s.applying.cancel()
		s.applying = nil
	}
}

// Restart restarts the BMC, which answers nothing for d, and forgets its sessions and tasks. The machine runs on.
func (b *BMC) Restart(d time.Duration) {
	b.mu.Lock()
	defer b.unlock()
	b.restart(d)
}

func (b *BMC) restart(d time.Duration) {
	b.sessions, b.tasks, b.downUntil = nil, map[string]polled{}, time.Now().Add(d)
	b.record.restarts++
}

// Restarts returns how often the BMC itself has restarted.
func (b *BMC) Restarts() int { return b.snapshot().restarts }
