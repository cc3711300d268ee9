package fleet

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// goal is what a holder wants of one machine.
type goal struct {
	power      store.Power
	boot       *store.Boot
	ifRunning  store.IfRunning
	readyCheck *store.ReadyCheck
}

func goalOf(settings store.Settings) goal {
	return goal{power: settings.Power, boot: settings.Boot, ifRunning: settings.IfRunning, readyCheck: settings.ReadyCheck}
}

// bootDue reports whether a server with this history is owed the one-time boot.
func bootDue(boot *store.Boot, provisioned bool, revision *string) bool {
	if boot == nil {
		return false
	}
	return !provisioned || boot.Revision != "" && revision != nil && *revision != boot.Revision
}

// drive brings a machine to the goal. The action comes from the plan and is the limit of what
// may happen: the record and a live look can make it needless, but never make it more.
func (m *machine) drive(ctx context.Context, action Action, g goal) error {
	if _, err := m.catchUp(ctx); err != nil {
		return err
	}
	if err := m.faceRunning(ctx, action, g); err != nil {
		return err
	}
	if g.power == store.PowerOff {
		return m.powerOff(ctx)
	}
	a := m.server.Annotations
	due := bootDue(g.boot, a.Provisioned, a.Revision)
	switch {
	case due && (action == Reinstall || !a.Provisioned && (action == Add || action == Provision)):
		if why := cannotBoot(m.server, g.boot); why != nil {
			return m.named(problem.Errorf(problem.CannotBoot, "it %s, so it was left as it is. Choose another `boot.device`. "+
				"If its BMC has gained the ability since it was registered, change the server's `revision`.", why.one))
		}
		if err := m.powerOff(ctx); err != nil {
			return err
		}
		return m.start(ctx, g.boot)
	case due && !a.Provisioned:
		// No plan has announced this boot, and a plain one would start whatever the disk holds.
		return nil
	case g.power == store.PowerIgnore:
		return nil
	}
	if err := m.waitOutTransition(ctx); err != nil || !m.off() {
		return err
	}
	return m.start(ctx, nil)
}

// faceRunning deals with a machine that runs, or may hold data, without this holder having provisioned it.
func (m *machine) faceRunning(ctx context.Context, action Action, g goal) error {
	a := m.server.Annotations
	if g.boot != nil && a.Provisioned && a.Revision == nil {
		return m.adopt(ctx, g.boot)
	}
	found := action == Add && !a.PoweredOn || action == Provision
	if !found || a.Provisioned || m.off() {
		return nil
	}
	switch g.ifRunning {
	case store.IfRunningAdopt:
		return m.adopt(ctx, g.boot)
	case store.IfRunningPowerOff:
		return m.powerOff(ctx)
	case store.IfRunningSkip:
	}
	return m.startedRunning()
}

// adopt counts a server as provisioned as it is.
func (m *machine) adopt(ctx context.Context, boot *store.Boot) error {
	return m.note(ctx, func(s *store.Server) {
		a := &s.Annotations
		if !a.Provisioned {
			m.fleet.record(s, eventAdopted, "counted as provisioned without a boot")
		}
		a.Provisioned = true
		if boot != nil {
			a.Revision = new(boot.Revision)
		}
	})
}

// awaitReady waits for the ready check of a machine that is on, and then closes its boot.
func (m *machine) awaitReady(ctx context.Context, check *store.ReadyCheck) error {
	if m.status.Power != hardware.PowerOn {
		return nil
	}
	if check != nil {
		var last error
		err := bmc.Poll(ctx, check.Timeout, func() (bool, error) {
			last = m.fleet.probe(ctx, m.server, check)
			return last == nil, nil
		})
		if errors.Is(err, bmc.ErrWaitOver) {
			return m.named(problem.Errorf(problem.NotReady, "it is on, but its ready check did not pass within %s: %v. "+
				"Look at its console, check the server's `host`, or raise `ready_check.timeout`.", check.Timeout, last))
		}
		if err == nil {
			err = m.eject(ctx)
		}
		if problem.IsMachineFault(err) {
			m.warnings.Add("An image was not ejected", "%v\n\nThe server is ready, but its image is still in the drive, where a restart may find it. Apply again.", err)
			return nil
		}
		if err != nil {
			return err
		}
	}
	if !m.server.Annotations.AwaitingReady {
		return nil
	}
	return m.note(ctx, func(s *store.Server) { s.Annotations.AwaitingReady = false })
}

func (f *Fleet) probe(ctx context.Context, server *store.Server, check *store.ReadyCheck) error {
	if server.Declared.Host == "" {
		return errors.New("the server has no `host`")
	}
	return f.opts.Probe(ctx, server.Declared.Host, *check)
}
