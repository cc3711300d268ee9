package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func init() { steps[lifecycle.PowerOff] = step{run: (*runner).powerOff} }

// powerOff asks the operating system first, then cuts the power.
func (h *Host) powerOff(ctx context.Context) error {
	if h.off() {
		return nil
	}
	if done, err := h.shutDown(ctx); done || err != nil {
		return err
	}
	waits := h.writer.Waits
	err := h.reset(ctx, bmc.CutPower, h.plainTry(ctx, bmc.CutPower))
	if bmc.FaultOf(err) == bmc.Refused && waits.GracefulShutdownTimeout > 0 {
		// The shutdown may be under way, on a BMC that shows the old state until it is over.
		if off, watchErr := h.watch(ctx, h.settleTime(), is(hardware.PowerOff)); off || watchErr != nil {
			return watchErr
		}
	}
	if err != nil {
		return err
	}
	return h.await(ctx, waits.PowerTimeout, "off", is(hardware.PowerOff))
}

func (h *Host) shutDown(ctx context.Context) (done bool, err error) {
	grace := h.writer.Waits.GracefulShutdownTimeout
	if grace == 0 {
		return false, nil
	}
	if h.status.Power == hardware.PoweringOn {
		if _, err := h.watch(ctx, grace, steady); err != nil {
			return false, err
		}
	}
	if h.status.Power == hardware.PowerOn {
		err := h.sendPower(ctx, bmc.ShutDown, h.plainTry(ctx, bmc.ShutDown))
		fault := bmc.FaultOf(err)
		if fault == bmc.Unsupported || fault == bmc.Refused {
			return false, nil
		}
		if err != nil && fault != bmc.ReplyLost {
			return false, err
		}
	}
	return h.watch(ctx, grace, is(hardware.PowerOff))
}
