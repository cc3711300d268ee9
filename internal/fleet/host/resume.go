package host

import (
	"context"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxClockSkew is generous, since another machine may have recorded the time of a power-on.
const maxClockSkew = time.Hour

// Resume polls the BMC, and records what became of a power-on or an override that an earlier attempt did not see through.
// It reports whether that power-on might still be on its way.
func (h *Host) Resume(ctx context.Context) (inDoubt bool, err error) {
	if err := h.Poll(ctx); err != nil {
		return false, err
	}
	if lifecycle.InstallUnfinished(h.server) {
		return false, h.recordFailed(ctx, installUnfinished)
	}
	if h.off() && lifecycle.StartSeen(h.server, h.seenBooting) {
		return false, h.recordStarted(ctx)
	}
	if lifecycle.PowerOnSent(h.server) {
		return h.resumePowerOn(ctx)
	}
	if !h.off() && lifecycle.OverrideMayExpire(h.server) {
		return false, h.recordUnprovenStart(ctx)
	}
	if !lifecycle.OverrideUsed(h.server, h.Observed()) {
		return false, nil
	}
	h.writer.Warnings.Add("A server was started while its one-time boot was set", "Server %s was powered on after an earlier apply had set its boot override, "+
		"so it counts as booted with revision %q. If its console shows otherwise, change boot.revision to reinstall it.", h.Name(), h.server.Binding.Boot.Revision)
	return false, h.recordStarted(ctx)
}

// Recall gives the host what Terraform's state has of it. A refresh writes nothing, so only the state
// knows of a start that a refresh saw, once the server is off again.
func (h *Host) Recall(checkpoint store.Checkpoint, progress lifecycle.Progress) {
	if progress != lifecycle.ProgressBooting {
		return
	}
	if i := slices.IndexFunc(checkpoint.Held, func(held store.HeldServer) bool { return held.Name == h.server.Name }); i >= 0 {
		h.seenBooting = &checkpoint.Held[i].Binding
	}
}

func (h *Host) resumePowerOn(ctx context.Context) (inDoubt bool, err error) {
	since := h.server.Step.Since
	inDoubt = since.IsZero() || time.Since(since) < h.writer.Waits.PowerTimeout+maxClockSkew
	if h.off() && inDoubt {
		if _, err := h.watch(ctx, h.settleTime(), isNot(hardware.PowerOff)); err != nil {
			return true, err
		}
	}
	if lifecycle.StartedWithoutImage(h.server, h.Observed()) {
		return false, h.recordFailed(ctx, imageNotRead)
	}
	if !h.off() && lifecycle.OverrideMayExpire(h.server) {
		return false, h.recordUnprovenStart(ctx)
	}
	if !h.off() {
		return false, h.recordStarted(ctx)
	}
	if err := h.readOverride(ctx); err != nil {
		return true, err
	}
	if lifecycle.OverrideUsed(h.server, h.Observed()) {
		return inDoubt, h.recordStarted(ctx)
	}
	return inDoubt, h.recordNotStarted(ctx)
}

func (h *Host) recordStarted(ctx context.Context) error {
	return h.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.Started(s, h.env.Actor()) })
}

func (h *Host) recordFailed(ctx context.Context, why string) error {
	return h.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.FailBoot(s, h.env.Actor(), why) })
}

// recordUnprovenStart ends the power-on, and leaves the boot still to be done.
func (h *Host) recordUnprovenStart(ctx context.Context) error {
	h.writer.Warnings.Add("A server's one-time boot may have timed out", "Server %s was started after an earlier apply had set its boot override. "+
		"With keep_boot_timeout the override lasts only a minute, so the server does not count as booted with revision %q.", h.Name(), h.server.Binding.Boot.Revision)
	if !lifecycle.PowerOnSent(h.server) {
		return nil
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { s.Step = nil; return nil })
}

func (h *Host) recordNotStarted(ctx context.Context) error {
	return h.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.NotStarted(s); return nil })
}
