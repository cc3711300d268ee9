package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// backOff releases a partial allocation, so that an older claim can complete. None of it has been written to.
func (a *allocator) backOff(ctx context.Context, partial map[int]*host.Host, reason string) error {
	defer clear(partial)
	return parallel.Each(slices.Collect(maps.Values(partial)), func(_ int, h *host.Host) error { return a.op.rollBackServer(ctx, h, reason) })
}

// competitorsMustBackOff reports whether the allocation would be complete if every younger claim gave up its partial one.
func (a *allocator) competitorsMustBackOff(ctx context.Context, partial map[int]*host.Host, missing int) (bool, error) {
	claims, servers, err := a.listWithClaims(ctx)
	if err != nil {
		return false, err
	}
	obtainable := slices.DeleteFunc(servers, func(server *store.Server) bool {
		if server.Binding == nil {
			return false
		}
		competitor := claims[server.Binding.ClaimID]
		return server.Binding.Written || competitor != nil && !backsOff(competitor, a.op.claim().Operation, server)
	})
	return len(a.pick(obtainable, partial, missing)) == missing, nil
}

// listWithClaims returns every claim by ID, and the servers that might fit, held or not.
func (a *allocator) listWithClaims(ctx context.Context) (map[string]*store.Claim, []*store.Server, error) {
	// Claims come first: whatever a competitor gives up after this read shows as free in the next.
	claims, err := a.op.DB.Claims.List(ctx, store.Filter{})
	if err != nil {
		return nil, nil, err
	}
	byID := make(map[string]*store.Claim, len(claims))
	for _, claim := range claims {
		byID[claim.ID] = claim
	}
	servers, err := a.list(ctx, nil)
	return byID, servers, err
}

func backsOff(competitor *store.Claim, to *store.Operation, server *store.Server) bool {
	theirs := competitor.Operation
	if theirs == nil || competitor.HasMember(server) {
		return false
	}
	// One that has not yet published its goal is about to allocate.
	gathering := theirs.Gathering || theirs.Goal == ""
	return gathering && (theirs.StartedAt.After(to.StartedAt) || theirs.StartedAt.Equal(to.StartedAt) && theirs.ID > to.ID)
}
