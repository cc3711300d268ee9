package host

import (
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
	steps[lifecycle.BeginPrepare] = step{run: (*runner).beginPreparing}
	steps[lifecycle.LeaveSetup] = step{run: (*runner).leaveSetup}
	steps[lifecycle.FinishPrepare] = step{run: (*runner).finishPreparing}
}

// editPreparation edits the holder's work on firmware and settings, if there still is any.
func editPreparation(edit func(*store.Preparation)) func(*store.Server) error {
	return func(s *store.Server) error {
		if s.Binding.Preparation != nil {
			edit(s.Binding.Preparation)
		}
		return nil
	}
}

func (r *runner) beginPreparing(ctx context.Context) error {
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		return lifecycle.BeginPreparing(s, !r.off() && !r.goal.Joining, r.writer.Baseline.timeout(), r.env.Actor())
	})
}

func (r *runner) finishPreparing(ctx context.Context) error {
	r.EndTrials(nil)
	if r.server.Binding.Preparation == nil {
		return nil
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.FinishPreparing(s, r.env.Actor()) })
}

// applyInSetup is one round on a server whose disk must not boot. It ends with the server off, unless its firmware may still be at work.
func (r *runner) applyInSetup(ctx context.Context) (done bool, err error) {
	if err := r.UpdateRecord(ctx, editPreparation(func(p *store.Preparation) { p.InSetup = true })); err != nil {
		return false, err
	}
	service := &runner{Host: r.Host, current: r.current, endTurn: func() {}}
	defer func() { service.endTurn(); service.offers.close() }()
	if err := service.bootToSetupOrAgent(ctx); err != nil {
		return false, err
	}
	done, err = r.endRound(ctx)
	if err != nil && (ctx.Err() != nil || problem.Of(err) == "" || problem.IsMachineFault(err) && problem.Of(err) != problem.PendingSettings) {
		return false, err
	}
	return done, errors.Join(err, service.leaveSetup(ctx))
}

func (r *runner) bootToSetupOrAgent(ctx context.Context) error {
	err := r.startServiceBoot(ctx, hardware.BootSetup)
	if bmc.FaultOf(err) != bmc.Unsupported {
		return err
	}
	r.endTurn()
	if err := r.offerAgent(ctx); err != nil {
		return r.named(problem.Errorf(kindOr(err, problem.CannotServe), "its BMC cannot boot it into the firmware's set-up, and its disk must not boot. "+
			"The agent's ISO could be booted instead, but %s.", unpunctuated(err)))
	}
	return r.startServiceBoot(ctx, hardware.BootCD)
}

// leaveSetup ends a boot that was only for the firmware.
func (r *runner) leaveSetup(ctx context.Context) error {
	if err := r.endServiceBoot(ctx); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, editPreparation(func(p *store.Preparation) { p.InSetup = false }))
}

// stopPreparing tries once to leave nothing pending after a failure, and to start a member again that was running. If it cannot, the next apply does.
func (r *runner) stopPreparing(ctx context.Context) {
	if ctx.Err() != nil || !slices.Contains([]store.StepName{lifecycle.UpdateFirmware, lifecycle.ApplySettings, lifecycle.VerifySettings}, r.current) {
		return
	}
	defer r.withoutRetries()()
	if err := r.undoPreparing(ctx); err != nil {
		r.env.Logf(ctx, "%s: its firmware and settings were left as they are: %v", r.Name(), err)
	}
}

func (r *runner) undoPreparing(ctx context.Context) error {
	p := r.Provisioning().Preparing
	if err := r.Poll(ctx); err != nil || p.Writing || !r.off() {
		return err
	}
	if p.InSetup {
		if err := r.leaveSetup(ctx); err != nil {
			return err
		}
	}
	if err := r.withdrawSettings(ctx); err != nil || !p.WasOn || !r.work.Runs(lifecycle.VerifySettings) {
		return err
	}
	return r.startFromDisk(ctx)
}
