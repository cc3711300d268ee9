package host

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkMaintenance fails if a record, as just read, says that its server is to be left alone.
func (h *Host) checkMaintenance(server *store.Server) error {
	reason := server.Declared.Maintenance
	if reason == "" || h.writer.InMaintenanceToo {
		return nil
	}
	// No write follows that would bring the host's copy up to date.
	h.server.Declared.Maintenance = reason
	return problem.Errorf(problem.InMaintenance, "it is in maintenance (%q), so it was left as it is. To end the maintenance, remove the server's `maintenance`.", reason)
}
