package host

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

func init() { steps[lifecycle.WaitCall] = step{run: (*runner).waitCall} }

// waitCall waits for the server to call its phone_home URL.
func (r *runner) waitCall(ctx context.Context) error {
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	call, limit := r.offers.call, r.goal.PhoneHome.Timeout
	err := r.awaitUse(ctx, call, limit)
	if errors.Is(err, bmc.ErrWaitOver) {
		advice := adviseAddress(call)
		if call.Progress().Refusal != nil {
			advice = howFar(call, "its call")
		}
		cause, served := "It may have booted its disk", r.offers.progress()
		if r.goal.Boot.Installs() {
			cause, served = "The image was installed, but it may lack cloud-init or a driver, or another disk may have booted", ""
		}
		return r.named(problem.Errorf(problem.NoCall, "nothing called back at %s within %s. %s: look at its console, "+
			"and raise `phone_home.timeout` if it is only slow. %s%s", call.Origin(), limit, cause, advice, served))
	}
	if err == nil {
		err = r.checkServed()
	}
	if err != nil {
		return err
	}
	return r.recordConfirmed(ctx)
}
