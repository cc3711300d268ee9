package host

import (
	"cmp"
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// A service boot gives a server power for work on the machine itself. It goes to the agent or to the firmware's set-up, and never to
// the disk. Neither changes anything by itself, so the record has only what a later holder must clear.

// startServiceBoot powers the server off, and on again into the device. For a CD, the agent must have been offered.
func (r *runner) startServiceBoot(ctx context.Context, device hardware.BootDevice) error {
	if err := r.powerOffAfterService(ctx); err != nil {
		return err
	}
	r.goal.Boot, r.serviceBoot = &store.Boot{Device: device}, true
	defer func(name store.StepName) { r.current = name }(r.current)
	for _, action := range []func(context.Context) error{r.waitTurn, r.disarm, r.ejectMedia, r.armServiceBoot} {
		if err := action(ctx); err != nil {
			return err
		}
	}
	r.current, r.mayHaveRestarted = lifecycle.PowerOn, r.mayHaveRestarted && device == hardware.BootCD
	if err := r.powerOn(ctx); err != nil {
		return err
	}
	// It has been seen on, so an earlier run's power-on is no longer in doubt.
	r.releaseFailure = nil
	return nil
}

// bootToSetup leaves the server off if its BMC has no such target.
func (r *runner) bootToSetup(ctx context.Context) error {
	if err := r.startServiceBoot(ctx, hardware.BootSetup); bmc.FaultOf(err) != bmc.Unsupported {
		return err
	}
	r.endTurn()
	return nil
}

// activateStaged gives staged firmware a boot of its own, since its restart would use up the agent's one-time boot.
func (r *runner) activateStaged(ctx context.Context) error {
	if !r.Provisioning().Preparing.Staged {
		return nil
	}
	if err := r.bootToSetup(ctx); err != nil {
		return err
	}
	return r.powerOffAfterService(ctx)
}

func (r *runner) armServiceBoot(ctx context.Context) error {
	var standing string
	if err := r.callBMC(ctx, func(conn BMC) (err error) { standing, err = conn.DiskOverride(ctx); return err }); err != nil {
		return err
	}
	fromCD := r.goal.Boot.Device == hardware.BootCD
	r.intend(func(s *store.Server) error {
		s.DiskOverride, s.BootLeft, s.MediaInserted = cmp.Or(standing, s.DiskOverride), true, fromCD
		return nil
	})
	if fromCD {
		if err := r.sendImage(ctx); err != nil {
			return err
		}
	}
	r.mayHaveRestarted = false
	if err := r.sendOverride(ctx); err != nil {
		return err
	}
	return r.recordIntent(ctx)
}

// endServiceBoot leaves the server off, with no override and no image. Power is not cut while the BMC is erasing a drive.
func (r *runner) endServiceBoot(ctx context.Context) error {
	if err := r.confirmServicePowerOn(ctx); err != nil {
		return err
	}
	if !r.mayBeErasing {
		if err := r.powerOffAfterService(ctx); err != nil {
			return err
		}
	}
	if err := r.clearOverride(ctx); err != nil {
		return err
	}
	if err := r.ejectMedia(ctx); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { s.BootLeft = false; return nil })
}

// confirmServicePowerOn records a power-on that was interrupted before it was seen. Until then the override cannot be cleared.
func (r *runner) confirmServicePowerOn(ctx context.Context) error {
	if !r.serviceBoot || !lifecycle.PowerOnSent(r.server) {
		return nil
	}
	if err := r.Poll(ctx); err != nil || r.off() {
		return err
	}
	return r.UpdateRecord(ctx, r.started)
}

// powerOffAfterService asks nicely only where an operating system may be running. Any boot activates staged firmware, a wipe's too.
func (r *runner) powerOffAfterService(ctx context.Context) error {
	if !r.off() && r.Provisioning().Preparing.Staged {
		if err := r.awaitFirmware(ctx); err != nil {
			return err
		}
	}
	if r.serviceBoot && (r.agent == nil || !r.agent.heard().heardAt.IsZero()) || r.server.Binding.Cleaning {
		return r.cutPower(ctx)
	}
	return r.powerOffNow(ctx)
}
