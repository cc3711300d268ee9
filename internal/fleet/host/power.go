package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	// maxSettleTime is how long a BMC may show the old state after a reset before we believe it.
	maxSettleTime    = 30 * time.Second
	minResetAttempts = 3
)

// DefaultWaits apply where no configuration says otherwise.
var DefaultWaits = store.PowerWaits{PowerTimeout: 5 * time.Minute, GracefulShutdownTimeout: 2 * time.Minute}

func (h *Host) settleTime() time.Duration { return min(maxSettleTime, h.writer.Waits.PowerTimeout/2) }

// watch polls until the power state passes done, and reports whether it did within the limit.
// BMCs often stop answering while power changes, so that fails the watch only if it lasts to the end.
func (h *Host) watch(ctx context.Context, limit time.Duration, done func(hardware.PowerState) bool) (bool, error) {
	budget := &h.env.powerOffPolls
	if h.off() {
		budget = &h.env.powerOnPolls
	}
	err := budget.poll(ctx, limit, func() (bool, error) {
		err := h.Poll(ctx)
		if problem.IsUnreachable(err) {
			return false, nil
		}
		return err == nil && done(h.status.Power), err
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return false, h.pollErr
	}
	return err == nil, err
}

func is(target hardware.PowerState) func(hardware.PowerState) bool {
	return func(state hardware.PowerState) bool { return state == target }
}

func isNot(old hardware.PowerState) func(hardware.PowerState) bool {
	return func(state hardware.PowerState) bool { return state != old }
}

func steady(state hardware.PowerState) bool {
	return state == hardware.PowerOn || state == hardware.PowerOff
}

// await fails unless the power state passes done within the limit.
func (h *Host) await(ctx context.Context, limit time.Duration, wanted string, done func(hardware.PowerState) bool) error {
	reached, err := h.watch(ctx, limit, done)
	if reached || err != nil {
		return err
	}
	return h.named(problem.Errorf(problem.PowerTimedOut, "waited %s for it to be %s, and %s still reports %s. "+
		"Look at the machine's console and power supply, or raise `power_timeout`.",
		h.writer.Waits.PowerTimeout, wanted, h.server.Declared.Address, cmp.Or(h.status.Halted, string(h.status.Power))))
}

// awaitRunning does not count a machine that has power and has halted.
func (h *Host) awaitRunning(ctx context.Context, limit time.Duration) error {
	return h.await(ctx, limit, "on", func(hardware.PowerState) bool { return h.Observed().Running() })
}

// awaitSteady returns once the machine is plainly on or off.
func (h *Host) awaitSteady(ctx context.Context) error {
	if steady(h.status.Power) {
		return nil
	}
	return h.await(ctx, h.writer.Waits.PowerTimeout, "on or off", steady)
}

// powerTry is one try of a power action. delayed says that an earlier one has failed.
type powerTry func(delayed bool) error

func (h *Host) plainTry(ctx context.Context, action bmc.PowerAction) powerTry {
	return func(bool) error {
		h.env.Logf(ctx, "%s: sending power %s", h.Name(), action)
		return h.WithBMC(func(conn BMC) error { return conn.SetPower(ctx, action) })
	}
}

// sendPower repeats a power action while the BMC plainly does not carry it out, and it is still needed.
func (h *Host) sendPower(ctx context.Context, action bmc.PowerAction, try powerTry) error {
	began, delayed := time.Now(), false
	notCarriedOut := func(err error) bool {
		// A shutdown that is refused for all of its own timeout gives way to a power cut.
		inTime := action != bmc.ShutDown || time.Since(began) < h.writer.Waits.GracefulShutdownTimeout
		return bmc.FaultOf(err) == bmc.Unreachable || bmc.IsTemporary(err) && inTime
	}
	return h.retry(ctx, notCarriedOut, func() error {
		defer func() { delayed = true }()
		if delayed {
			if err := h.Poll(ctx); err != nil || h.off() != (action == bmc.TurnOn) {
				return err
			}
		}
		return try(delayed)
	})
}

// reset has the BMC take a power action. One whose reply was lost is sent again only
// after the machine has had time to show that it was not carried out.
func (h *Host) reset(ctx context.Context, action bmc.PowerAction, try powerTry) error {
	before, giveUpAt := h.status.Power, time.Now().Add(h.retryLimit(ctx))
	for attempt := 1; ; attempt++ {
		lost := h.sendPower(ctx, action, try)
		if bmc.FaultOf(lost) != bmc.ReplyLost {
			return lost
		}
		h.resetLost = true
		if changed, err := h.watch(ctx, h.settleTime(), isNot(before)); changed || err != nil {
			return err
		}
		if err := h.readOverride(ctx); err != nil || lifecycle.OverrideUsed(h.server, h.Observed()) {
			return err
		}
		h.mayHaveRestarted = h.mayHaveRestarted || h.overrideGone
		if attempt >= minResetAttempts && time.Now().After(giveUpAt) {
			return lost
		}
	}
}
