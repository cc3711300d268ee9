package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxPollAge is how long the poll that saw a power change through can stand for the final one.
const maxPollAge = 2 * time.Second

// commitMembers makes the added servers members in one write, releases those that they replace, and ends the operation.
// If the plan was not met, the claim keeps its earlier settings.
func (op *operation) commitMembers(ctx context.Context, p plan.Plan, held membership, added map[int]*host.Host, met bool) (plan.ClaimStatus, error) {
	hosts, memberNames := make([]*host.Host, op.settings.Replicas), make([]string, op.settings.Replicas)
	copy(hosts, held.members)
	copy(memberNames, held.names)
	var replaced []*host.Host
	for _, i := range slices.Sorted(maps.Keys(added)) {
		if hosts[i] != nil {
			replaced = append(replaced, hosts[i])
		}
		hosts[i], memberNames[i] = added[i], added[i].Name()
	}
	if replaced != nil {
		release := func(h *host.Host) store.Release {
			if p.Changes[h.Server().Binding.Index].Unhealthy {
				return store.Release{OnRelease: store.ReleaseQuarantine, Reason: "it was replaced for critical health"}
			}
			return lifecycle.ReleaseBy(op.settings, "it was excluded from the pool")
		}
		if err := op.shutDown(ctx, replaced, withoutLost(hosts), release, store.ReasonReplace); err != nil {
			return plan.ClaimStatus{}, err
		}
		commit := func() error { return op.lease.Update(ctx, func(c *store.Claim) { c.Members = memberNames }) }
		if err := op.removeMembers(ctx, replaced, release, op.settings.MaxUnavailable, commit); err != nil {
			return plan.ClaimStatus{}, err
		}
	}
	if err := op.recordWipePolicy(ctx, withoutLost(hosts), func(*host.Host) bool { return met }); err != nil {
		return plan.ClaimStatus{}, err
	}
	var lagging []store.Kubernetes
	if met {
		var err error
		if lagging, err = op.recordVersions(ctx, withoutLost(hosts)); err != nil {
			return plan.ClaimStatus{}, err
		}
	}

	members, err := describeMembers(ctx, hosts, memberNames, op.settings, func(h *host.Host, settings store.Settings) (_ lifecycle.Observed, err error) {
		if h.PollError() == nil && !h.PolledWithin(maxPollAge) {
			err = h.Observe(ctx, 0)
		}
		if err == nil {
			err = h.ReadDrift(ctx, settings, op.warnings)
		}
		return h.Observed(), err
	})
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return plan.ClaimStatus{}, err
	}
	claim, err := op.lease.Finish(ctx, func(c *store.Claim) {
		c.Members = memberNames
		if met {
			c.Settings, c.Pending, c.Lagging, c.Finished = op.settings, nil, lagging, true
			c.AppliedAt = op.Env.Actor().Time
		}
	})
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	op.warnOfBaseline(members)
	op.ref.Checkpoint = recovery.Checkpoint(claim, records(withoutLost(hosts)))
	return plan.NewClaimStatus(op.ref, op.settings, clusterOf(claim.Name, op.settings, append(op.cluster, claim)), members), nil
}
