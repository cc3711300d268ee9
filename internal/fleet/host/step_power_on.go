package host

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.PowerOn] = step{run: (*runner).powerOn} }

// powerOn starts a machine that was just seen off, and waits until the BMC reports it on.
func (r *runner) powerOn(ctx context.Context) error {
	if !r.off() {
		r.endTurn()
		return r.awaitRunning(ctx, r.writer.Waits.PowerTimeout)
	}
	bootLost, err := r.tryPowerOn(ctx)
	if bootLost {
		r.mayHaveRestarted = true
		_, err = r.tryPowerOn(ctx)
	}
	return err
}

// tryPowerOn also reports whether it failed because a restart of the BMC took the power-on and the override with it.
func (r *runner) tryPowerOn(ctx context.Context) (bootLost bool, err error) {
	r.resetLost = false
	if err := r.sendPowerOn(ctx); err != nil {
		return false, err
	}
	sent := time.Now()
	err = r.await(ctx, r.writer.Waits.PowerTimeout, "on", func(hardware.PowerState) bool {
		return r.Observed().Running() || time.Since(sent) > r.settleTime() && r.installerCameAndWent(ctx)
	})
	if err == nil {
		return false, r.UpdateRecord(ctx, r.started)
	}
	if problem.Of(err) != problem.PowerTimedOut || !r.off() || r.readOverride(ctx) != nil {
		return false, err
	}
	// So long a wait settles it, unless a BMC that never faltered shows that something did use the override.
	if r.overrideGone && !r.resetLost && !r.mayHaveRestarted {
		return false, err
	}
	if failed := r.recordNotStarted(ctx); failed != nil {
		return false, errors.Join(err, failed)
	}
	return r.overrideGone, err
}

// installerCameAndWent reports whether an installer has read its files and powered off between two polls.
func (r *runner) installerCameAndWent(ctx context.Context) bool {
	read := r.offers.imageRead.Load() || r.offers.image == nil && r.offers.seed != nil && r.offers.seed.Progress().Bytes > 0
	return r.startsInstaller() && r.goal.WaitsForPowerOff() && read && r.off() && r.readOverride(ctx) == nil && r.overrideGone
}

func (r *runner) sendPowerOn(ctx context.Context) error {
	defer r.endTurn()
	var revision *string
	if r.startsInstaller() {
		revision = &r.goal.Boot.Revision
	}
	send, inDoubt := r.plainTry(ctx, bmc.TurnOn), false
	return r.reset(ctx, bmc.TurnOn, func(delayed bool) error {
		r.intent = nil
		if err := r.armAgain(ctx, delayed); err != nil || !r.off() {
			return err
		}
		r.intend(func(s *store.Server) error {
			if r.serviceBoot {
				return nil
			}
			return lifecycle.SendPowerOn(s, revision)
		})
		err := send(delayed)
		// The record must not say "sent" during a wait: an override that a restart then loses would count as used.
		if inDoubt = inDoubt || bmc.FaultOf(err) == bmc.ReplyLost; !inDoubt && problem.IsMachineFault(err) && r.intent == nil {
			return errors.Join(err, r.recordNotStarted(ctx))
		}
		return err
	})
}

// armAgain sets the boot up afresh if the BMC may have forgotten it. Otherwise the power-on would start the old disk.
func (r *runner) armAgain(ctx context.Context, delayed bool) error {
	mayExpire := lifecycle.OverrideMayExpire(r.server)
	if !r.startsInstaller() && !r.serviceBoot || !r.mayHaveRestarted && (!delayed || !mayExpire) {
		return nil
	}
	if err := r.Poll(ctx); err != nil || !r.off() {
		return err
	}
	defer func() { r.mayHaveRestarted = false }()
	if r.goal.Boot.Device == hardware.BootCD {
		if err := r.sendImage(ctx); err != nil {
			return err
		}
	}
	if r.goal.InsertsSeed() {
		if err := r.sendSeed(ctx); err != nil {
			return err
		}
	}
	return r.sendOverride(ctx)
}

// started also finishes a boot that has nothing to wait for, which saves a write.
func (r *runner) started(s *store.Server) error {
	if r.serviceBoot {
		s.Step = nil
		return nil
	}
	if lifecycle.OverrideSent(s) && lifecycle.ImageUnread(s) {
		// So far, it may as well have started from its disk.
		return nil
	}
	if err := lifecycle.Started(s, r.env.Actor()); err != nil || r.goal.Confirms() || r.othersBoot() || lifecycle.Unconfirmed(s) {
		return err
	}
	return lifecycle.FinishBoot(s, r.env.Actor())
}
