package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.AdoptServer] = step{run: (*runner).adopt} }

// adopt counts a server as provisioned as it is.
func (r *runner) adopt(ctx context.Context) error {
	boot, now := r.goal.Boot, r.Provisioning()
	if now.Provisioned && lifecycle.RevisionToRecord(now.BootRevision, boot) == nil {
		return nil
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.Adopt(s, boot, r.env.Actor()) })
}
