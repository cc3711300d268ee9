package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// operation is one apply's exclusive work on one claim.
type operation struct {
	fleet    *Fleet
	db       *store.DB
	storeID  string
	settings store.Settings
	warnings *problem.Warnings
	pacer    *pacer

	// claim is the record as the operation found it, with its own lease in it.
	claim *store.Claim
	// peers is its cluster, as the checks found it.
	peers cluster
	// interrupted is the operation that was taken over, if any.
	interrupted *store.Operation
	// untidy keeps the lease on the record at the end, so that the next operation takes over and tidies.
	untidy bool
	// ended means that the lease is gone from the record, or the record itself.
	ended bool

	mu       sync.Mutex
	machines []*machine
}

// run does the work while a heartbeat shows that it is alive, then gives up the lease.
func (op *operation) run(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// The heartbeat outlives an interruption: the rollback is live work too.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	var heart sync.WaitGroup
	heart.Go(func() { op.beat(beating, cancel) })

	err := op.fenceOutPredecessor(ctx)
	if err == nil {
		err = work(ctx)
	}
	_ = sideBySide(op.machines, func(_ int, m *machine) error { m.close(ctx); return nil })
	stopBeating()
	heart.Wait()

	if op.ended || op.untidy || problem.Of(err) == problem.Fenced || errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return errors.Join(err, op.finish(ctx, func(*store.Claim) {}))
}

func (op *operation) beat(ctx context.Context, fenced context.CancelCauseFunc) {
	for bmc.Pause(ctx, op.fleet.opts.LeaseDuration/5) == nil {
		err := op.edit(ctx, func(c *store.Claim) error { c.Operation.Heartbeat++; return nil })
		if problem.Of(err) == problem.Fenced {
			fenced(err)
			return
		}
	}
}

// fenceOutPredecessor stamps every held server before any is touched. From then on a
// predecessor that was only frozen fails the check before each of its writes.
func (op *operation) fenceOutPredecessor(ctx context.Context) error {
	if op.interrupted == nil {
		return nil
	}
	held, err := op.load(ctx)
	if err == nil {
		err = sideBySide(held.all(), func(_ int, m *machine) error {
			err := m.note(ctx, func(*store.Server) {})
			if problem.Of(err) == problem.NotHolder {
				return nil
			}
			return err
		})
	}
	op.untidy = err != nil
	return err
}

// edit changes the claim's record, if this operation still has the lease.
func (op *operation) edit(ctx context.Context, decide func(*store.Claim) error) error {
	_, err := op.db.Claims.Change(ctx, op.claim.Name, func(c *store.Claim) error {
		if c.Operation == nil || c.Operation.ID != op.claim.Operation.ID {
			return op.fencedOut()
		}
		return decide(c)
	})
	if errors.Is(err, store.ErrNotFound) {
		return op.fencedOut()
	}
	return err
}

// finish makes the last change and gives up the lease in one write, which an interruption does not stop.
func (op *operation) finish(ctx context.Context, change func(*store.Claim)) error {
	err := op.edit(context.WithoutCancel(ctx), func(c *store.Claim) error {
		change(c)
		c.Operation = nil
		return nil
	})
	op.ended = err == nil
	return err
}

func (op *operation) deleteClaim(ctx context.Context) error {
	err := op.edit(context.WithoutCancel(ctx), func(*store.Claim) error { return store.ErrDeleteRecord })
	op.ended = err == nil
	return err
}

func (op *operation) fencedOut() error {
	return problem.Errorf(problem.Fenced, "another apply took over claim %s while this one made no progress. "+
		"This one has stopped and rolled nothing back. Run `terraform plan` to see where things stand.", op.claim.Name)
}

// holds is the check before every write to a server's record or BMC. It stamps the binding,
// so that a record which this operation has written is closed to older ones.
func (op *operation) holds(_ context.Context, server *store.Server) error {
	if server.Binding == nil || server.Binding.ClaimID != op.claim.ID {
		return problem.Errorf(problem.NotHolder, "claim %s no longer holds it, so it was left alone. Run `terraform plan` to see where things stand.", op.claim.Name)
	}
	if server.Binding.Epoch > op.claim.Epoch {
		return op.fencedOut()
	}
	server.Binding.Epoch = op.claim.Epoch
	return nil
}

func (op *operation) machine(server *store.Server) *machine {
	m := &machine{
		fleet: op.fleet, db: op.db, server: server, may: op.holds,
		waits: op.settings.PowerWaits, pacer: op.pacer, checksReady: op.settings.ReadyCheck != nil, warnings: op.warnings,
	}
	op.mu.Lock()
	defer op.mu.Unlock()
	op.machines = append(op.machines, m)
	return m
}

func (op *operation) load(ctx context.Context) (roster, error) {
	return loadRoster(ctx, op.db, op.claim, op.machine)
}

// rollBack hands back every server that is bound and not a member, under a context of its own.
func (op *operation) rollBack(ctx context.Context) error {
	waits := op.settings.PowerWaits
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*(waits.GracefulShutdownTimeout+waits.PowerTimeout)+5*time.Minute)
	defer cancel()
	// Members come from the store: a write that admitted them may have landed unseen.
	var claim *store.Claim
	err := op.edit(ctx, func(c *store.Claim) error { claim = c; return store.ErrSkipWrite })
	if err != nil {
		op.untidy = true
		return err
	}
	held, err := loadRoster(ctx, op.db, claim, op.machine)
	if err == nil {
		err = op.sweep(ctx, nil, held.joining)
	}
	op.untidy = err != nil
	return err
}
