package fleet

import (
	"context"
	"errors"
	"maps"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// converge carries out a plan, in an order that a later operation can take up at any point.
func (op *operation) converge(ctx context.Context, change Change) (ClaimStatus, error) {
	plan := PlanUpdate(change.Before, change.After, change.Held)
	held, err := op.load(ctx)
	if err != nil {
		return ClaimStatus{}, err
	}
	if err := op.checkPlan(plan, held); err != nil {
		return ClaimStatus{}, err
	}
	if err := op.preflight(ctx, change); err != nil {
		return ClaimStatus{}, err
	}
	newcomers, unmet, err := op.recruit(ctx, plan, held)
	if err != nil {
		return ClaimStatus{}, err
	}
	if err := op.shrink(ctx, held); err != nil {
		return ClaimStatus{}, err
	}
	tended := make(chan error)
	go func() { tended <- op.tend(ctx, plan, held) }()
	if err := errors.Join(newcomers.bringUp(ctx), <-tended); err != nil {
		return ClaimStatus{}, err
	}
	if err := op.rollOut(ctx, plan, held, newcomers.machines); err != nil {
		return ClaimStatus{}, errors.Join(err, unmet)
	}
	holding, err := op.admit(ctx, plan, held, newcomers.machines, unmet == nil)
	return holding, errors.Join(err, unmet)
}

// checkPlan refuses a plan that was made for other members than the claim has now.
func (op *operation) checkPlan(plan Plan, held roster) error {
	for i := range max(len(plan.Steps), len(op.claim.Members)) {
		var step Step
		if i < len(plan.Steps) {
			step = plan.Steps[i]
		}
		m := held.member(i)
		empty := step.Action == Add || step.Action == Vacant
		if m == nil && !step.Action.keeps() || m == nil && i >= op.settings.Replicas || m != nil && m.server.Name == step.Server && !empty {
			continue
		}
		return problem.Errorf(problem.NotHolder, "the members of claim %s have changed since the plan was made, so nothing was done. Run `terraform plan` again.", op.claim.Name)
	}
	return nil
}

// recruit tidies after an interrupted operation and binds a server for each index that needs one.
// If only a replacement cannot be met, that error comes back as unmet, and the rest of the plan goes on.
func (op *operation) recruit(ctx context.Context, plan Plan, held roster) (recruits *newcomers, unmet, err error) {
	wanted, err := newCriteria(op.claim.Name, op.settings)
	if err != nil {
		return nil, nil, err
	}
	b := &binder{op: op, criteria: wanted, held: map[int]*store.Server{}}
	recruits = &newcomers{binder: b, machines: map[int]*machine{}}

	sameGoal := op.claim.Operation.Goal == goalDigest(op.settings)
	var stale []*machine
	for _, m := range held.joining {
		i, a := m.server.Binding.Index, m.server.Annotations
		if sameGoal && a.Touched && !a.HandingBack && i < len(plan.Steps) && plan.Steps[i].Action.NewServer() && recruits.machines[i] == nil {
			recruits.machines[i], b.held[i] = m, m.server
		} else {
			stale = append(stale, m)
		}
	}
	if err := op.sweep(ctx, held.leaving, stale); err != nil {
		return nil, nil, err
	}

	var missing []int
	for i, step := range plan.Steps[:op.settings.Replicas] {
		if step.Action.keeps() {
			b.held[i] = held.members[i].server
		} else if step.Action.NewServer() && recruits.machines[i] == nil {
			missing = append(missing, i)
		}
	}
	gathered, err := b.gather(ctx, missing, op.settings.WaitForCapacity)
	if problem.Of(err) == problem.NoCapacity && op.settings.Replicas <= len(op.claim.Members) {
		return recruits, err, b.announce(ctx, false)
	}
	maps.Copy(recruits.machines, gathered)
	return recruits, nil, err
}

// shrink releases the members above the last index.
func (op *operation) shrink(ctx context.Context, held roster) error {
	keep := op.settings.Replicas
	if keep >= len(held.members) {
		return nil
	}
	dropped := roster{members: held.members[keep:]}.present()
	if err := sideBySide(dropped, func(_ int, m *machine) error { return m.markLeaving(ctx, op.settings.OnRelease) }); err != nil {
		return err
	}
	if err := op.edit(ctx, func(c *store.Claim) error { c.Members = c.Members[:keep]; return nil }); err != nil {
		return err
	}
	return sideBySide(dropped, func(_ int, m *machine) error { return op.release(ctx, m, "the pool was scaled down") })
}
