package pool

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Release frees every server of a claim, as the store's settings say, and deletes it. It can be run again after any failure.
// It does no more than plan.Destroy(prior) showed.
func (m Manager) Release(ctx context.Context, prior plan.ClaimStatus, warnings *problem.Warnings) error {
	ref := prior.Ref
	held, err := m.leaseOwn(ctx, ref)
	switch {
	case errors.Is(err, problem.ErrGone):
		return nil
	case problem.Of(err) == problem.Superseded:
		warnings.Add("The claim was only removed from the state", "Claim %s belongs to another workspace now. Its servers were not touched.", ref.Name)
		return nil
	case err != nil:
		return err
	}
	settings := held.Claim.Settings
	settings.Hooks = prior.Settings.Hooks
	op := m.newOperation(held, settings, warnings)
	op.ref = ref
	return op.run(ctx, func(ctx context.Context) error {
		servers, err := op.load(ctx)
		if err != nil {
			return err
		}
		if err := op.checkRelease(prior, servers); err != nil {
			return err
		}
		return op.releaseAll(ctx, servers)
	})
}

func (op *operation) releaseAll(ctx context.Context, held membership) error {
	if err := op.checkWipes(ctx, held.present(), held.leaving); err != nil {
		return err
	}
	release, leftovers := lifecycle.ReleaseBy(op.settings, "the claim was released"), make(chan error)
	err := op.shutDown(ctx, held.present(), nil, func(*host.Host) store.Release { return release }, store.ReasonDestroy)
	if err == nil {
		err = op.drainAbandoned(ctx, held.pending, store.ReasonDestroy)
	}
	if err != nil {
		return op.rollBackOn(ctx, err)
	}
	go func() { leftovers <- op.releaseLeftovers(ctx, held.leaving, held.pending) }()
	err = parallel.Each(held.present(), func(_ int, h *host.Host) error { return h.Release(ctx, release) })
	if err := errors.Join(err, <-leftovers); err != nil {
		return op.rollBackOn(ctx, err)
	}
	return op.lease.DeleteClaim(ctx)
}

// removeMembers has commit take members out of the claim's record, and releases them, at most limit at a time.
// Each release is recorded first, so that a later operation does not take a server that is no member for one being added.
func (op *operation) removeMembers(ctx context.Context, removed []*host.Host, release func(*host.Host) store.Release, limit int, commit func() error) error {
	if err := parallel.Each(removed, func(_ int, h *host.Host) error { return h.BeginRelease(ctx, release(h)) }); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	if limit >= len(removed) {
		return op.releaseLeftovers(ctx, removed, nil)
	}
	return parallel.Limit(removed, limit, func(h *host.Host) error { return h.Release(ctx, *h.Server().Binding.Release) })
}

// releaseLeftovers frees the servers that are bound and not members: releases that have begun, and additions that have not finished.
func (op *operation) releaseLeftovers(ctx context.Context, leaving, pending []*host.Host) error {
	return errors.Join(
		parallel.Each(leaving, func(_ int, h *host.Host) error { return h.Release(ctx, *h.Server().Binding.Release) }),
		parallel.Each(pending, func(_ int, h *host.Host) error {
			return op.rollBackServer(ctx, h, unfinishedAddition)
		}),
	)
}

// rollBackServer undoes the adding of a server.
func (op *operation) rollBackServer(ctx context.Context, h *host.Host, reason string) error {
	return h.Release(ctx, op.rollbackRelease(reason))
}

const unfinishedAddition = "the apply that added it did not finish"

func (op *operation) rollbackRelease(reason string) store.Release {
	return store.Release{OnRelease: op.settings.OnRelease, Rollback: true, Reason: reason}
}
