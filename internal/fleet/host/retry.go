package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

// retryState is what a Host keeps for waiting out a BMC that restarts or is busy.
type retryState struct {
	retriesOff bool
	// addressUntested means that nothing has ever answered at the address, so silence is more likely a typing error.
	addressUntested bool
	// mayHaveRestarted means that the BMC may have lost its override and its image.
	mayHaveRestarted bool
	// resetLost means that a power action got no reply.
	resetLost bool
}

// withoutRetries makes every call a single try, until the function that it returns is called.
func (h *Host) withoutRetries() (restore func()) {
	was := h.retriesOff
	h.retriesOff = true
	return func() { h.retriesOff = was }
}

// mayPass reports whether waiting could cure the failure of a read, or of a write that is safe to repeat.
func (h *Host) mayPass(err error) bool {
	return bmc.IsTemporary(err) || !h.addressUntested && (problem.IsUnreachable(err) || bmc.FaultOf(err) == bmc.ReplyLost)
}

// retryLimit leaves half of an operation's remaining time for what follows a failure, such as a quarantine.
func (h *Host) retryLimit(ctx context.Context) time.Duration {
	if _, waited := h.env.outlasted.Load(h.server.Declared.Address); waited || h.retriesOff {
		return 0
	}
	if deadline, ok := ctx.Deadline(); ok {
		return min(h.writer.Waits.PowerTimeout, time.Until(deadline)/2)
	}
	return h.writer.Waits.PowerTimeout
}

// retry repeats a call while again accepts its error, for up to the writer's power timeout.
func (h *Host) retry(ctx context.Context, again func(error) bool, call func() error) error {
	address, limit := h.server.Declared.Address, h.retryLimit(ctx)
	var last error
	retrying, detail := false, ""
	err := bmc.Poll(ctx, limit, func() (bool, error) {
		if last = call(); last == nil {
			h.env.outlasted.Delete(address)
		}
		if last == nil || limit <= 0 || !again(last) {
			return true, last
		}
		h.mayHaveRestarted = h.mayHaveRestarted || bmc.FaultOf(last) != bmc.Refused
		h.env.Logf(ctx, "%s: trying again: %v", h.Name(), last)
		if !retrying {
			retrying, detail = true, h.progress.setDetail("waiting for the BMC, which is busy or not answering")
		}
		return false, nil
	})
	if retrying {
		h.progress.setDetail(detail)
	}
	if !errors.Is(err, bmc.ErrWaitOver) {
		return err
	}
	h.env.outlasted.Store(address, true)
	return fmt.Errorf("%w It was tried for %s. Raise `power_timeout` if this BMC needs longer.", last, limit.Round(time.Millisecond)) //nolint:revive,staticcheck // It ends a text of sentences.
}

// callBMC is WithBMC with retries, for a read or for a write that is safe to repeat.
func (h *Host) callBMC(ctx context.Context, call func(BMC) error) error {
	var lost error
	err := h.retry(ctx, h.mayPass, func() error {
		err := h.WithBMC(call)
		if bmc.FaultOf(err) == bmc.ReplyLost {
			lost = err
		}
		return err
	})
	if err != nil && lost != nil && bmc.FaultOf(err) != bmc.ReplyLost && ctx.Err() == nil {
		// A later refusal does not show that the earlier try did nothing.
		return errors.Join(lost, err)
	}
	return err
}
