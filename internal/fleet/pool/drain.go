package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func drained(h *host.Host) bool { return h.Server().Binding.Service.Drained }

func mayServe(h *host.Host) bool { return lifecycle.MayServe(*h.Server().Binding) }

// takeDown does work that may drain the hosts, for at most MaxUnavailable at a time, and stops at the first failure.
// Those of staying that are drained count against that limit.
func (op *operation) takeDown(hosts, staying []*host.Host, work func(*host.Host) error) error {
	limit := op.settings.MaxUnavailable
	if op.settings.Power == store.PowerOff {
		// They are meant to stay drained.
		staying = nil
	}
	begun, others := split(hosts, drained)
	if err := parallel.Limit(begun, limit, work); err != nil {
		return err
	}
	return parallel.Throttle(others, func(busy map[*host.Host]bool) (bool, error) {
		waiting, _ := split(staying, func(h *host.Host) bool { return !busy[h] && drained(h) })
		if len(busy) == 0 && len(waiting) >= limit {
			return false, problem.Errorf(problem.RolloutBlocked, "claim %s cannot drain another member: max_unavailable is %d, and these are drained and not back in service: "+
				"%s. Repair them, replace them by adding them to `exclude`, or raise `max_unavailable`.", op.claim().Name, limit, phrase.Some(names(waiting)))
		}
		return len(waiting)+len(busy) < limit, nil
	}, work)
}

// shutDown drains and powers off servers that are to be released, if there is a before_shutdown hook. They are still
// members meanwhile, so if a hook fails, nothing has been wiped and the change can be reverted.
func (op *operation) shutDown(ctx context.Context, leaving, staying []*host.Host, release func(*host.Host) store.Release, reason store.HookReason) error {
	if op.settings.Hooks.BeforeShutdown == nil {
		return nil
	}
	goal := lifecycle.GoalOf(op.settings)
	leaving, _ = split(leaving, func(h *host.Host) bool { return lifecycle.ReleaseOutcome(*h.Server().Binding, release(h)).PowerOff })
	return op.takeDown(leaving, staying, func(h *host.Host) error { return h.ShutDown(ctx, release(h), goal, reason) })
}

// returnDrained makes room for a drain, with the members that an earlier apply left drained and that need no boot.
func (op *operation) returnDrained(ctx context.Context, p plan.Plan, held membership) error {
	return parallel.Each(p.Changes, func(i int, change plan.Change) error {
		if work := change.Work; work.Runs(lifecycle.AfterReady) && !work.Has(lifecycle.Disrupts) && !work.Boots() && drained(held.members[i]) {
			return held.members[i].Apply(ctx, lifecycle.GoalAt(op.settings, i), work)
		}
		return nil
	})
}

// drainAbandoned is for servers that an earlier apply was adding, and whose after_ready hook had begun.
func (op *operation) drainAbandoned(ctx context.Context, abandoned []*host.Host, reason store.HookReason) error {
	serving, _ := split(abandoned, mayServe)
	return op.shutDown(ctx, serving, nil, func(*host.Host) store.Release { return op.rollbackRelease(unfinishedAddition) }, reason)
}

// putInService runs after_ready for the added servers, now that none of them will be rolled back for another's failure.
func (op *operation) putInService(ctx context.Context, added map[int]*host.Host) error {
	goal := lifecycle.GoalOf(op.settings)
	return parallel.Each(slices.Collect(maps.Values(added)), func(_ int, h *host.Host) error {
		if op.results.failed(h) || !lifecycle.OutOfService(*h.Server().Binding) {
			return nil
		}
		return h.PutInService(ctx, goal)
	})
}
