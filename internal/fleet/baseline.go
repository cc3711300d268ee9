package fleet

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// PlanBaseline fails if BIOS settings or updates that a plan changes cannot be right for the claim's servers, as far as those are known.
// It reads one server of each model and BIOS version. Drift is not checked, so that it cannot stop a destroy.
func (f *Fleet) PlanBaseline(ctx context.Context, p plan.Plan, settings store.Settings) error {
	if f == nil || f.applying.Load() || !baseline.Used(settings) {
		return nil
	}
	names := p.ChangedBaselines(settings)
	if p.Prior.Ref.ID == "" && settings.ServerName != "" {
		names = []string{settings.ServerName}
	}
	if names == nil {
		return nil
	}
	var samples []*store.Server
	seen := map[[3]string]bool{}
	for _, server := range f.stock() {
		hw := server.Facts.Hardware
		kind := [3]string{ptr.Deref(hw.Manufacturer, ""), ptr.Deref(hw.Model, ""), ptr.Deref(hw.BIOSVersion, "")}
		if !seen[kind] && slices.Contains(names, server.Name) {
			seen[kind], samples = true, append(samples, server)
		}
	}
	return parallel.Each(samples, func(_ int, server *store.Server) error { return f.env.Host(server).ValidateBaseline(ctx, settings) })
}
