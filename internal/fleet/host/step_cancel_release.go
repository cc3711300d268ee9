package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.KeepMember] = step{run: (*runner).CancelRelease} }

// CancelRelease keeps a member whose release did not finish. What was already done to its power shows as drift.
func (h *Host) CancelRelease(ctx context.Context) error {
	if h.server.State != store.StateDeprovisioning {
		return nil
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { return lifecycle.CancelRelease(s, h.env.Actor()) })
}
