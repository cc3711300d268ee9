package pool

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// scaleDown releases the members that the plan drops, and moves others into their indexes.
func (op *operation) scaleDown(ctx context.Context, p plan.Plan, held membership) error {
	keep := op.settings.Replicas
	if keep >= len(held.members) {
		return nil
	}
	if err := op.returnDrained(ctx, p, held); err != nil {
		return err
	}
	dropped, moved := withoutLost(held.members[keep:]), map[string]int{}
	for i, change := range p.Changes[:keep] {
		if change.From != i && held.members[i] != nil {
			moved[change.Server] = i
		}
	}
	release := func(*host.Host) store.Release { return lifecycle.ReleaseBy(op.settings, "the pool was scaled down") }
	if err := op.shutDown(ctx, dropped, withoutLost(held.members[:keep]), release, store.ReasonScaleDown); err != nil {
		return err
	}
	return op.removeMembers(ctx, dropped, release, len(dropped), func() error {
		if err := op.lease.Update(ctx, func(c *store.Claim) { c.Members, c.Moved = held.names[:keep], moved }); err != nil {
			return err
		}
		return op.finishMoves(ctx, moved, held)
	})
}

// finishMoves gives members' own records the indexes that the claim's record has moved them to.
func (op *operation) finishMoves(ctx context.Context, moved map[string]int, held membership) error {
	if len(moved) == 0 {
		return nil
	}
	err := parallel.Each(held.present(), func(_ int, h *host.Host) error {
		index, isMoved := moved[h.Name()]
		if !isMoved {
			return nil
		}
		return h.UpdateRecord(ctx, func(s *store.Server) error { s.Binding.Index = index; return nil })
	})
	if err != nil {
		return err
	}
	return op.lease.Update(ctx, func(c *store.Claim) { c.Moved = nil })
}
