package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.RestoreOverride] = step{run: (*runner).restoreOverride} }

// restoreOverride points the override back at the disk after a one-time boot. Doing so before the firmware has
// read it would boot the old disk, so without a ready check a standing override waits for the next start or release.
func (r *runner) restoreOverride(ctx context.Context) error {
	boot := lifecycle.UnfinishedBoot(r.server)
	confirmed := boot != nil && (boot.Confirmed || r.work.Runs(lifecycle.WaitReady) && !boot.CheckUnreliable)
	lasts := lifecycle.OverrideLasts(r.server)
	if !lasts && (r.server.DiskOverride == "" || !confirmed && !r.off()) {
		return nil
	}
	// The latest poll is from before the boot.
	if err := r.Poll(ctx); err != nil {
		if lasts {
			return err
		}
		return r.notRestored(err)
	}
	if lasts {
		return r.clearOverride(ctx)
	}
	return r.restoreDiskOverride(ctx)
}

// restoreDiskOverride sets again the standing override that a one-time boot replaced, if there was one.
func (r *runner) restoreDiskOverride(ctx context.Context) error {
	saved := r.server.DiskOverride
	if saved == "" {
		return nil
	}
	if err := r.callBMC(ctx, func(conn BMC) error { return conn.SetDiskOverride(ctx, saved) }); err != nil {
		return r.notRestored(err)
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { s.DiskOverride = ""; return nil })
}

// notRestored turns a BMC's failure into a warning: the server has booted as it should.
func (r *runner) notRestored(err error) error {
	if !problem.IsMachineFault(err) {
		return err
	}
	r.writer.Warnings.Add("A boot override was not restored", "%v\n\nThe server had an override that made it always boot from its disk, and now follows its boot order. "+
		"The provider tries to restore the override when it next powers the server on or releases it.", err)
	return nil
}

func (h *Host) warnOfLastingOverride(warnings *problem.Warnings) {
	if lifecycle.OverrideLasts(h.server) {
		warnings.Add("A boot override is still set ("+h.Name()+")", "Server %s has emulate_one_time_boot, and an apply has not finished its boot, "+
			"so every restart would start the installer. The next apply of claim %s sets it back to disk.", h.Name(), h.server.Binding.ClaimName)
	}
}
