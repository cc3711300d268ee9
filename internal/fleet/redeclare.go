package fleet

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// RereadsHardware reports whether an update from before to after reads the machine again.
func RereadsHardware(before, after store.Declared, hardwareChanged bool) bool {
	return hardwareChanged || before.Revision != after.Revision || !sameAddress(before.Address, after.Address)
}

func sameAddress(a, b string) bool {
	first, errA := bmc.ParseAddress(a)
	second, errB := bmc.ParseAddress(b)
	return errA == nil && errB == nil && first == second
}

// UpdateServer writes what users declare, and never disturbs a binding or an annotation.
func (f *Fleet) UpdateServer(ctx context.Context, ref ServerRef, before, after store.Declared, hardwareChanged bool, warnings *problem.Warnings) (Registration, error) {
	db, _, err := f.open(ctx, ref.StoreID)
	if err != nil {
		return Registration{}, err
	}
	m := &machine{fleet: f, server: &store.Server{Name: ref.Name, Declared: after}}
	if RereadsHardware(before, after, hardwareChanged) {
		err = f.reread(ctx, db, ref, m, before.Revision != after.Revision)
	} else {
		err = f.redeclare(ctx, db, ref, m, warnings)
	}
	if errors.Is(err, problem.ErrGone) || errors.Is(err, store.ErrNotFound) {
		err = problem.Errorf(problem.NoSuchServer, "server %s has been removed from the store since the plan was made. Run `terraform plan` again.", ref.Name)
	}
	if err != nil {
		return Registration{}, err
	}
	return m.registration(ref.StoreID), nil
}

func (f *Fleet) redeclare(ctx context.Context, db *store.DB, ref ServerRef, m *machine, warnings *problem.Warnings) (err error) {
	declared := m.server.Declared
	m.server, err = db.Servers.Change(ctx, ref.Name, func(s *store.Server) error {
		if s.ID != ref.ID {
			return problem.ErrGone
		}
		s.Declared = declared
		return nil
	})
	if err != nil {
		return err
	}
	return m.refresh(ctx, 0, warnings)
}

// reread reads the hardware again. Only a repair accepts another machine or certificate, and lifts a quarantine.
func (f *Fleet) reread(ctx context.Context, db *store.DB, ref ServerRef, m *machine, repaired bool) (err error) {
	renews := func(*store.Server) bool { return repaired }
	if err := m.keepToPin(ctx, db, renews); err != nil {
		return err
	}
	if err := m.describe(ctx); err != nil {
		return err
	}
	fresh := m.server
	if err := f.lock(ctx, db, fresh); err != nil {
		return errors.Join(err, dropUnusedLocks(ctx, db, ref.Name, lockKeys(fresh)))
	}
	m.server, err = f.rewrite(ctx, db, fresh, renews, func(s *store.Server) error {
		switch {
		case s.ID != ref.ID:
			return problem.ErrGone
		case repaired:
			f.liftQuarantine(s, "its revision was changed")
		case !sameMachine(s, fresh):
			return problem.Errorf(problem.OtherMachine, "server %s was registered as %s, system %s, but %s answers as %s, system %s. "+
				"Nothing shows that they are one machine. Correct the address or, if it is right, change `revision` too.", ref.Name, describeIdentity(s.Facts.Identity),
				s.Facts.Profile.SystemPath, fresh.Declared.Address, describeIdentity(fresh.Facts.Identity), fresh.Facts.Profile.SystemPath)
		}
		return nil
	})
	return err
}

func (f *Fleet) liftQuarantine(server *store.Server, why string) {
	if server.Quarantine != nil {
		server.Quarantine = nil
		f.record(server, eventCleared, why)
	}
}
