package fleet

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ServerHealth is one server's health in detail.
type ServerHealth struct {
	Server *store.Server
	host.HealthReport
}

// PollHealth reads the servers' health from their BMCs, at most limit at once, and writes nothing. It fails only if ctx ends.
func (f *Fleet) PollHealth(ctx context.Context, servers []*store.Server, limit int) ([]ServerHealth, error) {
	all, each := make([]ServerHealth, len(servers)), make([]*ServerHealth, len(servers))
	for i, server := range servers {
		all[i].Server, each[i] = server, &all[i]
	}
	_ = parallel.Limit(each, limit, func(h *ServerHealth) error {
		var err error
		if h.HealthReport, err = f.env.Host(h.Server).Health(ctx); err != nil {
			h.HealthReport = host.HealthReport{Observed: lifecycle.Unobserved}
			h.Problems = []string{err.Error()}
		}
		return context.Cause(ctx)
	})
	return all, context.Cause(ctx)
}
