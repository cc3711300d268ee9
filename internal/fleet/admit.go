package fleet

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// freshLook is how long the look that saw a power change through can stand for the final one.
const freshLook = 2 * time.Second

// admit makes the newcomers members in one write, releases those that they replace, and ends the operation.
func (op *operation) admit(ctx context.Context, plan Plan, held roster, newcomers map[int]*machine, met bool) (ClaimStatus, error) {
	machines := make([]*machine, op.settings.Replicas)
	names := make([]string, op.settings.Replicas)
	copy(machines, held.members)
	copy(names, op.claim.Members)
	var replaced []*machine
	for _, i := range slices.Sorted(maps.Keys(newcomers)) {
		if old := machines[i]; old != nil {
			replaced = append(replaced, old)
		}
		machines[i], names[i] = newcomers[i], newcomers[i].server.Name
	}
	if replaced != nil {
		if err := op.retire(ctx, plan, replaced, names); err != nil {
			return ClaimStatus{}, err
		}
	}

	members, err := survey(ctx, machines, names, op.settings.ReadyCheck, func(m *machine) error {
		if m.unseen != nil || time.Since(m.seenAt) < freshLook {
			return nil
		}
		return m.look(ctx, 0)
	})
	if err != nil {
		return ClaimStatus{}, err
	}
	if ctx.Err() != nil {
		return ClaimStatus{}, context.Cause(ctx)
	}
	err = op.finish(ctx, func(c *store.Claim) {
		c.Members = names
		// A member that could not be swapped still runs the old version, which the cluster must go on counting.
		if met {
			c.Settings, c.Pending, c.Finished = op.settings, nil, true
		}
	})
	if err != nil {
		return ClaimStatus{}, err
	}
	return newClaimStatus(op.ref(), op.settings, op.peers, members), nil
}

// retire hands the indexes of replaced members to their successors, then releases them.
func (op *operation) retire(ctx context.Context, plan Plan, replaced []*machine, names []string) error {
	unhealthy := func(m *machine) bool { return plan.Steps[m.server.Binding.Index].Unhealthy }
	err := sideBySide(replaced, func(_ int, m *machine) error {
		if unhealthy(m) {
			return m.markLeaving(ctx, store.ReleaseQuarantine)
		}
		return m.markLeaving(ctx, op.settings.OnRelease)
	})
	if err != nil {
		return err
	}
	if err := op.edit(ctx, func(c *store.Claim) error { c.Members = names; return nil }); err != nil {
		return err
	}
	return inWindow(replaced, op.settings.MaxUnavailable, func(m *machine) error {
		if unhealthy(m) {
			return op.release(ctx, m, "it was replaced for critical health")
		}
		return op.release(ctx, m, "it was excluded from the pool")
	})
}
