package host

import (
	"context"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
)

func init() { steps[lifecycle.WaitTurn] = step{run: (*runner).waitTurn} }

// Pacer spaces out power-ons, or other work that must not come all at once. A nil Pacer lets all go at once.
type Pacer struct {
	interval time.Duration
	// next holds the earliest time of the next turn. Whoever has taken it has the turn.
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

// take waits for a turn. Even after an error the caller must call end, which says whether the turn was used.
func (p *Pacer) take(ctx context.Context) (end func(used bool), err error) {
	if p == nil {
		return func(bool) {}, nil
	}
	select {
	case <-ctx.Done():
		return func(bool) {}, context.Cause(ctx)
	case earliest := <-p.next:
		return func(used bool) {
			if used {
				earliest = time.Now().Add(p.interval)
			}
			p.next <- earliest
		}, bmc.Pause(ctx, time.Until(earliest))
	}
}

// waitTurn comes before the override, so that no server waits with one set. The turn ends when the power-on is sent.
func (r *runner) waitTurn(ctx context.Context) error {
	pacer := r.writer.Pacer
	if pacer == nil {
		return nil
	}
	if r.serviceBoot {
		defer r.progress.setDetail(r.progress.setDetail("waiting for its turn to power on"))
	}
	end, err := pacer.take(ctx)
	if r.endTurn = sync.OnceFunc(func() { end(true) }); err != nil {
		return err
	}
	if err := r.Poll(ctx); err != nil {
		return err
	}
	if !r.off() && (r.startsInstaller() || r.serviceBoot) {
		return r.startedRunning()
	}
	return nil
}
