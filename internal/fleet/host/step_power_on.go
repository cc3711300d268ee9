package host

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.PowerOn] = step{run: (*runner).powerOn} }

// powerOn starts a machine that was just seen off, and waits until the BMC reports it on.
func (r *runner) powerOn(ctx context.Context) error {
	began, limit := time.Now(), r.writer.Waits.PowerTimeout
	if !r.off() {
		r.endTurn()
		return r.awaitRunning(ctx, limit)
	}
	if err := r.sendPowerOn(ctx); err != nil {
		return err
	}
	err := r.awaitRunning(ctx, limit-time.Since(began))
	if err == nil {
		return r.UpdateRecord(ctx, r.started)
	}
	// So long a wait settles it, unless the override shows that something did start.
	if problem.Of(err) == problem.PowerTimedOut && r.off() && r.readOverride(ctx) == nil && !r.overrideGone {
		return errors.Join(err, r.recordNotStarted(ctx))
	}
	return err
}

func (r *runner) sendPowerOn(ctx context.Context) error {
	defer r.endTurn()
	var revision *string
	if r.work.Boots() {
		revision = &r.goal.Boot.Revision
	}
	r.intend(func(s *store.Server) error { return lifecycle.SendPowerOn(s, revision) })
	inDoubt, err := r.reset(ctx, bmc.TurnOn)
	if !inDoubt && problem.IsMachineFault(err) && r.intent == nil {
		return errors.Join(err, r.recordNotStarted(ctx))
	}
	return err
}

// started also finishes a boot that has nothing to wait for, which saves a write.
func (r *runner) started(s *store.Server) error {
	if err := lifecycle.Started(s, r.env.Actor()); err != nil || r.goal.ReadyCheck != nil {
		return err
	}
	return lifecycle.FinishBoot(s, r.env.Actor())
}
