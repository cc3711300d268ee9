package host

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// waitForAll returns the number of polls, and how late the slowest server's change was seen.
func waitForAll(t *testing.T, changes []time.Duration) (polls int64, late time.Duration) {
	var (
		budget  pollBudget
		counted atomic.Int64
		waiting sync.WaitGroup
	)
	start := time.Now()
	for _, change := range changes {
		waiting.Go(func() {
			err := budget.poll(t.Context(), time.Hour, func() (bool, error) {
				counted.Add(1)
				return time.Since(start) >= change, nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	waiting.Wait()
	return counted.Load(), time.Since(start) - slices.Max(changes)
}

func TestPollBudget_ThinsOutThePollsOfManyServersAndDelaysNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tenSeconds := []time.Duration{10 * time.Second}
		alone, lateAlone := waitForAll(t, tenSeconds)
		if polls, _ := waitForAll(t, slices.Repeat(tenSeconds, 50)); polls != 50*alone {
			t.Errorf("50 servers were polled %d times, and one %d times", polls, alone)
		}
		for _, servers := range []int{1000, 4000} {
			if polls, late := waitForAll(t, slices.Repeat(tenSeconds, servers)); polls > int64(servers)*alone/4 || late > lateAlone {
				t.Errorf("%d servers were polled %d times and seen %s late, and one %d times and %s late", servers, polls, late, alone, lateAlone)
			}
		}
		if _, late := waitForAll(t, append(slices.Repeat([]time.Duration{time.Minute}, 999), time.Second)); late > time.Minute/12 {
			t.Errorf("after one quick server, the others were seen %s late", late)
		}
	})
}

func TestPollBudget_EndsAWaitAtItsLimitOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		never := func() (bool, error) { return false, nil }
		budget := pollBudget{bookedUntil: start.Add(time.Hour)}
		if err := budget.poll(t.Context(), time.Second, never); !errors.Is(err, bmc.ErrWaitOver) || time.Since(start) != time.Second {
			t.Errorf("it waited %s (%v), want 1s", time.Since(start), err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := budget.poll(ctx, time.Hour, never); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("it returned %v", err)
		}
	})
}
