package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Release gives back every server of a claim and deletes it. It can be run again after any failure.
func (f *Fleet) Release(ctx context.Context, ref ClaimRef, settings store.Settings, warnings *problem.Warnings) error {
	op, err := f.resume(ctx, ref, settings, warnings)
	switch {
	case errors.Is(err, problem.ErrGone):
		return nil
	case problem.Of(err) == problem.Superseded:
		warnings.Add("The claim was forgotten, not released", "Claim %s belongs to another workspace now. Its servers were not touched.", ref.Name)
		return nil
	case err != nil:
		return err
	}
	return op.run(ctx, op.dissolve)
}

func (op *operation) dissolve(ctx context.Context) error {
	held, err := op.load(ctx)
	if err != nil {
		return err
	}
	members := held.present()
	err = sideBySide(members, func(_ int, m *machine) error {
		if err := m.markLeaving(ctx, op.settings.OnRelease); err != nil {
			return err
		}
		return op.release(ctx, m, "the claim was released")
	})
	if err := errors.Join(err, op.sweep(ctx, held.leaving, held.joining)); err != nil {
		return err
	}
	return op.deleteClaim(ctx)
}

// sweep finishes what an interrupted operation left: releases that it began, and servers that it was adding.
func (op *operation) sweep(ctx context.Context, leaving, joining []*machine) error {
	return errors.Join(
		sideBySide(leaving, func(_ int, m *machine) error { return op.release(ctx, m, "it left the claim") }),
		sideBySide(joining, func(_ int, m *machine) error { return op.handBack(ctx, m, "the apply that added it did not finish") }),
	)
}

func (m *machine) markLeaving(ctx context.Context, how store.OnRelease) error {
	return m.note(ctx, func(s *store.Server) { s.Binding.Leaving = how })
}

// release leaves a marked server as its mark says, and unbinds it.
func (op *operation) release(ctx context.Context, m *machine, why string) error {
	how := m.server.Binding.Leaving
	err := m.vacate(ctx, func() bool { return how != store.ReleaseKeepRunning })
	switch {
	case problem.IsLogin(err):
		return err
	case err == nil && how == store.ReleaseQuarantine:
		return op.unbind(ctx, m, eventQuarantined, why)
	}
	return op.letGo(ctx, m, why, err)
}

// handBack undoes the adding of a server. It powers off only what this claim powered on.
func (op *operation) handBack(ctx context.Context, m *machine, why string) error {
	if !m.server.Annotations.Touched {
		return op.unbind(ctx, m, eventReleased, "handed back untouched: "+why)
	}
	if err := m.note(ctx, func(s *store.Server) { s.Annotations.HandingBack = true }); err != nil {
		return err
	}
	return op.letGo(ctx, m, "handed back: "+why, m.vacate(ctx, func() bool { return m.server.Annotations.PoweredOn }))
}

// letGo frees a server that was vacated, and quarantines one whose machine failed to be.
func (op *operation) letGo(ctx context.Context, m *machine, why string, vacating error) error {
	if vacating == nil {
		return op.unbind(ctx, m, eventReleased, why)
	}
	if !problem.IsMachineFault(vacating) {
		return vacating
	}
	if err := op.unbind(ctx, m, eventQuarantined, vacating.Error()); err != nil {
		return err
	}
	op.warnings.Add("A server was quarantined", "%v\n\nIt may still be running, so no claim gets it. "+
		"Once you have looked at it, change the `revision` of its baremetal_server, or run `baremetalctl clear %s`.", vacating, m.server.Name)
	return nil
}

// vacate powers off if stop says so once the truth is known, and clears the override and the media.
func (m *machine) vacate(ctx context.Context, stop func() bool) error {
	inDoubt, err := m.catchUp(ctx)
	if err != nil {
		return err
	}
	if stop() {
		if err := m.powerOff(ctx); err != nil {
			return err
		}
	}
	if err := m.clearBoot(ctx); err != nil {
		return err
	}
	if err := m.eject(ctx); err != nil || !inDoubt {
		return err
	}
	return m.named(problem.Errorf(problem.PowerTimedOut, "a power-on was sent to %s, which still reports off, so it may yet start.", m.server.Declared.Address))
}

func (op *operation) unbind(ctx context.Context, m *machine, outcome, why string) error {
	op.fleet.logf(ctx, "%s: %s: %s", m.server.Name, outcome, why)
	err := m.note(ctx, func(s *store.Server) {
		op.fleet.record(s, outcome, why)
		if outcome == eventQuarantined {
			s.Quarantine = &store.Quarantine{Reason: why, Since: time.Now().UTC().Truncate(time.Second)}
		}
		s.Binding, s.Annotations = nil, store.Annotations{Media: s.Annotations.Media}
	})
	if problem.Of(err) == problem.NotHolder {
		return nil
	}
	return err
}
