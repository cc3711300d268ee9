package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.WaitPowerOff] = step{run: (*runner).waitPowerOff} }

// DefaultInstallTimeout is how long an installer has to power off, unless boot.timeout says otherwise.
const DefaultInstallTimeout = time.Hour

// maxRestartGap is how long firmware may cut the power when it restarts a server, as it does to apply a setting.
const maxRestartGap = 10 * time.Second

func installTimeout(boot *store.Boot) time.Duration {
	return cmp.Or(boot.Timeout, DefaultInstallTimeout)
}

// waitPowerOff waits for an installer that powers the server off when it is done. The steps after it start the installed system.
func (r *runner) waitPowerOff(ctx context.Context) error {
	if boot := lifecycle.UnfinishedBoot(r.server); boot == nil || !boot.AwaitsPowerOff || boot.Agent {
		r.installerDone = true
		return nil
	}
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	limit := installTimeout(r.goal.Boot)
	err := bmc.Poll(ctx, limit, func() (bool, error) {
		off, err := r.staysOff(ctx)
		return off, cmp.Or(r.offerError(), err)
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return r.noPowerOff(ctx, limit)
	}
	if err == nil {
		err = r.checkServed()
	}
	if err != nil {
		return err
	}
	r.installerDone = true
	return r.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) {
		boot.AwaitsPowerOff, boot.Confirmed = false, boot.Confirmed || boot.Served && r.goal.PhoneHome == nil
	}))
}

// staysOff takes a BMC that does not answer for a server that is still on.
func (r *runner) staysOff(ctx context.Context) (bool, error) {
	defer r.withoutRetries()()
	err := r.Poll(ctx)
	if err == nil && r.off() {
		var restarted bool
		if restarted, err = r.watch(ctx, min(maxRestartGap, r.settleTime()), isNot(hardware.PowerOff)); err == nil {
			return !restarted, nil
		}
	}
	if r.mayPass(err) {
		return false, nil
	}
	return false, err
}

func (r *runner) noPowerOff(ctx context.Context, limit time.Duration) error {
	if r.pollErr != nil {
		return r.pollErr
	}
	err := r.named(problem.Errorf(problem.NoPowerOff, "it is still on after %s. It may have booted its disk, or its installer may have stopped or restarted it: "+
		"look at its console. The installer must be configured to power off when it is done. If it is only slow, raise `boot.timeout`.%s", limit, r.offers.progress()))
	if lifecycle.OverrideLasts(r.server) {
		return errors.Join(err, r.clearOverride(ctx))
	}
	return err
}
