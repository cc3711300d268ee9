package bmcsim

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"
)

const (
	eraseAction  = "#Drive.SecureErase"
	applyTimeKey = "@Redfish.OperationApplyTime"
)

// EraseFaults say how a BMC erases a drive. They are apart from Faults, and count for the erases that are asked
// for from now on. The zero value gives a task that ends well at once.
type EraseFaults struct {
	// Takes is how long an erase runs. A Hold at WhileErasing stops it for as long as a test likes.
	Takes time.Duration
	// Only is the serial number of the one drive that the rest apply to, if not to all.
	Only string

	// Fails ends the task in an exception. Like the next two, it leaves the drive Partial.
	Fails bool
	// EndsWith completes it with Warning or Critical.
	EndsWith Health
	// Vanishes answers 404 for the task from the start.
	Vanishes bool
	// StaysPending never starts it.
	StaysPending bool
	// AwaitsRestart makes it a Dell's RAIDConfiguration job, which starts at the next boot.
	AwaitsRestart bool

	// NeedsHostOn refuses an erase unless the machine is on, and fails one that loses power.
	NeedsHostOn bool
	// OneAtATime refuses an erase with 409 while another has not ended.
	OneAtATime bool
	// LoseReplies carries out the next N erases, and drops their connections.
	LoseReplies int

	// Synchronous erases at once, and answers 204.
	Synchronous bool
	// NoTask answers 202 and names no task.
	NoTask bool
	// MonitorEndsWith names only a task monitor, which answers 202 and then this status: 200, 204 or 404. A failure gives 400.
	MonitorEndsWith int
	// DellJobs names a job in Location alone, as a capture of a Dell always does.
	DellJobs bool
	// TaskExpires answers 404 for a task that has ended. A Dell's job stays in the JobService.
	TaskExpires bool
}

// SetEraseFaults replaces them all.
func (s *System) SetEraseFaults(faults EraseFaults) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.eraseFaults = faults
}

// OpenErases returns how many erases have been accepted and have not ended.
func (s *System) OpenErases() int {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return len(s.erases)
}

type eraseState int

const (
	erasePending eraseState = iota
	eraseRunning
	eraseCompleted
	eraseFailed
)

// erase is one drive's. It is guarded by the BMC's lock.
type erase struct {
	EraseFaults
	system *System
	drive  *drive
	// target is where it was asked for.
	target string
	id     string
	state  eraseState
	cancel context.CancelFunc
}

// eraseOperationAt returns the erase that a path takes, or nil.
func (b *BMC) eraseOperationAt(path string) *operation {
	for _, s := range b.systems {
		for _, d := range s.drives {
			if body := b.stored(d.Path); trimSlash(text(body, "Actions", eraseAction, "target")) == path {
				e := &erase{EraseFaults: s.eraseFaults, system: s, drive: d, target: path}
				if e.Only != "" && e.Only != s.serialOf(d) {
					e.EraseFaults = EraseFaults{Takes: e.Takes}
				}
				e.DellJobs = e.DellJobs || e.AwaitsRestart || lookup(body, "Oem", "Dell") != nil
				return &operation{system: s, method: http.MethodPost, check: e.check, erase: e}
			}
		}
	}
	return nil
}

// allowed returns the values that the action takes for a parameter.
func (e *erase) allowed(parameter string) []string {
	b := e.system.bmc
	action := lookup(b.stored(e.drive.Path), "Actions", eraseAction)
	if parameter == applyTimeKey {
		return texts(action, applyTimeKey+"Support", "SupportedValues")
	}
	for _, listed := range list(b.stored(trimSlash(text(action, actionInfo))), "Parameters") {
		if text(listed, "Name") == parameter {
			return texts(listed, "AllowableValues")
		}
	}
	return texts(action, parameter+allowable)
}

func (e *erase) check(r *request) (effect, *reply) {
	s := e.system
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		if name == "OverwritePasses" && text(r.json, "SanitizationType") == "Overwrite" {
			continue
		}
		if value := text(r.json, name); !slices.Contains(e.allowed(name), value) {
			return nil, errorReply(http.StatusBadRequest, "ActionParameterValueNotInList", "The value %q is not allowed for %q.", value, name)
		}
	}
	switch {
	case s.volumeOf(e.drive) != nil:
		return nil, errorReply(http.StatusBadRequest, "ActionNotSupported", "The drive is part of a volume.")
	case e.NeedsHostOn && s.power != On:
		return nil, errorReply(http.StatusBadRequest, "ChassisPowerStateOnRequired", "The host must be powered on for this request.")
	case slices.ContainsFunc(s.erases, func(other *erase) bool { return e.OneAtATime || other.drive == e.drive }):
		return nil, errorReply(http.StatusConflict, "ResourceInUse", "Another erase is in progress.")
	}
	e.AwaitsRestart = e.AwaitsRestart || text(r.json, applyTimeKey) == "OnReset"
	return func() {
		s.erases = append(s.erases, e)
		e.publish()
		if !e.StaysPending && !e.AwaitsRestart {
			e.start()
		}
	}, nil
}

func (e *erase) start() {
	s, b := e.system, e.system.bmc
	e.state = eraseRunning
	if e.drive.Content != Wiped {
		s.overwrite([]*drive{e.drive}, Partial, ByBMC)
	}
	holds := slices.Clone(s.holds)
	if e.Synchronous || b.closed || e.Takes == 0 && len(holds) == 0 {
		e.end(e.Fails)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	b.startups.Go(func() {
		defer cancel()
		waitFor(ctx, holds, WhileErasing)
		sleep(ctx, e.Takes)
		b.mu.Lock()
		defer b.unlock()
		if e.state == eraseRunning {
			e.end(e.Fails)
		}
	})
}

func (e *erase) end(failed bool) {
	s := e.system
	s.erases = slices.DeleteFunc(slices.Clone(s.erases), func(other *erase) bool { return other == e })
	if e.cancel != nil {
		e.cancel()
	}
	if e.state = eraseCompleted; failed {
		e.state = eraseFailed
	}
	if failed || e.Vanishes || e.health() != OK {
		return
	}
	s.overwrite([]*drive{e.drive}, Wiped, ByBMC)
	e.drive.Wipes++
	if s.runsSystem {
		s.runSystem(ByOS)
	}
}

// syncErases follows a change of power, or the BMC's closing.
func (s *System) syncErases() {
	for _, e := range s.erases {
		switch {
		case e.state == eraseRunning && (s.bmc.closed || e.NeedsHostOn && s.power != On):
			e.end(true)
		case e.state == erasePending && !e.StaysPending && s.power == On && !s.bmc.closed:
			e.start()
		}
	}
}
