package pool

import (
	"context"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkWipes finds what would stop the agent from wiping the servers that are to leave, before any is powered off.
func (op *operation) checkWipes(ctx context.Context, members, leaving []*host.Host) error {
	release := lifecycle.ReleaseBy(op.settings, "")
	errs := make([]error, len(members)+len(leaving))
	_ = parallel.Each(slices.Concat(members, leaving), func(i int, h *host.Host) error {
		if i < len(members) {
			errs[i] = h.CheckWipe(ctx, release)
		} else {
			errs[i] = h.CheckWipe(ctx, *h.Server().Binding.Release)
		}
		return nil
	})
	// The cause is the same for all.
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return op.refuseWith(errs[i])
	}
	return nil
}

// released returns the members that a plan releases by on_release.
func released(p plan.Plan, held membership) (hosts []*host.Host) {
	for i, change := range p.Changes {
		if h := held.member(i); h != nil && !change.Unhealthy && (change.Action == plan.Drop || change.Action == plan.Swap) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// recordWipePolicy writes on_release's wipe into the servers' own records, so that it holds even if the claim's record is lost.
// It lowers a demand only where mayLower says so: an apply that fails can be reverted with an empty plan, which would not raise it again.
func (op *operation) recordWipePolicy(ctx context.Context, hosts []*host.Host, mayLower func(*host.Host) bool) error {
	asked := lifecycle.ReleaseBy(op.settings, "").Wipe.Mode
	return parallel.Each(hosts, func(_ int, h *host.Host) error {
		server, mode := h.Server(), asked
		if !mayLower(h) {
			mode = mode.Or(server.Binding.WipeOnRelease)
		}
		// Nothing tells the provider when a server whose power it ignores is started.
		mayRun := op.settings.Power == store.PowerIgnore && !server.Binding.Ran && (mode != "" || server.Declared.RequireWipe)
		if server.Binding.WipeOnRelease == mode && !mayRun {
			return nil
		}
		if _, why := scheduler.WipeMethod(server, op.settings.Wipe.Method); why != nil && mode != "" {
			op.warnings.Add("A server cannot be wiped ("+h.Name()+")", "Server %s %s, so releasing it will quarantine it. %s", h.Name(), why.One, why.Advice())
		}
		return h.UpdateRecord(ctx, func(s *store.Server) error {
			if s.Binding.WipeOnRelease = mode; mayRun {
				lifecycle.MarkRun(s)
			}
			return nil
		})
	})
}
