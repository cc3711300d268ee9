package fleet_test

import (
	"fmt"
	"slices"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	tooManyDrained    breach = "more than max_unavailable members were drained"
	wentOnAfterFailed breach = "a member was started on after another had failed"
	notDrained        breach = "a serving member was powered off without a drain"
	leftDrained       breach = "a ready member was left out of service"
	strayHook         breach = "a hook ran for a server in the wrong state"
	belowPartition    breach = "a member below the partition was reinstalled"
	bystanderWritten  breach = "a member that the change is not about was written to"
	maintenanceBroken breach = "a server in maintenance was written to"
	protectionBroken  breach = "a protected pool lost a server"
	tooFewReady       breach = "an apply succeeded with too few members ready"
)

// badRevision is one with which no server comes up.
const badRevision = "bad"

// member is what the hooks' log and the simulator say of one machine.
type member struct {
	*node
	// What the operator has done to it.
	broken, maintenance bool
	// revision is what its last network boot gave it, since it was last free.
	revision string
	// serving lasts from the start of after_ready to the end of a before_shutdown that succeeds.
	// drained lasts from the start of before_shutdown, and started from a power-on, to the end of an after_ready that succeeds.
	serving, drained, started bool
	// settled means that a clean apply left it in service, and that nothing has been asked of it since.
	settled bool
	// lastFailure is the latest in its record.
	lastFailure store.Failure
}

func (m *member) ready() bool {
	return m.Power() == bmcsim.On && !m.broken && m.revision != badRevision
}

// poolCommand is one apply or destroy, as the user asked for it.
type poolCommand struct {
	settings store.Settings
	destroys bool
	// stay names those of the members that are to go on running.
	members, stay []string
	// refused means that deletion protection forbids the command.
	refused bool

	// began has the members whose before_shutdown has started, and installed those that booted from the network.
	began, installed []string
	// failed is the first member that did. late counts the drains that began after that.
	failed string
	late   int
	// stuckOn means that a server may be drained and impossible to power off.
	stuckOn bool
}

// poolOracle judges a pool's hooks and BMC writes as they happen.
type poolOracle struct {
	w *world

	mu       sync.Mutex
	machines []*member
	command  *poolCommand
	log      []string
	findings []finding
}

func (o *poolOracle) locked(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

func (o *poolOracle) logf(format string, args ...any) {
	o.log = append(o.log, fmt.Sprintf(format, args...))
}

func (o *poolOracle) report(b breach, format string, args ...any) {
	o.findings = append(o.findings, finding{breach: b, detail: fmt.Sprintf(format, args...)})
	o.logf("    !!! %s", b)
}

func (o *poolOracle) machine(name string) *member {
	return o.machines[slices.IndexFunc(o.machines, func(m *member) bool { return m.Name() == name })]
}

// members returns the names in the claim's record, by index.
func (o *poolOracle) members() []string {
	claim, err := o.w.db.Claims.Get(o.w.t.Context(), "web")
	if err != nil {
		return nil
	}
	return claim.Members
}

// begin works out by the manual's rules, and not by the plan, which members a command is about.
func (o *poolOracle) begin(c *poolCommand) {
	members, s := o.members(), c.settings
	highestFirst := slices.Clone(members)
	slices.Reverse(highestFirst)
	c.members, c.stay = members, slices.Clone(members)
	for _, name := range slices.Concat(s.ScaleDownFirst, highestFirst) {
		if len(c.stay) > s.Replicas {
			c.stay = slices.DeleteFunc(c.stay, func(other string) bool { return other == name })
		}
	}
	c.stay = slices.DeleteFunc(c.stay, func(name string) bool {
		return c.destroys || s.Power == store.PowerOff || slices.Contains(s.Exclude, name)
	})
	for i, name := range members {
		m := o.machine(name)
		m.settled = m.settled && (c.refused || slices.Contains(c.stay, name) && (i < s.Partition || m.revision == s.Boot.Revision))
	}
	o.command = c
}

func (o *poolOracle) sawHookStart(m *member, drains bool) {
	c := o.command
	if m.maintenance || c.refused || m.Power() != bmcsim.On && !c.stuckOn || !drains && !m.ready() {
		o.report(strayHook, "%s is %s: %+v", m.Name(), m.Power(), *m)
	}
	if !drains {
		m.serving = true
		return
	}
	// Those that had been given their turn may still start.
	if c.failed != "" {
		if c.late++; c.late >= c.settings.MaxUnavailable {
			o.report(wentOnAfterFailed, "%s after %s", m.Name(), c.failed)
		}
	}
	again := m.drained
	m.drained, c.began = true, append(c.began, m.Name())
	var out []string
	for _, other := range o.machines {
		leaving := slices.Contains(c.began, other.Name()) && other.Power() == bmcsim.On && !c.stuckOn
		// Servers that an earlier apply was adding are surplus, so no member counts against them.
		stays := slices.Contains(c.stay, other.Name()) && slices.Contains(c.members, m.Name())
		if other.drained && (leaving || stays) {
			out = append(out, other.Name())
		}
	}
	if !again && len(out) > c.settings.MaxUnavailable {
		o.report(tooManyDrained, "%v", out)
	}
}

func (o *poolOracle) sawHookEnd(m *member, drains bool, err error) {
	switch {
	case err != nil:
		o.sawFailure(m)
	case drains:
		m.serving = false
	default:
		m.drained, m.started = false, false
	}
}

func (o *poolOracle) sawFailure(m *member) {
	if o.command.failed == "" {
		o.command.failed = m.Name()
	}
}

func (o *poolOracle) sawRecord(record store.Server) {
	m, c := o.machine(record.Name), o.command
	if record.Binding == nil {
		if c.refused && m.settled {
			o.report(protectionBroken, "%s", m.Name())
		}
		*m = member{node: m.node, broken: m.broken, maintenance: m.maintenance}
	} else if failure := record.LastFailure; failure != nil && *failure != m.lastFailure {
		if m.lastFailure = *failure; slices.Contains(c.began, m.Name()) && slices.Contains(c.stay, m.Name()) {
			o.sawFailure(m)
		}
	}
}

func (o *poolOracle) sawWrite(m *member, write bmcsim.Write) {
	c := o.command
	o.logf("    %s: %s", m.Name(), write)
	switch {
	case m.maintenance:
		o.report(maintenanceBroken, "%s got %s", m.Name(), write)
	case c.refused:
		o.report(protectionBroken, "%s got %s", m.Name(), write)
	case m.settled:
		o.report(bystanderWritten, "%s got %s", m.Name(), write)
	}
	if write.Kind != bmcsim.Reset {
		return
	}
	if write.Power == bmcsim.On {
		if m.serving && c.settings.Hooks.BeforeShutdown != nil {
			o.report(notDrained, "%s", m.Name())
		}
		m.serving = false
		return
	}
	m.started = c.settings.Hooks.AfterReady != nil
	if boots := m.Boots(); boots[len(boots)-1].Device != bmcsim.Disk {
		if i := slices.Index(o.members(), m.Name()); m.revision != "" && i >= 0 && i < c.settings.Partition {
			o.report(belowPartition, "%s at index %d", m.Name(), i)
		}
		m.revision, c.installed = c.settings.Boot.Revision, append(c.installed, m.Name())
	}
}

// checkApplied judges an apply that succeeded and met no fault.
func (o *poolOracle) checkApplied() {
	s, members := o.command.settings, o.members()
	if held := o.w.held(); len(members) != s.Replicas || len(held) != s.Replicas || slices.ContainsFunc(o.command.stay, func(name string) bool { return !slices.Contains(members, name) }) {
		o.report(notConverged, "the members are %v, %v are held, and %v were to stay", members, held, o.command.stay)
		return
	}
	ready, excused := 0, false
	for i, name := range members {
		m := o.machine(name)
		if b := o.w.record(name).Binding; b == nil || b.Index != i {
			o.report(notConverged, "%s is at index %d, with the binding %+v", name, i, b)
		}
		if m.ready() {
			ready++
		} else if slices.Contains(o.command.installed, name) {
			excused = true
		}
		switch {
		case m.maintenance:
		case (m.Power() == bmcsim.On) != (s.Power == store.PowerOn), s.Power == store.PowerOn && i >= s.Partition && m.revision != s.Boot.Revision:
			o.report(notConverged, "%s is %s, at revision %q", name, m.Power(), m.revision)
		case m.ready() && (m.drained || m.started):
			o.report(leftDrained, "%s", name)
		case m.ready():
			m.serving, m.settled = true, true
		}
	}
	if excused && (s.MinReadyReplicas == nil || ready < *s.MinReadyReplicas) {
		o.report(tooFewReady, "%d of %v", ready, members)
	}
}
