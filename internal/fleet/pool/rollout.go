package pool

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// rollOut reinstalls or restarts the running members that are due, so that at most MaxUnavailable
// members are down at once. It stops at the first that does not come back.
func (op *operation) rollOut(ctx context.Context, p plan.Plan, held membership, added map[int]*host.Host) error {
	goal, b := lifecycle.GoalOf(op.settings), budget{op: op}
	var due []*host.Host
	index := map[*host.Host]int{}
	for i, h := range held.with(added, op.settings.Replicas) {
		change := p.Changes[i]
		if h == nil {
			b.lost = append(b.lost, change.Server)
			continue
		}
		b.members = append(b.members, h)
		if _, applied := op.results.applied.Load(h); !applied && rollsOut(h, goal, change.Work) && !op.results.failed(h) {
			due, index[h] = append(due, h), i
		}
	}

	var started atomic.Int64
	var fatal atomic.Bool
	err := b.spend(ctx, due, func(h *host.Host) error {
		started.Add(1)
		err := op.apply(ctx, h, lifecycle.GoalAt(op.settings, index[h]), p.Changes[index[h]].Work)
		if err != nil && !op.mayTolerate(ctx, h, err) {
			fatal.Store(true)
		}
		return err
	})
	if fatal.Load() || len(op.results.open) == 0 {
		return err
	}
	if err := op.judge(ctx, b.members, nil); err != nil || int(started.Load()) == len(due) {
		return err
	}
	return errors.Join(err, problem.Errorf(problem.RolloutStopped, "the rollout of %s stopped at that failure, with %s still to be changed. The next apply continues, "+
		"as far as `max_unavailable` allows. To replace the member that failed, add it to `exclude`.",
		op.claim().Name, phrase.Count(len(due)-int(started.Load()), "member")))
}

// rollsOut reports whether a member's planned work has to keep to max_unavailable.
func rollsOut(h *host.Host, goal lifecycle.Goal, work lifecycle.Work) bool {
	return work.Reinstall && h.Provisioning().NeedsBoot(goal.Boot) || work.Need != lifecycle.NeedsNothing && (work.Reinstall || !work.Boots())
}

// budget keeps a rollout within max_unavailable. It counts again as it goes, since an image may pass its check and fail a little later.
type budget struct {
	op *operation
	// members stand at the pool's indexes, and lost names the indexes that none could be found for.
	members []*host.Host
	lost    []string

	// failing has those that were neither serving nor being worked on when they were counted.
	failing   map[*host.Host]bool
	countedAt time.Time
}

// spend does work that takes each of the hosts down for a while.
func (b *budget) spend(ctx context.Context, hosts []*host.Host, work func(*host.Host) error) error {
	// Those that fail their check go first, as they cost nothing. They still go only a few
	// at a time: it may be only this machine that cannot reach them.
	down, serving := partitionByService(ctx, hosts, b.op.settings.ReadyCheck)
	staying := b.members
	if b.op.settings.Hooks.BeforeShutdown == nil {
		staying = nil
	}
	if err := b.op.takeDown(down, staying, work); err != nil {
		return err
	}
	return parallel.Throttle(serving, func(busy map[*host.Host]bool) (bool, error) { return b.hasRoom(ctx, busy) }, work)
}

// down names the members that are unavailable, other than those being worked on.
func (b *budget) down(busy map[*host.Host]bool) []string {
	down, _ := split(b.members, func(h *host.Host) bool { return !busy[h] && (b.failing[h] || downByRecord(h)) })
	return slices.Concat(b.lost, names(down))
}

// hasRoom reports whether one more member may go down. It fails if not, and no work in flight would make room.
func (b *budget) hasRoom(ctx context.Context, busy map[*host.Host]bool) (bool, error) {
	settings, timers := b.op.settings, b.op.Env.Timers
	room := func() bool { return len(b.down(busy))+len(busy) < settings.MaxUnavailable }
	stuck := func() bool { return len(busy) == 0 && !room() }
	if time.Since(b.countedAt) < timers.UnavailableRecountInterval && !stuck() {
		return room(), nil
	}
	err := bmc.Poll(ctx, timers.UnavailableGracePeriod, func() (bool, error) {
		others := slices.DeleteFunc(slices.Clone(b.members), func(h *host.Host) bool { return busy[h] })
		down, _ := partitionByService(ctx, others, settings.ReadyCheck)
		b.failing, b.countedAt = map[*host.Host]bool{}, time.Now()
		for _, h := range down {
			b.failing[h] = true
		}
		return !stuck(), context.Cause(ctx)
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return false, problem.Errorf(problem.RolloutBlocked, "the rollout of %s cannot take a member down: max_unavailable is %d, and these are already down: %s. "+
			"A member in maintenance, or one whose after_ready hook has not succeeded, counts too. Repair them, replace them by adding them to `exclude`, "+
			"or raise `max_unavailable`. The next apply continues from here.",
			b.op.claim().Name, settings.MaxUnavailable, phrase.Some(b.down(busy)))
	}
	return room(), err
}

func downByRecord(h *host.Host) bool {
	p := h.Provisioning()
	return p.Maintenance || p.OutOfService || p.Preparing.Begun || p.Unconfirmed || p.Progress == lifecycle.ProgressFailed && !p.Provisioned
}

func partitionByService(ctx context.Context, hosts []*host.Host, check *store.ReadyCheck) (down, serving []*host.Host) {
	isDown := make([]bool, len(hosts))
	_ = parallel.Each(hosts, func(i int, h *host.Host) error { isDown[i] = knownDown(ctx, h, check); return nil })
	for i, h := range hosts {
		if isDown[i] {
			down = append(down, h)
		} else {
			serving = append(serving, h)
		}
	}
	return down, serving
}

// knownDown reports whether a member is known not to be serving. A dead BMC alone does not say so.
func knownDown(ctx context.Context, h *host.Host, check *store.ReadyCheck) bool {
	if downByRecord(h) {
		return true
	}
	if check != nil {
		return h.Probe(ctx, check) != nil
	}
	if h.PollError() == nil && h.Observe(ctx, 0) != nil {
		return true
	}
	if observed := h.Observed(); observed.Reachable {
		return !observed.Running()
	}
	// It was off when its boot was set up, and has not been seen on since.
	return h.Provisioning().Progress == lifecycle.ProgressArmed
}
