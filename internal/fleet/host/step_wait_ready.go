package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

func init() { steps[lifecycle.WaitReady] = step{run: (*runner).waitReady} }

// waitReady waits for the ready check. A member that was only powered back on gets a warning if it fails.
func (r *runner) waitReady(ctx context.Context) error {
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	check := r.goal.ReadyCheck
	var last error
	err := bmc.Poll(ctx, check.Timeout, func() (bool, error) {
		last = r.Probe(ctx, check)
		return last == nil, cmp.Or(r.offerError(), r.recheckHost(ctx))
	})
	if err == nil {
		return r.checkServed()
	}
	if !errors.Is(err, bmc.ErrWaitOver) {
		return err
	}
	// The latest poll is from before the wait. A BMC that fails now does not change the outcome.
	state := "it is on, but"
	if r.Observe(ctx, 0) == nil && r.pollErr == nil && r.status.Halted != "" {
		state = "its BMC reports " + r.status.Halted + ", and"
	}
	err = r.named(problem.Errorf(problem.NotReady, "%s its ready check did not pass within %s: %v. "+
		"Look at its console, check the server's `host`, or raise `ready_check.timeout`.%s", state, check.Timeout, last, r.offers.progress()))
	if lifecycle.OverrideLasts(r.server) {
		// Left set, it would start the installer again at every restart.
		return errors.Join(err, r.clearOverride(ctx))
	}
	if r.goal.Joining || r.goal.Restart || r.work.Runs(lifecycle.Finish) || r.work.Runs(lifecycle.FinishPrepare) {
		return err
	}
	r.writer.Warnings.Add(string(problem.NotReady), "%v", err)
	return errStop
}
