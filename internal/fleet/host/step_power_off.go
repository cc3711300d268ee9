package host

import (
	"context"
	"time"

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
	start, waits := time.Now(), h.writer.Waits
	_, err := h.reset(ctx, bmc.CutPower)
	if bmc.FaultOf(err) == bmc.Refused && waits.GracefulShutdownTimeout > 0 {
		// The shutdown may be under way, on a BMC that shows the old state until it is over.
		if off, watchErr := h.watch(ctx, h.settleTime(), is(hardware.PowerOff)); off || watchErr != nil {
			return watchErr
		}
	}
	if err != nil {
		return err
	}
	return h.await(ctx, waits.PowerTimeout-time.Since(start), "off", is(hardware.PowerOff))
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
		h.env.Logf(ctx, "%s: asking for a graceful shutdown", h.Name())
		err := h.WithBMC(func(conn BMC) error { return conn.SetPower(ctx, bmc.ShutDown) })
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
