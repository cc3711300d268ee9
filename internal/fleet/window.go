package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// window keeps a rollout within max_unavailable. It counts again as it goes,
// since an image may pass its check and fail a little later.
type window struct {
	op *operation
	// members stand at the pool's indexes, and lost names the indexes that none could be found for.
	members []*machine
	lost    []string

	// busy are being worked on. down names the others that were not serving when they were counted.
	busy    map[*machine]bool
	down    []string
	counted time.Time
}

// pass works on the queue in order. After a failure it starts no more, and lets those in flight finish.
func (w *window) pass(ctx context.Context, queue []*machine, work func(*machine) error) (err error) {
	type outcome struct {
		m   *machine
		err error
	}
	outcomes := make(chan outcome, len(queue))
	collect := func() {
		o := <-outcomes
		delete(w.busy, o.m)
		err = errors.Join(err, o.err)
	}
	for len(queue) > 0 && err == nil {
		if err = w.count(ctx); err != nil {
			break
		}
		if len(outcomes) > 0 || w.room() <= 0 {
			collect()
			continue
		}
		m := queue[0]
		queue, w.busy[m] = queue[1:], true
		go func() { outcomes <- outcome{m, work(m)} }()
	}
	for len(w.busy) > 0 {
		collect()
	}
	return err
}

func (w *window) room() int { return w.op.settings.MaxUnavailable - len(w.down) - len(w.busy) }

// count fails if there is no room and no work in flight that would make some.
func (w *window) count(ctx context.Context) error {
	patience := w.op.fleet.opts.LeaseDuration
	stuck := func() bool { return w.room() <= 0 && len(w.busy) == 0 }
	if time.Since(w.counted) < patience/10 && !stuck() {
		return nil
	}
	// One lost probe should not end a rollout.
	err := bmc.Poll(ctx, patience/5, func() (bool, error) {
		others := slices.DeleteFunc(slices.Clone(w.members), func(m *machine) bool { return w.busy[m] })
		down, _ := partByService(ctx, others, w.op.settings.ReadyCheck)
		w.down, w.counted = slices.Clone(w.lost), time.Now()
		for _, m := range down {
			w.down = append(w.down, m.server.Name)
		}
		return !stuck(), context.Cause(ctx)
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return problem.Errorf(problem.RolloutBlocked, "the rollout of %s cannot take a member down: max_unavailable is %d, and already down: %s. "+
			"Repair them, swap them for free servers with `exclude`, or raise `max_unavailable`. The next apply goes on from here.",
			w.op.claim.Name, w.op.settings.MaxUnavailable, someOf(w.down))
	}
	return err
}

func partByService(ctx context.Context, machines []*machine, check *store.ReadyCheck) (down, serving []*machine) {
	isDown := make([]bool, len(machines))
	_ = sideBySide(machines, func(i int, m *machine) error { isDown[i] = m.down(ctx, check); return nil })
	for i, m := range machines {
		if isDown[i] {
			down = append(down, m)
		} else {
			serving = append(serving, m)
		}
	}
	return down, serving
}

// down reports whether a member is known not to be serving. A dead BMC alone does not say so.
func (m *machine) down(ctx context.Context, check *store.ReadyCheck) bool {
	if check != nil {
		return m.fleet.probe(ctx, m.server, check) != nil
	}
	if m.unseen == nil && m.look(ctx, 0) != nil {
		return true
	}
	if live := m.live(); live.Reachable {
		return live.Power != hardware.PowerOn
	}
	// It was off when its override was set, and has not been seen on since.
	stage := m.server.Annotations.Stage
	return stage == store.StageArmed || stage == store.StageResetSent
}
