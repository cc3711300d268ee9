package bmc

import (
	"context"
	"errors"
	"time"
)

// ErrWaitOver is returned by Poll when its time is up.
var ErrWaitOver = errors.New("the wait is over")

const minPollInterval = 500 * time.Millisecond

// Poll calls poll until it reports done or fails, soon at first and then less often, so that
// a wait overshoots by at most a twelfth or half a second. The last poll is at the limit.
func Poll(ctx context.Context, limit time.Duration, poll func() (done bool, err error)) error {
	start := time.Now()
	for {
		polledAt := time.Since(start)
		if done, err := poll(); done || err != nil {
			return err
		}
		if time.Since(start) >= limit {
			return ErrWaitOver
		}
		next := min(polledAt+PollInterval(polledAt), limit)
		if err := Pause(ctx, next-time.Since(start)); err != nil {
			return err
		}
	}
}

// PollInterval is the time from one poll to the next, so long into a wait.
func PollInterval(waited time.Duration) time.Duration { return max(minPollInterval, waited/12) }

// Pause waits, and fails with the context's cause if that ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
