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
// If a later registration has taken the record over, the record stays, and successor is that one's ID.
func (inv Inventory) Unregister(ctx context.Context, ref ServerRef) (successor string, err error) {
	var last error
	err = bmc.Poll(ctx, inv.Env.Timers.UnregisterTimeout, func() (bool, error) {
		successor, last = inv.unregister(ctx, ref)
		return problem.Of(last) != problem.ServerHeld, nil
	})
	if err != nil && !errors.Is(err, bmc.ErrWaitOver) {
		return "", err
	}
	return successor, last
}

func (inv Inventory) unregister(ctx context.Context, ref ServerRef) (successor string, err error) {
	server, err := inv.DB.Servers.Change(ctx, ref.Name, func(s *store.Server) error {
		if err := inv.check(ref, s); err != nil {
			return err
		}
		if s.ID != ref.ID {
			successor = s.ID
			return problem.ErrGone
		}
		orphaned, err := lease.Orphaned(ctx, inv.DB, s)
		if err != nil {
			return err
		}
		if s.Binding != nil && (!orphaned || !lease.Unused(s)) {
			return problem.Errorf(problem.ServerHeld, "server %s is held by claim %s, so it stays registered. %s", s.Name, s.Binding.ClaimName, freeItFirst)
		}
		return inv.prepareDelete(ctx, s)
	})
	if err = inv.explainMissing(ctx, ref, err); errors.Is(err, problem.ErrGone) {
		return successor, nil
	}
	if err != nil {
		return "", err
	}
	return "", inv.dropUnusedLocks(ctx, ref.Name, lockKeys(server))
}

// prepareDelete keeps what must outlast a record, and returns store.ErrDeleteRecord.
func (inv Inventory) prepareDelete(ctx context.Context, s *store.Server) error {
	if err := inv.rememberMachine(ctx, s); err != nil {
		return err
	}
	return cmp.Or(inv.DB.AddServerTombstone(ctx, s), store.ErrDeleteRecord)
}
