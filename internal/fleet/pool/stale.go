package pool

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkPlan refuses a plan that was made for another claim than the store has now.
func (op *operation) checkPlan(p plan.Plan, prior plan.ClaimStatus, held membership) error {
	claim := op.claim()
	stale := func(what string) error {
		return op.refuse("the %s of claim %s changed since the plan was made, so nothing was done. Run `terraform plan` again.", what, claim.Name)
	}
	if len(claim.Members) != len(prior.Members) && slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Action == plan.Drop && c.From < op.settings.Replicas }) {
		return stale("members")
	}
	for i := range max(len(p.Changes), len(claim.Members)) {
		var change plan.Change
		if i < len(p.Changes) {
			change = p.Changes[i]
		}
		h := held.member(i)
		empty := change.Action == plan.Add || change.Action == plan.Vacant
		if h == nil && change.Action == plan.Keep && i < op.settings.Replicas || h != nil && (h.Name() != change.Server || empty) {
			return stale("members")
		}
	}
	if !claim.Finished {
		return nil
	}
	importing := op.ref.Token == ""
	if importing && op.ref.ID != claim.ImportID() {
		return stale("owner")
	}
	if !prior.Settings.Equal(claim.Settings) {
		prior.Settings = claim.Settings
		if importing || !reflect.DeepEqual(plan.Update(prior, op.settings).Changes, p.Changes) {
			return stale("settings")
		}
	}
	if err := plan.CheckScale(prior, op.settings); err != nil {
		return op.refuseWith(err)
	}
	if err := op.checkStillInMaintenance(released(p, held)); err != nil {
		return err
	}
	var dropped []string
	for _, change := range p.Changes[op.settings.Replicas:] {
		dropped = append(dropped, change.Server)
	}
	_, abandoned := op.splitPending(p, held)
	return op.checkShown(dropped, nil, slices.Concat(held.leaving, abandoned))
}

// checkRelease refuses a destroy that would do more than its plan showed.
func (op *operation) checkRelease(prior plan.ClaimStatus, held membership) error {
	if err := cmp.Or(plan.CheckDestroy(prior.Ref.Name, prior.Settings), plan.CheckDestroy(prior.Ref.Name, op.settings)); err != nil {
		return op.refuseWith(err)
	}
	if applied := op.settings.OnRelease; prior.Settings.OnRelease == store.ReleaseKeepRunning && applied != store.ReleaseKeepRunning {
		return op.refuse("claim %s was last applied with on_release = %q, and the plan did not show that its servers would be powered off. "+
			"Nothing was done. Plan again, with a refresh.", op.claim().Name, applied)
	}
	if now := lifecycle.ReleaseBy(op.settings, "").Wipe.Mode; !lifecycle.ReleaseBy(prior.Settings, "").Wipe.Mode.Covers(now) {
		return op.refuse("claim %s was last applied with on_release = \"wipe\" and the mode %q, and the plan did not show that its servers would be wiped in that mode. "+
			"Nothing was done. Plan again, with a refresh.", op.claim().Name, now)
	}
	if err := op.checkStillInMaintenance(held.present()); err != nil {
		return err
	}
	var shown []string
	for _, member := range prior.Members {
		if !member.Lost() {
			shown = append(shown, member.Name)
		}
	}
	return op.checkShown(shown, held.present(), slices.Concat(held.leaving, held.pending))
}

// checkStillInMaintenance refuses to power off or wipe a server of which the plan said that it would only be quarantined.
func (op *operation) checkStillInMaintenance(leaving []*host.Host) error {
	ended, _ := split(leaving, func(h *host.Host) bool {
		return h.Server().Declared.Maintenance == "" && slices.Contains(op.ref.Checkpoint.Maintenance, h.Name())
	})
	if ended == nil || op.settings.OnRelease == store.ReleaseKeepRunning {
		return nil
	}
	return op.refuse("the plan showed that claim %s would release these servers untouched, but they are no longer in maintenance: %s. "+
		"Nothing was done. Plan again, with a refresh.", op.claim().Name, phrase.Some(names(ended)))
}

// checkShown refuses to release a server that the plan named neither in shown nor as a leftover.
func (op *operation) checkShown(shown []string, members, leftovers []*host.Host) error {
	seen := op.ref.Checkpoint
	shown = slices.Concat(shown, seen.Leaving, seen.Pending)
	// Terraform replaces a tainted resource without its checkpoint, so no refresh could make its leftovers known.
	leftovers = slices.DeleteFunc(leftovers, func(h *host.Host) bool { return seen.Claim == nil || untouched(h.Server().Binding) })
	unnamed := slices.DeleteFunc(names(slices.Concat(members, leftovers)), func(name string) bool { return slices.Contains(shown, name) })
	if len(unnamed) == 0 {
		return nil
	}
	return op.refuse("this apply would release servers of claim %s that its plan did not name (%s), so nothing was done. Plan again, with a refresh.",
		op.claim().Name, phrase.Some(unnamed))
}

// untouched reports whether a leftover is handed back with no call to its BMC.
func untouched(b *store.Binding) bool { return !b.Written && (b.Release == nil || b.Release.Rollback) }

// refuse ends an operation before its first change. An interrupted one's work stays for a plan that shows it, and is not rolled back.
func (op *operation) refuse(format string, args ...any) error {
	return op.refuseWith(problem.Errorf(problem.StalePlan, format, args...))
}

func (op *operation) refuseWith(err error) error {
	if op.lease.TookOver {
		op.lease.Abandon()
	}
	return err
}
