package host

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() {
	steps[lifecycle.SetOverride] = step{run: (*runner).setOverride, undo: (*runner).clearOverride}
	steps[lifecycle.ClearOverride] = step{run: (*runner).clearOverride}
}

func (r *runner) pendingBoot(stage store.BootStage) store.PendingBoot {
	return store.PendingBoot{
		Stage: stage, Revision: r.goal.Boot.Revision, KubernetesVersion: r.goal.KubernetesVersion,
		HasReadyCheck: r.goal.ReadyCheck != nil, CheckUnreliable: r.checkUnreliable, Continuous: r.server.Declared.Options.EmulateOneTimeBoot,
		AwaitsPowerOff: r.goal.WaitsForPowerOff(), ByPowerState: r.writer.BesideClaim && r.goal.Confirms(),
		Served: r.goal.Serves(), ServesImage: r.goal.ServesImage(), ImageRead: r.offers.imageRead.Load(), Agent: r.goal.Boot.Installs(),
	}
}

// setOverride arms the one-time boot. The driver refuses unless the machine is off.
func (r *runner) setOverride(ctx context.Context) error {
	earlier := lifecycle.UnfinishedBoot(r.server)
	wasSent := lifecycle.OverrideSent(r.server)
	var standing string
	if err := r.callBMC(ctx, func(conn BMC) (err error) { standing, err = conn.DiskOverride(ctx); return err }); err != nil {
		return err
	}
	r.intend(func(s *store.Server) error {
		s.DiskOverride = cmp.Or(standing, s.DiskOverride)
		return lifecycle.PrepareBoot(s, r.pendingBoot(store.BootArming), r.env.Actor())
	})
	err := r.sendOverride(ctx)
	if err == nil {
		// Only media can have been lost before the override was taken.
		r.mayHaveRestarted = r.mayHaveRestarted && r.server.HasMedia()
		r.offers.armed = true
		return r.recordIntent(ctx)
	}
	if r.intent != nil || !refused(err) {
		return err
	}
	if !wasSent {
		earlier = new(r.pendingBoot(store.BootPrepared))
	}
	return errors.Join(err, r.restoreBoot(ctx, *earlier))
}

func (r *runner) sendOverride(ctx context.Context) error {
	override := bmc.Boot{Device: r.goal.Boot.Device}
	if override.Device == hardware.BootHTTP {
		override.Image = r.imageURL()
	}
	return r.callBMC(ctx, func(conn BMC) error { return conn.SetBoot(ctx, override) })
}

// clearOverride clears any override that would start an installer, ours or not, and restores a standing one to disk.
func (r *runner) clearOverride(ctx context.Context) error {
	if err := r.disarm(ctx); err != nil {
		return err
	}
	return r.restoreDiskOverride(ctx)
}

func (r *runner) disarm(ctx context.Context) error {
	earlier, wasSent := lifecycle.UnfinishedBoot(r.server), lifecycle.OverrideSent(r.server)
	r.intend(lifecycle.Disarm)
	err := r.callBMC(ctx, func(conn BMC) error { return conn.ClearBoot(ctx) })
	switch {
	case !wasSent && err == nil && lifecycle.OverrideLasts(r.server):
		return r.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.OverrideEnded(s); return nil })
	case !wasSent:
		return err
	case err == nil:
		return r.recordIntent(ctx)
	case r.intent == nil && (refused(err) || problem.IsMachineFault(err) && r.stillPending(ctx)):
		return errors.Join(err, r.restoreBoot(ctx, *earlier))
	}
	return err
}

// stillPending reports whether the BMC shows an override now.
func (r *runner) stillPending(ctx context.Context) (pending bool) {
	return r.WithBMC(func(conn BMC) (err error) { pending, err = conn.BootPending(ctx); return err }) == nil && pending
}

// refused reports whether a write is known to have left the override as it was.
func refused(err error) bool {
	return slices.Contains([]bmc.Fault{bmc.Refused, bmc.Unsupported, bmc.ImageRefused, bmc.LoginRefused}, bmc.FaultOf(err))
}

// restoreBoot takes back a recorded intent, so that a later start by hand is judged by what the BMC really has.
func (r *runner) restoreBoot(ctx context.Context, boot store.PendingBoot) error {
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		if lifecycle.UnfinishedBoot(s) != nil && !lifecycle.PowerOnSent(s) {
			*s.Binding.Boot = boot
		}
		return nil
	})
}
