package inventory

import (
	"cmp"
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Unregister removes a server's record and touches no BMC. It gives a held server a moment to be released.
// If a later registration has taken the record over, the record stays.
func (inv Inventory) Unregister(ctx context.Context, ref ServerRef) (takenOver bool, err error) {
	var last error
	err = bmc.Poll(ctx, inv.Env.Timers.UnregisterTimeout, func() (bool, error) {
		unlock, err := inv.Env.LockName(ctx, ref.Name)
		if err != nil {
			return false, err
		}
		defer unlock()
		takenOver, last = inv.unregister(ctx, ref)
		return problem.Of(last) != problem.ServerHeld, nil
	})
	if err != nil && !errors.Is(err, bmc.ErrWaitOver) {
		return false, err
	}
	return takenOver, last
}

func (inv Inventory) unregister(ctx context.Context, ref ServerRef) (takenOver bool, err error) {
	server, err := inv.DB.Servers.Change(ctx, ref.Name, func(s *store.Server) error {
		if err := inv.check(ref, s); err != nil {
			return err
		}
		if takenOver = s.ID != ref.ID; takenOver {
			return problem.ErrGone
		}
		inUse, err := inv.inUse(ctx, s)
		if err != nil {
			return err
		}
		if inUse {
			return problem.Errorf(problem.ServerHeld, "server %s is held by claim %s, so it stays registered. %s", s.Name, s.Binding.ClaimName, freeItFirst)
		}
		return inv.prepareDelete(ctx, s)
	})
	if err = inv.explainMissing(ctx, ref, err); errors.Is(err, problem.ErrGone) {
		return takenOver, nil
	}
	if err != nil {
		return false, err
	}
	return false, inv.dropUnusedLocks(ctx, ref.Name, lockKeys(server))
}

// inUse does not count a binding whose claim is gone and never used the server.
func (inv Inventory) inUse(ctx context.Context, s *store.Server) (bool, error) {
	orphaned, err := lease.Orphaned(ctx, inv.DB, s)
	return s.Binding != nil && (!orphaned || !lease.Unused(s)), err
}

// prepareDelete keeps what must outlast a record, and returns store.ErrDeleteRecord.
func (inv Inventory) prepareDelete(ctx context.Context, s *store.Server) error {
	if err := inv.rememberMachine(ctx, s); err != nil {
		return err
	}
	return cmp.Or(inv.DB.AddServerTombstone(ctx, s), store.ErrDeleteRecord)
}
