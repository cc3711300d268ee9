package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.ClearLeftovers] = step{run: (*runner).clearLeftovers} }

// clearLeftovers does for a new holder what the last release could not, so that no start runs the last holder's installer.
// It does the same for a member whose wipe was given up before it began.
func (r *runner) clearLeftovers(ctx context.Context) error {
	if err := r.clearOverride(ctx); err != nil {
		return err
	}
	if err := r.ejectMedia(ctx); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { s.BootLeft = false; return nil })
}
