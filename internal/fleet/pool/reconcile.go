package pool

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// reconcile carries out the plan from prior to the operation's settings.
func (op *operation) reconcile(ctx context.Context, prior plan.ClaimStatus) (plan.ClaimStatus, error) {
	p := plan.Update(prior, op.settings)
	held, err := op.load(ctx)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	held.recall(prior)
	if err := op.checkPlan(p, prior, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.preflight(ctx, prior); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.checkBoots(ctx, p, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.checkWipes(ctx, released(p, held), held.leaving); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.takeOwnership(ctx); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.recordWipePolicy(ctx, held.present()); err != nil {
		return plan.ClaimStatus{}, err
	}
	// unmet is a swap for which no server is free. The rest of the plan goes on.
	pending, unmet, err := op.allocate(ctx, p, held)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.recordAddedBoot(ctx, prior, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.scaleDown(ctx, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	reconciled := make(chan error)
	go func() { reconciled <- op.reconcileMembers(ctx, p, held) }()
	if err := errors.Join(pending.bringUp(ctx), <-reconciled); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.checkSuccessors(p, pending.hosts); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.rollOut(ctx, p, held, pending.hosts); err != nil {
		return plan.ClaimStatus{}, errors.Join(err, unmet)
	}
	status, err := op.commitMembers(ctx, p, held, pending.hosts, unmet == nil)
	return status, errors.Join(err, unmet)
}

// recordAddedBoot stores a new boot setting before any server is booted with it, and after the running members have
// been adopted. Otherwise the apply after a failure would see boot as new again, and adopt the servers that this one booted.
func (op *operation) recordAddedBoot(ctx context.Context, prior plan.ClaimStatus, held membership) error {
	if !lifecycle.AddsBoot(op.claim().Settings.Boot, op.settings.Boot) {
		return nil
	}
	goal := lifecycle.GoalOf(op.settings)
	// Members that are due to leave count too: after a failure they may stay.
	err := parallel.Each(held.members, func(i int, h *host.Host) error {
		if h == nil {
			return nil
		}
		return h.ApplyStoreOnly(ctx, goal, plan.Due(prior, op.settings, i))
	})
	if err != nil {
		return err
	}
	return op.lease.Update(ctx, func(c *store.Claim) { c.Settings.Boot = op.settings.Boot })
}

// reconcileMembers does, in parallel, all that takes no running member down for a reinstall. That is left to the rollout.
func (op *operation) reconcileMembers(ctx context.Context, p plan.Plan, held membership) error {
	goal := lifecycle.GoalOf(op.settings)
	return parallel.Each(p.Changes[:op.settings.Replicas], func(i int, change plan.Change) error {
		if change.Action != plan.Keep {
			return nil
		}
		h, work := held.members[i], change.Work
		if work.Reinstall {
			if _, err := h.Resume(ctx); err != nil {
				return err
			}
			if h.Provisioning().NeedsBoot(goal.Boot) && h.Observed().Power != hardware.PowerOff {
				return nil
			}
		}
		return h.Apply(ctx, goal, work)
	})
}

// scaleDown releases the members above the last index.
func (op *operation) scaleDown(ctx context.Context, held membership) error {
	keep := op.settings.Replicas
	if keep >= len(held.members) {
		return nil
	}
	dropped := withoutLost(held.members[keep:])
	release := func(*host.Host) store.Release {
		return lifecycle.ReleaseBy(op.settings, "the pool was scaled down")
	}
	return op.removeMembers(ctx, dropped, release, op.claim().Members[:keep], len(dropped))
}
