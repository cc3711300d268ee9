package host

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
)

func init() { steps[lifecycle.WaitTurn] = step{run: (*runner).waitTurn} }

// Pacer spaces out power-ons. A nil Pacer lets all go at once.
type Pacer struct {
	interval time.Duration
	// next holds the earliest time of the next power-on. Whoever has taken it has the turn.
	next chan time.Time
}

// NewPacer returns nil for an interval of zero.
func NewPacer(interval time.Duration) *Pacer {
	if interval == 0 {
		return nil
	}
	p := &Pacer{interval: interval, next: make(chan time.Time, 1)}
	p.next <- time.Time{}
	return p
}

// waitTurn comes before the override, so that no server waits with one set. The turn ends when the power-on is sent.
func (r *runner) waitTurn(ctx context.Context) error {
	pacer := r.writer.Pacer
	if pacer == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case earliest := <-pacer.next:
		r.endTurn = sync.OnceFunc(func() { pacer.next <- time.Now().Add(pacer.interval) })
		if err := bmc.Pause(ctx, time.Until(earliest)); err != nil {
			return err
		}
	}
	if err := r.Poll(ctx); err != nil {
		return err
	}
	if !r.off() && (r.startsInstaller() || r.serviceBoot) {
		return r.startedRunning()
	}
	return nil
}
