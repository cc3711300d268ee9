package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Claim binds settings.Replicas servers under a new name and brings them up, all or nothing.
// If it fails it hands back what it took. If it is killed, the next Claim of that name resumes it.
func (f *Fleet) Claim(ctx context.Context, name string, pool bool, settings store.Settings, warnings *problem.Warnings) (ClaimStatus, error) {
	op, err := f.begin(ctx, name, pool, settings, warnings)
	if err != nil {
		return ClaimStatus{}, err
	}
	var holding ClaimStatus
	err = op.run(ctx, func(ctx context.Context) (err error) {
		holding, err = op.converge(ctx, Change{Name: name, After: settings})
		if err = op.rollBackOn(ctx, err); err == nil || op.untidy || problem.Of(err) == problem.Fenced {
			return err
		}
		return errors.Join(err, op.deleteClaim(ctx))
	})
	return holding, err
}

// Update carries out PlanUpdate(before, after, held). If it fails, it hands back the servers that
// it added, and the ClaimStatus that it returns with the error shows the progress made.
func (f *Fleet) Update(ctx context.Context, before, after store.Settings, held ClaimStatus, warnings *problem.Warnings) (ClaimStatus, error) {
	op, err := f.resume(ctx, held.Ref, after, warnings)
	if errors.Is(err, problem.ErrGone) {
		err = problem.Errorf(problem.NoSuchClaim, "claim %s has been released since the plan was made. Run `terraform plan` again.", held.Ref.Name)
	}
	if err != nil {
		return held, err
	}
	var holding ClaimStatus
	err = op.run(ctx, func(ctx context.Context) (err error) {
		holding, err = op.converge(ctx, Change{Name: held.Ref.Name, Before: before, After: after, Held: held})
		return op.rollBackOn(ctx, err)
	})
	if err == nil || holding.Members != nil {
		return holding, err
	}
	held.Ref = op.ref()
	return f.progressMade(ctx, held, before), err
}

// progressMade reads from the store alone what a failed update has done: its BMCs may be why it failed.
func (f *Fleet) progressMade(ctx context.Context, held ClaimStatus, settings store.Settings) ClaimStatus {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.opts.LeaseDuration)
	defer cancel()
	now, err := f.observe(ctx, held.Ref, settings, &problem.Warnings{}, func(*machine) error { return nil })
	if err != nil {
		return held
	}
	return now
}

func (op *operation) ref() ClaimRef {
	return ClaimRef{StoreID: op.storeID, Name: op.claim.Name, ID: op.claim.ID, Token: op.claim.Token}
}

// rollBackOn undoes a failed operation's additions, unless another has taken them over.
func (op *operation) rollBackOn(ctx context.Context, failure error) error {
	if failure == nil || op.ended {
		return failure
	}
	if cause := context.Cause(ctx); problem.Of(cause) == problem.Fenced {
		return cause
	}
	if problem.Of(failure) == problem.Fenced {
		return op.fencedOut()
	}
	if err := op.rollBack(ctx); err != nil {
		return errors.Join(failure, fmt.Errorf("claim %s could not be rolled back; the next apply takes it over: %w", op.claim.Name, err))
	}
	return failure
}
