package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// start powers on a machine that was just seen off: from boot if that is set, else from its disk.
func (m *machine) start(ctx context.Context, boot *store.Boot) error {
	var began time.Time
	err := m.pacer.inTurn(ctx, func(waited bool) error {
		if waited {
			if err := m.read(ctx); err != nil {
				return err
			}
		}
		began = time.Now()
		if !m.off() {
			if boot != nil {
				return m.startedRunning()
			}
			return nil
		}
		if err := m.setNextBoot(ctx, boot); err != nil {
			return err
		}
		return m.sendPowerOn(ctx)
	})
	if err != nil {
		return err
	}
	err = m.await(ctx, m.waits.PowerTimeout-time.Since(began), "on", is(hardware.PowerOn))
	if err == nil {
		return m.noteStarted(ctx)
	}
	if problem.Of(err) == problem.PowerTimedOut && m.off() {
		// So long a wait settles it, unless the override shows that something did start.
		if used, usedErr := m.overrideUsed(ctx); !used && usedErr == nil {
			return errors.Join(err, m.noteNotStarted(ctx))
		}
	}
	return err
}

// setNextBoot arms the one-time override, or clears a leftover one before a plain boot.
func (m *machine) setNextBoot(ctx context.Context, boot *store.Boot) error {
	err := m.note(ctx, func(s *store.Server) {
		a := &s.Annotations
		a.Touched = true
		if boot != nil {
			a.Stage, a.StageRevision = store.StageArmed, boot.Revision
			a.Media = a.Media || boot.Device == hardware.BootCD
		} else if a.Stage == store.StageArmed {
			a.Stage, a.StageRevision = "", ""
		}
	})
	if err != nil {
		return err
	}
	if boot == nil || boot.Device != hardware.BootCD {
		// A machine whose boot order has the drive first would start the installer again.
		if err := m.eject(ctx); err != nil {
			return err
		}
	}
	if boot == nil {
		return m.clearBoot(ctx)
	}
	m.fleet.logf(ctx, "%s: setting a one-time %s boot", m.server.Declared.Address, boot.Device)
	return m.ask(func(conn BMC) error {
		return conn.SetBoot(ctx, bmc.Boot{Device: boot.Device, Image: ImageFor(boot.Image, m.server.Name)})
	})
}

func (m *machine) clearBoot(ctx context.Context) error {
	return m.ask(func(conn BMC) error { return conn.ClearBoot(ctx) })
}

func (m *machine) sendPowerOn(ctx context.Context) error {
	err := m.note(ctx, func(s *store.Server) {
		a := &s.Annotations
		a.PowerOnSent, a.PoweredOn = true, true
		if a.Stage == store.StageArmed {
			a.Stage = store.StageResetSent
		}
	})
	if err != nil {
		return err
	}
	inDoubt, err := m.reset(ctx, bmc.TurnOn)
	if !inDoubt && bmc.FaultOf(err) != 0 {
		return errors.Join(err, m.noteNotStarted(ctx))
	}
	return err
}

func (m *machine) noteStarted(ctx context.Context) error {
	return m.note(ctx, func(s *store.Server) {
		a := &s.Annotations
		a.PowerOnSent = false
		if a.Stage != store.StageResetSent {
			return
		}
		a.Stage, a.Provisioned, a.Revision, a.AwaitingReady = store.StageBooted, true, new(a.StageRevision), m.checksReady
		reason := "one-time boot"
		if a.StageRevision != "" {
			reason = fmt.Sprintf("one-time boot for revision %q", a.StageRevision)
		}
		m.fleet.record(s, eventBooted, reason)
	})
}

func (m *machine) noteNotStarted(ctx context.Context) error {
	return m.note(ctx, func(s *store.Server) {
		a := &s.Annotations
		a.PowerOnSent, a.PoweredOn = false, false
		if a.Stage == store.StageResetSent {
			a.Stage = store.StageArmed
		}
	})
}

// catchUp takes a live look and finds out what became of a power-on that an earlier attempt
// did not see through. It reports whether that power-on might still be on its way.
func (m *machine) catchUp(ctx context.Context) (inDoubt bool, err error) {
	if err := m.read(ctx); err != nil || !m.server.Annotations.PowerOnSent {
		return false, err
	}
	if m.off() {
		if _, err := m.watch(ctx, m.settleTime(), isNot(hardware.PowerOff)); err != nil {
			return true, err
		}
	}
	if !m.off() {
		return false, m.noteStarted(ctx)
	}
	used, err := m.overrideUsed(ctx)
	switch {
	case err != nil:
		return true, err
	case used:
		return true, m.noteStarted(ctx)
	default:
		return true, m.noteNotStarted(ctx)
	}
}

func (m *machine) startedRunning() error {
	return m.named(problem.Errorf(problem.StartedRunning, "it has started running since it was claimed, and was left alone. Find out who started it. "+
		"Then power it off, or set the claim's `if_running` to \"power_off\" (boot it anyway) or \"adopt\" (count it as provisioned)."))
}
