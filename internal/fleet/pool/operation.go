package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// rollBackMargin is what a rollback gets beyond its waits for power.
const rollBackMargin = 5 * time.Minute

// operation is one apply's exclusive work on one claim.
type operation struct {
	Manager
	lease    *lease.Lease
	ref      plan.ClaimRef
	settings store.Settings
	writer   host.Writer
	warnings *problem.Warnings
	results  *results
	// cluster is as the version checks found it.
	cluster []*store.Claim

	mu    sync.Mutex
	hosts []*host.Host
}

func (m Manager) newOperation(held *lease.Lease, settings store.Settings, warnings *problem.Warnings) *operation {
	return &operation{Manager: m, lease: held, settings: settings, warnings: warnings, results: newResults(), writer: host.Writer{
		DB: m.DB, Authorize: held.Authorize, Waits: settings.PowerWaits, Pacer: host.NewPacer(settings.PowerOnInterval), Warnings: warnings,
		Boot: m.Env.NewBootSource(lifecycle.GoalOf(settings)), Baseline: host.NewBaselineSource(settings),
	}}
}

func (op *operation) claim() *store.Claim { return op.lease.Claim }

// host returns a server for this operation to write to. It is closed when the operation ends.
func (op *operation) host(server *store.Server) *host.Host {
	h := op.Env.Host(server).For(op.writer)
	op.mu.Lock()
	defer op.mu.Unlock()
	op.hosts = append(op.hosts, h)
	return h
}

// run does the work under the lease.
func (op *operation) run(ctx context.Context, work func(context.Context) error) error {
	return op.lease.Hold(ctx, func(ctx context.Context) error {
		defer op.writer.Boot.Close()
		defer func() { _ = parallel.Each(op.hosts, func(_ int, h *host.Host) error { h.Close(ctx); return nil }) }()
		if err := op.fencePredecessor(ctx); err != nil {
			op.lease.Abandon()
			return err
		}
		return work(ctx)
	})
}

// fencePredecessor stamps every held server before any is touched. From then on a
// predecessor that was only frozen fails the check before each of its writes.
func (op *operation) fencePredecessor(ctx context.Context) error {
	if !op.lease.TookOver {
		return nil
	}
	held, err := loadMembership(ctx, op.DB, op.claim(), op.host)
	if err != nil {
		return err
	}
	return parallel.Each(held.all(), func(_ int, h *host.Host) error {
		if err := h.UpdateRecord(ctx, func(*store.Server) error { return nil }); problem.Of(err) != problem.NotHolder {
			return err
		}
		return nil
	})
}

// load returns the claim's servers, unless the store knows less of them than the workspace does.
func (op *operation) load(ctx context.Context) (membership, error) {
	held, err := loadMembership(ctx, op.DB, op.claim(), op.host)
	if err == nil {
		err = recovery.CheckHeld(op.DB, op.ref.Checkpoint, records(held.present()))
	}
	return held, err
}

// rollBackOn undoes what a failed operation began, unless another has taken it over.
func (op *operation) rollBackOn(ctx context.Context, failure error) error {
	if failure == nil || op.lease.Over() || problem.Of(failure) == problem.StoreBehind {
		return failure
	}
	if cause := context.Cause(ctx); problem.Of(cause) == problem.Fenced {
		return cause
	}
	if problem.Of(failure) == problem.Fenced {
		return op.lease.Fenced()
	}
	if err := op.rollBack(ctx); problem.Of(err) == problem.NotRolledBack {
		op.lease.Abandon()
		return errors.Join(failure, err)
	} else if err != nil {
		op.lease.Abandon()
		return errors.Join(failure, fmt.Errorf("claim %s could not be rolled back; the next apply takes it over: %w", op.claim().Name, err))
	}
	return failure
}

// rollBack frees every server that is bound and not yet a member, and keeps every member whose release had begun.
// It frees none once after_ready has begun for any: they may have workloads, and a rollback runs no hook.
func (op *operation) rollBack(ctx context.Context) error {
	waits := op.settings.PowerWaits
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*(waits.GracefulShutdownTimeout+waits.PowerTimeout)+rollBackMargin)
	defer cancel()
	// Members come from the store: a write that committed them may have landed unseen.
	claim, err := op.lease.Read(ctx)
	if err != nil {
		return err
	}
	held, err := loadMembership(ctx, op.DB, claim, op.host)
	if err != nil {
		return err
	}
	err = parallel.Each(held.present(), func(_ int, h *host.Host) error { return h.CancelRelease(ctx) })
	if !slices.ContainsFunc(held.pending, mayServe) {
		return errors.Join(op.releaseLeftovers(ctx, nil, held.pending), err)
	}
	return cmp.Or(err, notRolledBack(claim, held.pending))
}

func notRolledBack(claim *store.Claim, pending []*host.Host) error {
	giveUp := "To release them, change the configuration back and apply."
	if !claim.Finished {
		giveUp = "Terraform's state does not have the claim yet, so to release them, run `baremetalctl release " + claim.Name + "`."
	}
	return problem.Errorf(problem.NotRolledBack, "the new servers of claim %s stay held and running, since after_ready may have given them work: %s. "+
		"The next apply continues with them, and does not repeat the boot of any that came up. %s", claim.Name, phrase.Some(names(pending)), giveUp)
}
