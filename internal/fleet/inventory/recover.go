package inventory

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Recover brings a server's record up to date from what a workspace's state has of it, and reports whether it had to.
// It contacts no BMC. With force, another record of the name or the machine gives way.
func (inv Inventory) Recover(ctx context.Context, ref ServerRef, declared store.Declared, hw hardware.Inventory, force bool) (bool, error) {
	known, err := inv.DB.Servers.Get(ctx, ref.Name)
	if err == nil {
		err = inv.check(ref, known)
	}
	if err = inv.explainMissing(ctx, ref, err); problem.Of(err) != problem.StoreBehind {
		if errors.Is(err, problem.ErrGone) {
			return false, nil
		}
		return false, err
	}
	saved := ref.Checkpoint.Registration
	fresh := &store.Server{Name: ref.Name, ID: ref.ID, Declared: declared, Facts: saved.Facts, State: store.StateAvailable}
	fresh.Facts.Hardware, fresh.LastSeen = hw, store.LastSeen{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}
	if err := inv.makeRoom(ctx, fresh, force); err != nil {
		return false, err
	}
	if err := inv.lock(ctx, fresh); err != nil {
		return false, err
	}
	quarantine, err := recovery.QuarantineOf(ctx, inv.DB, *saved, inv.Env.Actor())
	if err != nil {
		return false, err
	}
	// A quarantine that the backup keeps for the machine passed to this registration, whose state shows what became of it.
	kept, err := inv.inheritQuarantine(ctx, fresh, &store.Server{})
	if err != nil {
		return false, err
	}
	keys := lockKeys(fresh)
	err = inv.DB.Servers.Upsert(ctx, ref.Name, func(s *store.Server) error {
		if s.ID == "" {
			*s = *fresh
		}
		keys = slices.Concat(keys, lockKeys(s))
		sameRecord := s.ID == ref.ID || slices.Contains(s.FormerIDs, ref.ID)
		if !sameRecord {
			replaceID(s, ref.ID)
		}
		// A binding starts at the record's count, so this one was made after all that the state has seen.
		boundSince := sameRecord && s.Binding != nil && s.Binding.Generation >= saved.Generation
		s.Declared, s.Facts, s.Generation = fresh.Declared, fresh.Facts, max(s.Generation, saved.Generation)
		s.MediaInserted, s.LastHolder = s.MediaInserted || saved.MediaInserted, saved.LastHolder
		s.SeedInserted, s.BootLeft = s.SeedInserted || saved.SeedInserted, s.BootLeft || saved.BootLeft
		s.Merge(saved.Disks)
		switch {
		case s.Binding != nil && (saved.Quarantine == nil || boundSince):
			// Only a holder's own state, or a later quarantine, can say that it no longer has the server.
			return lifecycle.Recover(s, s.Binding, nil, inv.Env.Actor())
		case quarantine == nil && recovery.Withheld(s):
			return nil
		}
		return lifecycle.Recover(s, nil, quarantine, inv.Env.Actor())
	})
	if err == nil {
		err = inv.forgetMachine(ctx, kept)
	}
	return true, errors.Join(err, inv.dropUnusedLocks(ctx, ref.Name, keys))
}

// makeRoom removes the records that have a server's machine under another name, or its name for another machine.
func (inv Inventory) makeRoom(ctx context.Context, server *store.Server, force bool) error {
	names := []string{server.Name}
	for _, key := range lockKeys(server) {
		if lock, err := inv.DB.Locks.Get(ctx, key); err == nil {
			names = append(names, lock.Server)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	for _, name := range names {
		var keys []string
		_, err := inv.DB.Servers.Change(ctx, name, func(other *store.Server) error {
			sameRegistration := other.ID == server.ID || slices.Contains(other.FormerIDs, server.ID)
			if sameRegistration || (name == server.Name) == sameMachine(other, server) {
				return store.ErrSkipWrite
			}
			if !force {
				return problem.Errorf(problem.RecoveryConflict, "the state has server %s at %s, and the store has server %s at %s, and the two conflict. "+
					"If the server was renamed or replaced after the backup, run this again with --force, which unregisters the server that is in the store.",
					server.Name, server.Declared.Address, other.Name, other.Declared.Address)
			}
			keys = lockKeys(other)
			return inv.prepareDelete(ctx, other)
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := inv.dropUnusedLocks(ctx, name, keys); err != nil {
			return err
		}
	}
	return nil
}
