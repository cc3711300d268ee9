package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.ConfirmBoot] = step{run: (*runner).confirmBoot} }

// withdrawTimeout bounds the ejecting of dead URLs, which is done even after an interruption.
const withdrawTimeout = 30 * time.Second

// confirmBoot takes up a served boot that an earlier apply did not see through. Only the ready check can still confirm it.
func (r *runner) confirmBoot(ctx context.Context) error {
	if err := r.abandonBoot(ctx); err != nil {
		return err
	}
	var limit time.Duration
	if check := r.goal.ReadyCheck; check != nil && r.work.Runs(lifecycle.PowerOn) {
		limit = check.Timeout
	}
	// With no boot in the configuration, there is nothing left to confirm.
	err := bmc.Poll(ctx, limit, func() (bool, error) {
		return r.goal.Boot == nil || !r.off() && r.passesCheck(ctx, r.goal), nil
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		r.writer.Warnings.Add(string(problem.BootUnconfirmed)+" ("+r.Name()+")", "Server %s. %s", r.Name(), lifecycle.ExplainUnconfirmed(r.goal))
		return errStop
	}
	return cmp.Or(err, r.recordConfirmed(ctx))
}

// passesCheck reports whether there is a ready check that can confirm the unfinished boot, and it passes now.
func (h *Host) passesCheck(ctx context.Context, goal lifecycle.Goal) bool {
	boot := lifecycle.UnfinishedBoot(h.server)
	if goal.ReadyCheck == nil || boot == nil || boot.CheckUnreliable {
		return false
	}
	// Until an installer has powered off, it may itself be what answers the check.
	installing := boot.AwaitsPowerOff && goal.WaitsForPowerOff() && !boot.Agent
	return !installing && h.Probe(ctx, goal.ReadyCheck) == nil
}

func (r *runner) recordConfirmed(ctx context.Context) error {
	return r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.Confirmed = true }))
}

// discardUnconfirmed has an earlier apply's served boot repeated, if nothing can depend on the server and nothing confirms the boot.
func (r *runner) discardUnconfirmed(ctx context.Context) error {
	if !r.goal.Disposable || !r.Provisioning().Unconfirmed {
		return nil
	}
	if !r.off() && r.passesCheck(ctx, r.goal) {
		return nil
	}
	return r.recordFailed(ctx, "the apply that served its files ended first")
}

// abandonBoot leaves the server running with no dead URL in its drives, and no override that would start the installer again.
func (r *runner) abandonBoot(ctx context.Context) error {
	if err := r.ejectServed(ctx); err != nil {
		return err
	}
	if lifecycle.OverrideLasts(r.server) {
		if err := r.clearOverride(ctx); err != nil {
			return err
		}
	}
	if !lifecycle.Unconfirmed(r.server) || r.server.Binding.Boot.Abandoned {
		return nil
	}
	return r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.Abandoned = true }))
}

// ejectServed leaves an image from another web server in: an installer may still be reading it.
func (r *runner) ejectServed(ctx context.Context) error {
	if boot := lifecycle.UnfinishedBoot(r.server); boot != nil && boot.ServesImage {
		return r.ejectMedia(ctx)
	}
	return r.ejectSeed(ctx)
}

// withdrawFiles tries once to clean up after a served boot that failed or was interrupted. If it cannot, the next apply does.
func (r *runner) withdrawFiles(ctx context.Context) {
	r.offers.close()
	limit := withdrawTimeout
	if r.current == lifecycle.Install {
		limit += r.writer.Waits.GracefulShutdownTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	defer r.withoutRetries()()
	if err := r.withdraw(ctx); err != nil {
		r.env.Logf(ctx, "%s: its served files were not ejected: %v", r.Name(), err)
	}
}

func (r *runner) withdraw(ctx context.Context) error {
	if r.current == lifecycle.Install {
		if err := r.stopInstall(ctx); err != nil {
			return err
		}
	}
	if r.offers.missed() {
		// Whatever answers the ready check from now on is not the system that was asked for.
		if err := r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.CheckUnreliable = true })); err != nil {
			return err
		}
	}
	if err := r.Poll(ctx); err != nil {
		return err
	}
	// This also reads what the file server has recorded.
	err := r.UpdateRecord(ctx, func(s *store.Server) error {
		switch {
		case lifecycle.StartedWithoutImage(s, r.Observed()):
			return lifecycle.FailBoot(s, r.env.Actor(), imageNotRead)
		case !r.off() && lifecycle.PowerOnSent(s):
			return lifecycle.Started(s, r.env.Actor())
		}
		return nil
	})
	switch boot := lifecycle.UnfinishedBoot(r.server); {
	case err != nil || boot == nil:
		return err
	case boot.Stage == store.BootStarted:
		return r.abandonBoot(ctx)
	case boot.Stage == store.BootFailed:
		return errors.Join(r.clearOverride(ctx), r.ejectMedia(ctx))
	}
	r.cancelFailedBoot(ctx)
	return nil
}
