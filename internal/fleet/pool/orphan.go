package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// releaseOrphans frees servers whose claim has no record. There is no lease to take, and no apply that could have one.
// A server is left alone if it has meanwhile been bound anew, or if eligible no longer accepts it.
func (m Manager) releaseOrphans(ctx context.Context, servers []*store.Server, eligible func(*store.Server) bool, warnings *problem.Warnings) (freed bool, err error) {
	var count atomic.Int64
	err = parallel.Each(servers, func(_ int, server *store.Server) error {
		authorize := func(ctx context.Context, now *store.Server) error {
			orphaned, err := lease.Orphaned(ctx, m.DB, now)
			if err == nil && (!orphaned || now.Binding.ClaimID != server.Binding.ClaimID || !eligible(now)) {
				return problem.Errorf(problem.NotHolder, "another claim holds it now, so it was left alone.")
			}
			return err
		}
		h := m.Env.Host(server).For(host.Writer{DB: m.DB, Authorize: authorize, Waits: host.DefaultWaits, Warnings: warnings})
		defer h.Close(ctx)
		err := h.Release(ctx, orphanRelease(server))
		if h.Server().Binding == nil {
			count.Add(1)
		}
		return err
	})
	return count.Load() > 0, err
}

// orphanRelease leaves the power as it is unless a release had begun: with no record, nothing says that the holder wanted it off.
func orphanRelease(server *store.Server) store.Release {
	if begun := server.Binding.Release; begun != nil && !begun.Rollback && !lease.Unused(server) {
		return *begun
	}
	return store.Release{OnRelease: store.ReleaseKeepRunning, Rollback: !server.Binding.Written, Reason: "its claim's record was gone"}
}

// freeUnusedOrphans frees the orphans that might fit and that no claim has used, which contacts no BMC. It reports whether there were any.
func (a *allocator) freeUnusedOrphans(ctx context.Context) (bool, error) {
	claims, servers, err := a.listWithClaims(ctx)
	if err != nil {
		return false, err
	}
	orphans := slices.DeleteFunc(servers, func(s *store.Server) bool { return !lease.Unused(s) || claims[s.Binding.ClaimID] != nil })
	return a.op.releaseOrphans(ctx, orphans, lease.Unused, a.op.warnings)
}
