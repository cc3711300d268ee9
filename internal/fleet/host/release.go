package host

import (
	"context"
	"errors"
	"fmt"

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
	if err := h.checkMaintenance(h.server); err != nil {
		r.releaseFailure = fmt.Errorf("server %s was released while it was in maintenance (%q), so nothing was sent to it.", h.Name(), h.server.Declared.Maintenance) //nolint:revive,staticcheck // It is shown as a sentence.
		return r.free(ctx)
	}
	inDoubt, err := h.Resume(ctx)
	if inDoubt && err == nil {
		r.releaseFailure = h.named(problem.Errorf(problem.PowerTimedOut, "a power-on was sent to %s, which still reports off, so it may still start.", h.server.Declared.Address))
	}
	if err == nil && !release.Rollback {
		err = h.recordFoundRunning(ctx)
	}
	if err == nil {
		outcome := lifecycle.ReleaseOutcome(*h.server.Binding, release)
		outcome.Erasing, outcome.Preparing = outcome.Wipe && lifecycle.Erasing(h.server), h.Provisioning().Preparing.Outstanding()
		if !outcome.PowerOff && !h.off() && h.Provisioning().Preparing.InSetup {
			// The next holder could adopt it as a running server.
			r.releaseFailure = fmt.Errorf("server %s was left on, but an unfinished apply had started it into its firmware's set-up, where no system runs.", h.Name()) //nolint:revive,staticcheck // It is shown as a sentence.
		}
		err = r.run(ctx, lifecycle.DueToRelease(outcome).Tasks)
	}
	if !problem.IsMachineFault(err) || problem.IsLogin(err) && !release.Rollback {
		return err
	}
	r.releaseFailure = errors.Join(r.releaseFailure, err)
	return r.free(ctx)
}

func (h *Host) recordFoundRunning(ctx context.Context) error {
	if h.off() || !lifecycle.MayHideRun(h.server) {
		return nil
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.MarkRun(s); return nil })
}

// ShutDown runs a release as far as the power-off, with the goal's before_shutdown hook. Up to there it can be cancelled.
// What is wrong with the machine is left for Release.
func (h *Host) ShutDown(ctx context.Context, release store.Release, goal lifecycle.Goal, reason store.HookReason) error {
	outcome := lifecycle.ReleaseOutcome(*h.server.Binding, release)
	if outcome.Drains, outcome.Preparing = true, h.Provisioning().Preparing.Outstanding(); !outcome.PowerOff || h.checkMaintenance(h.server) != nil {
		return nil
	}
	if err := h.BeginRelease(ctx, release); err != nil {
		return err
	}
	tasks := lifecycle.DueToRelease(outcome).Through(lifecycle.PowerOff)
	_, err := h.Resume(ctx)
	switch {
	case err == nil:
		err = h.recordFoundRunning(ctx)
	case problem.IsServerFailure(err):
		// A server whose BMC is dead may still have workloads.
		outcome.Preparing = false
		tasks, err = lifecycle.DueToRelease(outcome).Through(lifecycle.BeforeShutdown), nil
	}
	if err == nil {
		err = (&runner{Host: h, goal: goal, releaseReason: reason}).run(ctx, tasks)
	}
	if problem.IsServerFailure(err) {
		return nil
	}
	return err
}
