package bmc

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPoll_OvershootsByATenthOrHalfASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for ready := time.Duration(0); ready < 5*time.Minute; ready = ready*5/4 + 70*time.Millisecond {
			start, polls := time.Now(), 0
			err := Poll(t.Context(), time.Hour, func() (bool, error) {
				polls++
				return time.Since(start) >= ready, nil
			})
			if late := time.Since(start) - ready; err != nil || late > max(ready/10, 500*time.Millisecond) || polls > 65 {
				t.Errorf("ready after %s: %s late, %d looks, %v", ready, late, polls, err)
			}
		}
	})
}

func TestPoll_Ends(t *testing.T) {
	broken, interrupted := errors.New("broken"), errors.New("interrupted")
	for name, test := range map[string]struct {
		limit         time.Duration
		readErr, want error
		lastPoll      time.Duration
	}{
		"with a last look at the limit": {limit: 1200 * time.Millisecond, want: ErrWaitOver, lastPoll: 1200 * time.Millisecond},
		"after one look with no time":   {want: ErrWaitOver},
		"when a look fails":             {limit: time.Hour, readErr: broken, want: broken},
		"with the context's cause":      {limit: time.Hour, want: interrupted, lastPoll: 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeoutCause(t.Context(), 2200*time.Millisecond, interrupted)
				defer cancel()
				start, lastPoll := time.Now(), time.Duration(-1)
				err := Poll(ctx, test.limit, func() (bool, error) {
					lastPoll = time.Since(start)
					return false, test.readErr
				})
				if !errors.Is(err, test.want) || lastPoll != test.lastPoll {
					t.Errorf("got %v with a last look at %s", err, lastPoll)
				}
			})
		})
	}
}
