package host

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BeginRelease records how the server is to be freed. From then on any later operation can finish the release.
func (h *Host) BeginRelease(ctx context.Context, release store.Release) error {
	return h.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.BeginRelease(s, release, h.env.Actor()) })
}

// Release frees the server as release says. A BMC that fails gets the server quarantined, and does not fail the release.
// A refused login does, outside a rollback, since the user can fix that and try again.
func (h *Host) Release(ctx context.Context, release store.Release) error {
	if lifecycle.ReleaseOutcome(*h.server.Binding, release).Untouched {
		return h.unbind(ctx, &release, "")
	}
	if err := h.CheckWipe(ctx, release); err != nil {
		return err
	}
	if begun := h.server.Binding.Release; begun == nil || *begun != release {
		if err := h.BeginRelease(ctx, release); err != nil {
			return err
		}
	}
	defer h.trackProgress(ctx)()
	h.enter(ctx, "step", readState)
	r := &runner{Host: h}
	inDoubt, err := h.Resume(ctx)
	if inDoubt && err == nil {
		r.releaseFailure = h.named(problem.Errorf(problem.PowerTimedOut, "a power-on was sent to %s, which still reports off, so it may yet start.", h.server.Declared.Address))
	}
	if err == nil && !h.off() && !release.Rollback && lifecycle.MayHideRun(h.server) {
		err = h.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.MarkRun(s); return nil })
	}
	if err == nil {
		outcome := lifecycle.ReleaseOutcome(*h.server.Binding, release)
		outcome.Erasing = outcome.Wipe && lifecycle.Erasing(h.server)
		err = r.run(ctx, lifecycle.DueToRelease(outcome).Tasks)
	}
	if !problem.IsMachineFault(err) || problem.IsLogin(err) && !release.Rollback {
		return err
	}
	r.releaseFailure = errors.Join(r.releaseFailure, err)
	return r.free(ctx)
}
