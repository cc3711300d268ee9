package host

import (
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
		return last == nil, nil
	})
	if !errors.Is(err, bmc.ErrWaitOver) {
		return err
	}
	err = r.named(problem.Errorf(problem.NotReady, "it is on, but its ready check did not pass within %s: %v. "+
		"Look at its console, check the server's `host`, or raise `ready_check.timeout`.", check.Timeout, last))
	if r.goal.Joining || r.goal.Restart || r.work.Runs(lifecycle.Finish) {
		return err
	}
	r.writer.Warnings.Add(string(problem.NotReady), "%v", err)
	return nil
}
