package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	// longestSettle is how long a BMC may show the old state after a reset before we believe it.
	longestSettle = 30 * time.Second
	resetAttempts = 3
)

// DefaultWaits apply where no configuration says otherwise.
var DefaultWaits = store.PowerWaits{PowerTimeout: 5 * time.Minute, GracefulShutdownTimeout: 2 * time.Minute}

func (m *machine) settleTime() time.Duration { return min(longestSettle, m.waits.PowerTimeout/2) }

// watch reads until the power state passes done, and reports whether it did within the limit.
// BMCs often stumble while power changes, so silence fails the watch only if it lasts to the end.
func (m *machine) watch(ctx context.Context, limit time.Duration, done func(hardware.PowerState) bool) (bool, error) {
	err := bmc.Poll(ctx, limit, func() (bool, error) {
		err := m.read(ctx)
		if problem.IsUnreachable(err) {
			return false, nil
		}
		return err == nil && done(m.status.Power), err
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return false, m.unseen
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
func (m *machine) await(ctx context.Context, limit time.Duration, wanted string, done func(hardware.PowerState) bool) error {
	reached, err := m.watch(ctx, limit, done)
	if reached || err != nil {
		return err
	}
	return m.named(problem.Errorf(problem.PowerTimedOut, "waited %s for it to be %s, and %s still reports %s. "+
		"Look at the machine's console and power supply, or raise `power_timeout`.",
		m.waits.PowerTimeout, wanted, m.server.Declared.Address, m.status.Power))
}

// waitOutTransition returns once the machine is plainly on or off.
func (m *machine) waitOutTransition(ctx context.Context) error {
	if steady(m.status.Power) {
		return nil
	}
	return m.await(ctx, m.waits.PowerTimeout, "on or off", steady)
}

// reset has the BMC take a power action. One whose reply was lost is sent again only
// after the machine has had time to show that it was not carried out.
func (m *machine) reset(ctx context.Context, action bmc.PowerAction) (inDoubt bool, err error) {
	before := m.status.Power
	for attempt := 1; ; attempt++ {
		m.fleet.logf(ctx, "%s: sending power %s", m.server.Declared.Address, action)
		err = m.ask(func(conn BMC) error { return conn.SetPower(ctx, action) })
		if bmc.FaultOf(err) != bmc.ReplyLost {
			return inDoubt, err
		}
		inDoubt = true
		changed, watchErr := m.watch(ctx, m.settleTime(), isNot(before))
		if changed || watchErr != nil {
			return true, watchErr
		}
		if used, err := m.overrideUsed(ctx); used || err != nil {
			return true, err
		}
		if attempt == resetAttempts {
			return true, err
		}
	}
}

// overrideUsed reports whether the boot that was asked for has taken its override.
func (m *machine) overrideUsed(ctx context.Context) (used bool, err error) {
	if m.server.Annotations.Stage != store.StageResetSent {
		return false, nil
	}
	err = m.ask(func(conn BMC) error {
		pending, err := conn.BootPending(ctx)
		used = err == nil && !pending
		return err
	})
	return used, err
}

// powerOff asks the operating system first, then cuts the power.
func (m *machine) powerOff(ctx context.Context) error {
	if m.off() {
		return nil
	}
	if !m.server.Annotations.Touched {
		if err := m.note(ctx, func(s *store.Server) { s.Annotations.Touched = true }); err != nil {
			return err
		}
	}
	if done, err := m.shutDown(ctx); done || err != nil {
		return err
	}
	start := time.Now()
	_, err := m.reset(ctx, bmc.CutPower)
	if bmc.FaultOf(err) == bmc.Refused && m.waits.GracefulShutdownTimeout > 0 {
		// The shutdown may be under way, on a BMC that shows the old state until it is over.
		if off, watchErr := m.watch(ctx, m.settleTime(), is(hardware.PowerOff)); off || watchErr != nil {
			return watchErr
		}
	}
	if err != nil {
		return err
	}
	return m.await(ctx, m.waits.PowerTimeout-time.Since(start), "off", is(hardware.PowerOff))
}

func (m *machine) shutDown(ctx context.Context) (done bool, err error) {
	grace := m.waits.GracefulShutdownTimeout
	if grace == 0 {
		return false, nil
	}
	if m.status.Power == hardware.PoweringOn {
		if _, err := m.watch(ctx, grace, steady); err != nil {
			return false, err
		}
	}
	if m.status.Power == hardware.PowerOn {
		m.fleet.logf(ctx, "%s: asking for a graceful shutdown", m.server.Declared.Address)
		err := m.ask(func(conn BMC) error { return conn.SetPower(ctx, bmc.ShutDown) })
		fault := bmc.FaultOf(err)
		if fault == bmc.Unsupported || fault == bmc.Refused {
			return false, nil
		}
		if err != nil && fault != bmc.ReplyLost {
			return false, err
		}
	}
	return m.watch(ctx, grace, is(hardware.PowerOff))
}
