package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.Wipe] = step{run: (*runner).wipe} }

// maxEventText keeps a record small, however many disks a server has.
const maxEventText = 8 << 10

// wipePlan is how a server is to be wiped. The drives are read before the power-off, since some BMCs list them only while the machine is on.
type wipePlan struct {
	storage hardware.Storage
	method  store.WipeMethod
	// impossible says why there is no method.
	impossible *scheduler.Reason
}

// CheckWipe fails if a release could not wipe the server for a reason that the user can fix: a missing ISO, or a port that is in use.
// It writes nothing. What is wrong with the machine is left for the release, which quarantines it.
func (h *Host) CheckWipe(ctx context.Context, release store.Release) error {
	if !lifecycle.ReleaseOutcome(*h.server.Binding, release).Wipe || h.server.Binding.Wiped != "" || h.wipePlan != nil || h.checkMaintenance(h.server) != nil {
		return nil
	}
	defer h.withoutRetries()()
	if err := h.planWipe(ctx, release.Wipe); err != nil {
		if problem.IsMachineFault(err) {
			return nil
		}
		return err
	}
	return h.checkAgent(ctx)
}

// CheckWipeRequest fails unless a server that nobody holds can be given this wipe, and would then need no other.
func (h *Host) CheckWipeRequest(ctx context.Context, wipe store.Wipe) error {
	if err := h.checkMaintenance(h.server); err != nil {
		return h.named(err)
	}
	if err := h.planWipe(ctx, wipe); err != nil {
		return err
	}
	switch plan := h.wipePlan; {
	case plan.impossible != nil:
		return h.named(problem.Errorf(problem.WipeFailed, "it %s, so it was left as it is. %s", plan.impossible.One, plan.impossible.Advice()))
	case plan.method == store.WipeByAgent && !wipe.Mode.Covers(h.server.NeedsWipe):
		return h.named(problem.Errorf(problem.WipeFailed, "it needs a full wipe, so the quick wipe was not started. Use the mode \"full\", which is the default."))
	}
	return h.checkAgent(ctx)
}

// AbandonWipe frees the server of a wipe on request that was cut short. It contacts no BMC.
func (h *Host) AbandonWipe(ctx context.Context, why error) error {
	if b := h.server.Binding; b.Cleaning || h.server.BootLeft && b.Written {
		return h.unbind(ctx, nil, fmt.Sprintf("its wipe did not finish: %v", why))
	}
	return h.unbind(ctx, &store.Release{OnRelease: store.ReleaseKeepRunning, Rollback: true, Reason: "its wipe did not begin"}, "")
}

func (h *Host) checkAgent(ctx context.Context) error {
	if h.wipePlan.method != store.WipeByAgent {
		return nil
	}
	r := &runner{Host: h}
	defer r.offers.close()
	if err := r.offerAgent(ctx); err != nil {
		return h.named(problem.Errorf(kindOr(err, problem.CannotServe), "it must be wiped by the agent, but %s. It was left as it is.", unpunctuated(err)))
	}
	return nil
}

func (h *Host) planWipe(ctx context.Context, wipe store.Wipe) error {
	if h.wipePlan != nil {
		return nil
	}
	storage, err := h.readStorage(ctx)
	if err != nil {
		return err
	}
	now := *h.server
	if len(storage.Drives) > 0 || now.Facts.SecureErase == hardware.SecureEraseUnknown {
		now.Facts.SecureErase = storage.SecureErase()
	}
	h.wipePlan = &wipePlan{storage: storage}
	h.wipePlan.method, h.wipePlan.impossible = scheduler.WipeMethod(&now, wipe.Method)
	return nil
}

// ReadSecureErase completes a record that does not say whether the BMC can erase the drives.
func (h *Host) ReadSecureErase(ctx context.Context) error {
	if h.server.Facts.SecureErase != hardware.SecureEraseUnknown {
		return nil
	}
	storage, err := h.readStorage(ctx)
	if err != nil {
		return err
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { s.Facts.SecureErase = storage.SecureErase(); return nil })
}

// wipe leaves the server off. A wipe that is not confirmed does not fail the release, which then ends in a quarantine.
func (r *runner) wipe(ctx context.Context) error {
	err := r.wipeDisks(ctx)
	r.offers.close()
	if ctx.Err() != nil {
		r.stopWipe(ctx)
		return context.Cause(ctx)
	}
	switch problem.Of(err) { //nolint:exhaustive // The others are the store's, a login's or the BMC's.
	case problem.WipeFailed, problem.AgentSilent, problem.NoAgentImage, problem.CannotServe, problem.FileNotRead:
		r.releaseFailure, err = fmt.Errorf("its wipe was not confirmed: %w", err), nil
	}
	if err != nil {
		if problem.IsMachineFault(err) && !problem.IsUnreachable(err) && !problem.IsLogin(err) {
			r.stopWipe(ctx)
		}
		return err
	}
	return r.endServiceBoot(ctx)
}

func (r *runner) wipeDisks(ctx context.Context) (err error) {
	if r.server.Binding.Wiped != "" {
		return nil
	}
	wipe := r.server.Binding.Release.Wipe
	deadline := time.Now().Add(wipe.Timeout)
	if err := r.planWipe(ctx, wipe); err != nil {
		return err
	}
	var results []string
	switch r.wipePlan.method { //nolint:exhaustive // auto has been decided.
	case store.WipeByBMC:
		wipe.Mode = store.WipeFull
		results, err = r.wipeByBMC(ctx, deadline)
	case store.WipeByAgent:
		if err = r.awaitEarlierErases(ctx, deadline); err == nil {
			results, err = r.wipeByAgent(ctx, wipe.Mode, deadline)
		}
	default:
		err = r.wipeFailed("it %s. %s", r.wipePlan.impossible.One, r.wipePlan.impossible.Advice())
	}
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s wipe of %s: %s", wipe.Mode, phrase.Count(len(results), "disk"), phrase.All(results))
	r.env.Logf(ctx, "%s: %s", r.Name(), text)
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		return lifecycle.FinishWipe(s, wipe.Mode, fmt.Sprintf("%.*s", maxEventText, text), r.env.Actor())
	})
}

func (r *runner) wipeFailed(format string, args ...any) error {
	return r.named(problem.Errorf(problem.WipeFailed, format, args...))
}

// checkAccounted fails if any drive is left over.
func (r *runner) checkAccounted(missing []hardware.StorageDrive) error {
	if len(missing) == 0 {
		return nil
	}
	var names []string
	for _, drive := range missing {
		names = append(names, disks.DescribeDrive(drive))
	}
	return r.wipeFailed("the wipe did not cover %s. A drive behind a RAID controller must be in a volume, or passed through. If the drive has been removed, "+
		"change the server's `revision`, so that its hardware is read again.", phrase.All(names))
}

// stopWipe tries once to leave a server off and with nothing armed, even after an interruption.
func (r *runner) stopWipe(ctx context.Context) {
	if !r.serviceBoot || problem.Of(context.Cause(ctx)) == problem.Fenced {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	defer r.withoutRetries()()
	if err := r.endServiceBoot(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		r.env.Logf(ctx, "%s: it was not powered off after its wipe: %v", r.Name(), err)
	}
}
