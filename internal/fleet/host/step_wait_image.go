package host

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

func init() { steps[lifecycle.WaitImage] = step{run: (*runner).waitImage} }

const imageNotRead = "its image was not read"

// waitImage holds back the other waits until the image is read: the old system on the disk may pass a ready check too.
func (r *runner) waitImage(ctx context.Context) error {
	limit := r.firstWaitLimit()
	err := r.awaitUse(ctx, r.offers.image, limit)
	if errors.Is(err, bmc.ErrWaitOver) {
		return r.named(problem.Errorf(problem.FileNotRead, "it was powered on, and did not boot the image within %s. It may have booted its disk.%s", limit, r.offers.progress()))
	}
	if err != nil {
		return err
	}
	return r.recordStarted(ctx)
}

// firstWaitLimit is the timeout of the wait that comes after the image is read.
func (r *runner) firstWaitLimit() time.Duration {
	switch {
	case r.goal.WaitsForPowerOff():
		return installTimeout(r.goal.Boot)
	case r.goal.PhoneHome != nil:
		return r.goal.PhoneHome.Timeout
	}
	return r.goal.ReadyCheck.Timeout
}

// awaitUse returns bmc.ErrWaitOver if the offer has not been used within the limit.
func (r *runner) awaitUse(ctx context.Context, offer *fileserver.Offer, limit time.Duration) error {
	var imageEnded <-chan struct{}
	if r.offers.image != nil && !r.installerDone {
		imageEnded = r.offers.image.Ended()
	}
	select {
	case <-offer.Used():
		return r.offerError()
	case <-imageEnded:
		return r.offerError()
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(limit):
		return bmc.ErrWaitOver
	}
}
