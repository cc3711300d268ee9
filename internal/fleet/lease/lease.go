// Package lease gives one operation at a time the right to work on a claim.
//
// The lease is a field of the claim's record, renewed by a heartbeat. One whose heartbeat stands still is taken over, and
// the claim's epoch rises. Each write to a server stamps it with the writer's epoch, and each BMC write first checks
// that stamp, so an operation that was only frozen is fenced out when it wakes.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Lease is one operation's hold on one claim.
type Lease struct {
	// Claim is the record as the operation found it, with its own lease in it.
	Claim *store.Claim
	// TookOver means that an earlier operation was interrupted, and may yet wake up.
	TookOver bool

	db     *store.DB
	timers timing.Timers
	// ended means that the lease is gone from the record, or the record itself.
	ended bool
	// abandoned leaves the lease on the record, so that the next operation takes over and cleans up.
	abandoned bool
}

func newOperation() *store.Operation {
	return &store.Operation{ID: rand.Text(), StartedAt: time.Now().UTC()}
}

// Create adds a claim's record with a lease on it, or returns store.ErrExists.
func Create(ctx context.Context, db *store.DB, timers timing.Timers, claim *store.Claim) (*Lease, error) {
	claim.Epoch, claim.Operation = 1, newOperation()
	return &Lease{Claim: claim, db: db, timers: timers}, db.Claims.Create(ctx, claim)
}

// Acquire takes the lease on a claim that accept allows, and may edit. One that is in use is taken only after its
// heartbeat has been watched standing still. It returns store.ErrNotFound if there is no such claim.
func Acquire(ctx context.Context, db *store.DB, timers timing.Timers, name string, accept func(*store.Claim) error) (*Lease, error) {
	errWatching := errors.New("watching the heartbeat")
	l, own := &Lease{db: db, timers: timers}, newOperation()
	var (
		watched *store.Operation
		since   time.Time
	)
	for {
		asked := time.Now()
		claim, err := db.Claims.Change(ctx, name, func(c *store.Claim) error {
			other, workspace := c.Operation, c.Workspace
			if other != nil && other.ID == own.ID {
				return store.ErrSkipWrite
			}
			if err := accept(c); err != nil {
				return err
			}
			switch {
			case other == nil:
			case watched == nil:
				watched, since = other, time.Now()
				return errWatching
			case Moved(watched, other):
				return problem.Errorf(problem.ClaimBusy, "claim %s is in use by an apply that is still running, in workspace %s. "+
					"Wait for it to end. If that is another configuration, give this claim another `name`.", name, workspace)
			case asked.Sub(since) < timers.LeaseDuration:
				return errWatching
			}
			l.TookOver, own.Goal = other != nil, ""
			if other != nil {
				own.Goal = other.Goal
			}
			c.Epoch++
			c.Operation = own
			return nil
		})
		if !errors.Is(err, errWatching) {
			l.Claim = claim
			return l, err
		}
		if err := bmc.Pause(ctx, timers.LeasePollInterval); err != nil {
			return nil, err
		}
	}
}

// Moved reports whether an operation has shown a sign of life, started or ended between two reads of its claim.
func Moved(before, now *store.Operation) bool {
	if before == nil || now == nil {
		return before != now
	}
	return before.ID != now.ID || before.Heartbeat != now.Heartbeat
}

// Hold does the work while a heartbeat shows that it is alive, then gives up the lease. The work's context ends if it is taken over.
func (l *Lease) Hold(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// The heartbeat outlives an interruption: the rollback is live work too.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() { l.renew(beating, cancel) })
	err := work(ctx)
	stopBeating()
	heartbeat.Wait()

	if l.ended || l.abandoned || problem.Of(err) == problem.Fenced || errors.Is(err, store.ErrUnavailable) {
		return err
	}
	_, finishErr := l.Finish(ctx, func(*store.Claim) {})
	return errors.Join(err, finishErr)
}

func (l *Lease) renew(ctx context.Context, fenced context.CancelCauseFunc) {
	for bmc.Pause(ctx, l.timers.HeartbeatInterval) == nil {
		if err := l.Update(ctx, beat); problem.Of(err) == problem.Fenced {
			fenced(err)
			return
		}
	}
}

func beat(c *store.Claim) {
	c.Operation.Heartbeat++
	c.Operation.RenewedAt = time.Now().UTC()
}

// Update changes the claim's record, if this operation still has the lease.
func (l *Lease) Update(ctx context.Context, change func(*store.Claim)) error {
	_, err := l.change(ctx, func(c *store.Claim) error { change(c); return nil })
	return err
}

// Read returns the claim's record as it is now, if this operation still has the lease.
func (l *Lease) Read(ctx context.Context) (*store.Claim, error) {
	return l.change(ctx, func(*store.Claim) error { return store.ErrSkipWrite })
}

// Finish makes the last change and gives up the lease in one write, which an interruption does not stop.
func (l *Lease) Finish(ctx context.Context, change func(*store.Claim)) (*store.Claim, error) {
	claim, err := l.change(context.WithoutCancel(ctx), func(c *store.Claim) error {
		change(c)
		c.Operation = nil
		return nil
	})
	l.ended = err == nil
	return claim, err
}

// DeleteClaim ends the lease with the claim.
func (l *Lease) DeleteClaim(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	_, err := l.change(ctx, func(c *store.Claim) error {
		// No workspace's state has a claim whose creation did not finish.
		if c.Finished {
			if err := l.db.Claims.AddTombstone(ctx, c.Name, c.ID); err != nil {
				return err
			}
		}
		return store.ErrDeleteRecord
	})
	l.ended = err == nil
	return err
}

// Abandon leaves the lease on the record, so that the next plan shows that there is something to clean up.
func (l *Lease) Abandon() { l.abandoned = true }

// Over reports whether the lease has been given up or abandoned.
func (l *Lease) Over() bool { return l.ended || l.abandoned }

func (l *Lease) change(ctx context.Context, decide func(*store.Claim) error) (*store.Claim, error) {
	claim, err := l.db.Claims.Change(ctx, l.Claim.Name, func(c *store.Claim) error {
		if c.Operation == nil || c.Operation.ID != l.Claim.Operation.ID {
			return l.Fenced()
		}
		return decide(c)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, l.Fenced()
	}
	return claim, err
}
