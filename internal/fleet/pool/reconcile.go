package pool

import (
	"context"
	"errors"
	"slices"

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
	held = held.arranged(p)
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
	if err := op.finishMoves(ctx, op.claim().Moved, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.checkBaselines(ctx, p, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	leaves := func(h *host.Host) bool { return p.Changes[slices.Index(held.members, h)].Action != plan.Keep }
	if err := op.recordWipePolicy(ctx, held.present(), leaves); err != nil {
		return plan.ClaimStatus{}, err
	}
	// unmet is a swap for which no server is free. The rest of the plan goes on.
	pending, unmet, err := op.allocate(ctx, p, held)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.recordAddedBoot(ctx, p.Prior, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.scaleDown(ctx, p, held); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.bringUpAll(ctx, p, held, pending); err != nil {
		return plan.ClaimStatus{}, err
	}
	if err := op.rollOut(ctx, p, held, pending.hosts); err != nil {
		return plan.ClaimStatus{}, errors.Join(err, unmet)
	}
	status, err := op.commitMembers(ctx, p, held, pending.hosts, unmet == nil)
	return status, errors.Join(err, unmet)
}

// bringUpAll starts the added servers and the members that are down, side by side.
func (op *operation) bringUpAll(ctx context.Context, p plan.Plan, held membership, pending *pendingServers) error {
	op.lookBack(p, held)
	resumeTrials(p, held, pending)
	reconciled := make(chan error)
	go func() { reconciled <- op.reconcileMembers(ctx, p, held) }()
	added := pending.bringUp(ctx)
	if errors.Is(added, errDoomed) {
		added, op.results.doomed = nil, true
	}
	err := errors.Join(added, <-reconciled)
	if err := op.judge(ctx, withoutLost(held.with(pending.hosts, op.settings.Replicas)), err); err != nil {
		return err
	}
	if err := op.checkSuccessors(p, pending.hosts); err != nil {
		return err
	}
	return op.putInService(ctx, pending.hosts)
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

// reconcileMembers does all that takes no running member down for a reinstall or for its baseline, which is left to the rollout. All
// go in parallel, but for those that are drained.
func (op *operation) reconcileMembers(ctx context.Context, p plan.Plan, held membership) error {
	var draining []*host.Host
	index := map[*host.Host]int{}
	for i, change := range p.Changes[:op.settings.Replicas] {
		if change.Work.Runs(lifecycle.BeforeShutdown) && op.settings.Power == store.PowerOff {
			draining, index[held.members[i]] = append(draining, held.members[i]), i
		}
	}
	err := parallel.Each(p.Changes[:op.settings.Replicas], func(i int, change plan.Change) error {
		if _, drains := index[held.member(i)]; drains || change.Action != plan.Keep {
			return nil
		}
		h, work := held.members[i], change.Work
		err := op.reconcileMember(ctx, h, lifecycle.GoalAt(op.settings, i), work)
		h.EndTrials(err)
		if op.settings.Power != store.PowerOff && op.mayTolerate(ctx, h, err) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return op.takeDown(draining, held.present(), func(h *host.Host) error {
		return h.Apply(ctx, lifecycle.GoalAt(op.settings, index[h]), p.Changes[index[h]].Work)
	})
}

func (op *operation) reconcileMember(ctx context.Context, h *host.Host, goal lifecycle.Goal, work lifecycle.Work) error {
	if work.Reinstall || work.Need != lifecycle.NeedsNothing {
		if _, err := h.Resume(ctx); err != nil {
			return err
		}
		if rollsOut(h, goal, work) && h.Observed().Power != hardware.PowerOff {
			return nil
		}
	}
	return op.apply(ctx, h, goal, work)
}

// apply does a member's planned work, and takes note if that shows the configuration to work.
func (op *operation) apply(ctx context.Context, h *host.Host, goal lifecycle.Goal, work lifecycle.Work) error {
	err := h.Apply(ctx, goal, work)
	op.results.applied.Store(h, true)
	if err == nil && (work.Runs(lifecycle.Finish) || work.Need == lifecycle.NeedsRestart) {
		op.results.cameUp(h, goal)
	}
	return err
}
