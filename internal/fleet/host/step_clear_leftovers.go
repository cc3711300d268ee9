package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.ClearLeftovers] = step{run: (*runner).clearLeftovers} }

// clearLeftovers does for a new holder what the last release could not, so that no start runs the last holder's installer.
// It does the same for a member whose wipe was given up before it began.
func (r *runner) clearLeftovers(ctx context.Context) error {
	err := r.clearOverride(ctx)
	// Some BMCs keep their override while the machine is in its firmware's set-up. A member's is from a wipe, and installs nothing.
	if bmc.FaultOf(err) == bmc.Refused && !r.goal.Joining && !r.off() {
		r.writer.Warnings.Add("A wipe's boot override is still set ("+r.Name()+")", "%v\n\nThe server is probably in its firmware's set-up. "+
			"Restart it with baremetal_power_cycle, which clears the override while it is off.", err)
		return r.ejectMedia(ctx)
	}
	if err != nil {
		return err
	}
	if err := r.ejectMedia(ctx); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { s.BootLeft = false; return nil })
}
