package ipmi

import (
	"context"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// flagsLifetime is safely short of the 60 s, give or take a tenth, after which a BMC drops unused boot flags.
const flagsLifetime = 50 * time.Second

// stopTimeout keeps the boot flags from timing out, unless the user says not to. Not every BMC can.
func (d *driver) stopTimeout(ctx context.Context, c change) error {
	if d.target.Options.KeepBootTimeout {
		return nil
	}
	d.timeoutRefusal = nil
	err := d.setOption(ctx, c, clearingOption, keepOnTimeout)
	if !isRejected(err) {
		return err
	}
	if bmc.IsTemporary(err) {
		d.timeoutRefusal = err
	}
	return nil
}

func (d *driver) flagsMayHaveExpired() bool {
	return !d.armedAt.IsZero() && time.Since(d.armedAt) > flagsLifetime
}

// keepArmed sets the one-time boot again if it has been lost, or might be before the power-on arrives.
func (d *driver) keepArmed(ctx context.Context) error {
	if d.armedAt.IsZero() {
		return nil
	}
	flags, err := d.readFlags(ctx)
	if err != nil || flags == d.armed && time.Since(d.armedAt) < flagsLifetime/2 {
		return err
	}
	if status, _, err := d.readStatus(ctx); err != nil || status.Power == hardware.PowerOn {
		return err
	}
	if err = d.arm(ctx); bmc.FaultOf(err) == bmc.ReplyLost {
		// From a power change, ReplyLost would say that the machine may have started.
		return d.fail(bmc.Unreachable, "set the one-time boot again", "it did not answer", adviseNetwork)
	}
	return err
}

// checkExpiry fails, once, if the one-time boot may have timed out before the machine started.
// The caller would otherwise take a boot from disk for the boot that it asked for.
func (d *driver) checkExpiry(ctx context.Context, power hardware.PowerState) error {
	startsLate := power == hardware.PowerOff && d.powerOnSent
	startedLate := power == hardware.PowerOn && d.target.Options.KeepBootTimeout
	if !d.flagsMayHaveExpired() || !startsLate && !startedLate {
		return nil
	}
	flags, err := d.readFlags(ctx)
	if err != nil || flags == d.armed {
		return err
	}
	d.armedAt = time.Time{}
	return d.fail(bmc.Refused, "boot from the network", "the one-time boot timed out before the machine was seen to start",
		"Look at its console, as it may have booted from disk, then try again.")
}

// BootPending implements bmc.Booter. A timeout and a restart of the BMC also clear the valid bit, so the boot
// counts as used only if the timeout is still switched off and the BIOS has acknowledged the flags.
func (d *driver) BootPending(ctx context.Context) (bool, error) {
	flags, err := d.readFlags(ctx)
	if err != nil || flags.valid() || d.target.Options.KeepBootTimeout {
		return true, err
	}
	clearing, err := d.readOptional(ctx, optionRequest(clearingOption, 1))
	if clearing == nil || clearing[2]&keepOnTimeout == 0 {
		return true, err
	}
	acknowledged, err := d.readOptional(ctx, optionRequest(acknowledgeOption, 2))
	return acknowledged == nil || acknowledged[3]&unseenByBIOS != 0, err
}
