package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() {
	steps[lifecycle.InsertMedia] = step{run: (*runner).insertMedia, undo: (*runner).cancelBoot}
	steps[lifecycle.EjectMedia] = step{run: (*runner).ejectMedia}
}

// insertMedia makes the drive hold what the boot needs: its image, or none, as a boot order may have the drive first.
func (r *runner) insertMedia(ctx context.Context) error {
	boot := r.goal.Boot
	if boot.Device != hardware.BootCD && !r.goal.InsertsSeed() && !r.server.HasMedia() {
		return nil
	}
	// With an earlier attempt's override still set, nobody could tell which image a start by hand had booted.
	if lifecycle.OverrideSent(r.server) {
		if err := r.clearOverride(ctx); err != nil {
			return err
		}
	}
	if boot.Device != hardware.BootCD {
		return r.ejectMedia(ctx)
	}
	if err := r.ejectSeed(ctx); err != nil {
		return err
	}
	r.intend(func(s *store.Server) error {
		s.MediaInserted = true
		return lifecycle.PrepareBoot(s, r.pendingBoot(store.BootPrepared), r.env.Actor())
	})
	if err := r.sendImage(ctx); err != nil {
		return err
	}
	r.mayHaveRestarted = false
	return r.recordIntent(ctx)
}

func (r *runner) sendImage(ctx context.Context) error {
	return explainRefusal(r.offers.image, r.callBMC(ctx, func(conn BMC) error { return conn.InsertMedia(ctx, r.imageURL()) }))
}

// cancelBoot is the last of a boot's steps to be undone.
func (r *runner) cancelBoot(ctx context.Context) error {
	if err := r.ejectMedia(ctx); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.CancelBoot(s, r.env.Actor()) })
}

// ejectMedia empties both slots, but only where the provider may have put something.
func (r *runner) ejectMedia(ctx context.Context) error {
	if err := r.ejectSeed(ctx); err != nil {
		return err
	}
	if r.server.MediaInserted {
		if err := r.callBMC(ctx, func(conn BMC) error { return conn.EjectMedia(ctx) }); err != nil {
			return err
		}
		if err := r.UpdateRecord(ctx, func(s *store.Server) error { s.MediaInserted = false; return nil }); err != nil {
			return err
		}
	}
	if r.installerDone {
		r.offers.closeMedia()
	}
	return nil
}
