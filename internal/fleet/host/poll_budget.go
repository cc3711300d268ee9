package host

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	// Early polls of all servers together come one every earlyPollSpacing, in bursts of at most earlyPollBurst.
	earlyPollSpacing = 5 * time.Millisecond
	earlyPollBurst   = 100
	// maxPollDelay is below the time for which a connection to a BMC is kept open.
	maxPollDelay = 8 * time.Second
)

// pollBudget thins out the polls of a large group of servers that all wait for the same power change. A poll is early if no server has
// finished that change so soon. Early polls rarely find anything, and they hold up the writes to the servers that start last, so they take turns.
type pollBudget struct {
	mu sync.Mutex
	// quickest is the shortest wait that has succeeded, if finished is set. A shorter one closes shortened.
	quickest  time.Duration
	finished  bool
	shortened chan struct{}
	// bookedUntil is the end of the turns that have been given out.
	bookedUntil time.Time
}

// poll is bmc.Poll within the budget. A server that has skipped polls makes up for them when they stop being early.
func (b *pollBudget) poll(ctx context.Context, limit time.Duration, poll func() (done bool, err error)) error {
	start := time.Now()
	var skipped time.Duration
	for {
		asked := time.Now()
		if err := b.await(ctx, start, start.Add(limit)); err != nil {
			return err
		}
		skipped += time.Since(asked)
		waited := time.Since(start)
		switch done, err := poll(); {
		case err != nil:
			return err
		case done:
			b.finish(waited)
			return nil
		case time.Since(start) >= limit:
			return bmc.ErrWaitOver
		}
		if err := bmc.Pause(ctx, min(waited+bmc.PollInterval(waited-skipped), limit)-time.Since(start)); err != nil {
			return err
		}
	}
}

// await returns when a server whose wait began at start should be polled: at its turn, once the poll is no longer early, or at latest.
func (b *pollBudget) await(ctx context.Context, start, latest time.Time) error {
	turn := b.book(start, latest)
	for {
		due, shortened := b.due(start, turn)
		if !time.Now().Before(due) {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Until(due)):
		case <-shortened:
		}
	}
}

func (b *pollBudget) book(start, latest time.Time) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if unused := now.Add(-earlyPollBurst * earlyPollSpacing); b.bookedUntil.Before(unused) {
		b.bookedUntil = unused
	}
	if latest = b.endOfEarly(start, earlier(latest, now.Add(maxPollDelay))); latest.Before(b.bookedUntil) || !now.Before(latest) {
		return latest
	}
	b.bookedUntil = b.bookedUntil.Add(earlyPollSpacing)
	return b.bookedUntil
}

func (b *pollBudget) due(start, turn time.Time) (time.Time, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shortened == nil {
		b.shortened = make(chan struct{})
	}
	return b.endOfEarly(start, turn), b.shortened
}

func (b *pollBudget) endOfEarly(start, latest time.Time) time.Time {
	if !b.finished {
		return latest
	}
	return earlier(start.Add(b.quickest), latest)
}

// finish takes note of how long a server had waited at the poll that found the change done.
func (b *pollBudget) finish(waited time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.finished && waited >= b.quickest {
		return
	}
	b.quickest, b.finished = waited, true
	if b.shortened != nil {
		close(b.shortened)
		b.shortened = nil
	}
}
