package fleet

import (
	"cmp"
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

// tend does, side by side, all that takes no running member down for a reinstall.
func (op *operation) tend(ctx context.Context, plan Plan, held roster) error {
	g := goalOf(op.settings)
	return sideBySide(plan.Steps[:op.settings.Replicas], func(i int, step Step) error {
		if !step.Action.keeps() {
			return nil
		}
		m := held.members[i]
		if step.Action != Reinstall {
			return m.keep(ctx, step.Action, g, op.warnings)
		}
		if _, err := m.catchUp(ctx); err != nil {
			return err
		}
		if m.reinstallDue(g) && !m.off() {
			return nil
		}
		return m.keep(ctx, Reinstall, g, op.warnings)
	})
}

func (m *machine) reinstallDue(g goal) bool {
	return bootDue(g.boot, m.server.Annotations.Provisioned, m.server.Annotations.Revision)
}

// keep carries out a planned action on a server that stays. A BMC that gives no answer is a
// warning unless a boot was asked of it; one that refuses is an error unless nothing was asked.
func (m *machine) keep(ctx context.Context, action Action, g goal, warnings *problem.Warnings) error {
	if action == Adopt {
		// This needs no BMC, and must not wait for one: left undone, the next plan would boot the server.
		if err := m.adopt(ctx, g.boot); err != nil {
			return err
		}
	}
	err := m.drive(ctx, action, g)
	boots := action.boots() || action == Await
	switch {
	case err == nil && boots:
		return m.awaitReady(ctx, g.readyCheck)
	case err == nil && action == PowerOn:
		if err = m.awaitReady(ctx, g.readyCheck); problem.Of(err) == problem.NotReady {
			warnings.Add(string(problem.NotReady), "%v", err)
			return nil
		}
	case problem.IsMachineFault(m.unseen) && !boots && (problem.IsUnreachable(m.unseen) || action == Stay || action == Adopt):
		warnings.Unreachable(m.unseen)
		return nil
	}
	return err
}

// rollOut reinstalls the running members that are due, so that at most MaxUnavailable
// members are down at once. It stops at the first that does not come back.
func (op *operation) rollOut(ctx context.Context, plan Plan, held roster, newcomers map[int]*machine) error {
	g := goalOf(op.settings)
	w := window{op: op, busy: map[*machine]bool{}}
	var due []*machine
	for i, step := range plan.Steps[:op.settings.Replicas] {
		m := cmp.Or(newcomers[i], held.member(i))
		if m == nil {
			w.lost = append(w.lost, step.Server)
			continue
		}
		w.members = append(w.members, m)
		if step.Action == Reinstall && m.reinstallDue(g) {
			due = append(due, m)
		}
	}
	if due == nil {
		return nil
	}

	// Those that fail their check go first, as they cost nothing. They still go only a few
	// at a time: it may be only this machine that cannot reach them.
	sick, serving := partByService(ctx, due, g.readyCheck)
	reinstall := func(m *machine) error { return m.keep(ctx, Reinstall, g, op.warnings) }
	if err := inWindow(sick, op.settings.MaxUnavailable, reinstall); err != nil {
		return err
	}
	return w.pass(ctx, serving, reinstall)
}
