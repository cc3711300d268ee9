package host

import (
	"cmp"
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() {
	steps[lifecycle.EjectInstaller] = step{run: (*runner).ejectInstaller}
	steps[lifecycle.Finish] = step{run: (*runner).finishBoot}
}

// ejectInstaller takes the image out once the installed system is up, or the server is off.
func (r *runner) ejectInstaller(ctx context.Context) error {
	if boot := lifecycle.UnfinishedBoot(r.server); boot != nil && boot.CheckUnreliable && !boot.Served && !r.off() {
		return nil
	}
	err := r.ejectMedia(ctx)
	if !problem.IsMachineFault(err) {
		return err
	}
	r.writer.Warnings.Add("An image was not ejected", "%v\n\nThe server's image is still in the drive, and a restart may boot it. Apply again.", err)
	if lifecycle.Unconfirmed(r.server) {
		return cmp.Or(r.recordConfirmed(ctx), errStop)
	}
	return errStop
}

func (r *runner) finishBoot(ctx context.Context) error {
	if lifecycle.UnfinishedBoot(r.server) == nil {
		return nil
	}
	if err := r.ejectServed(ctx); err != nil {
		return err
	}
	if r.status.Halted != "" {
		if err := r.Poll(ctx); err != nil {
			return err
		}
	}
	if r.status.Halted != "" {
		return r.named(problem.Errorf(problem.NotReady, "its boot has started, but %s reports %s, so it is not running. Look at its console. "+
			"Then restart it, or change `%s.revision` to boot it again.", r.server.Declared.Address, r.status.Halted, r.goal.Boot.Attribute()))
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error {
		s.Step = nil
		return lifecycle.FinishBoot(s, r.env.Actor())
	})
}
