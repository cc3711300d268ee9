package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkBaselines reads every member that may need firmware or settings, before any is powered off.
// The plan then loses the restarts of those that already match.
func (op *operation) checkBaselines(ctx context.Context, p plan.Plan, held membership) error {
	err := parallel.Each(p.Changes, func(i int, change plan.Change) error {
		if change.Action != plan.Keep || held.member(i) == nil {
			return nil
		}
		needed, err := held.members[i].CheckBaseline(ctx, lifecycle.GoalAt(op.settings, i), change.Work)
		if !needed {
			p.Changes[i].Work.Need = lifecycle.NeedsNothing
		}
		return err
	})
	if err != nil {
		return op.refuseWith(err)
	}
	return nil
}

// resumeTrials leaves out the members that are to leave, so that swapping one that failed lets the others go on.
func resumeTrials(p plan.Plan, held membership, pending *pendingServers) {
	var hosts []*host.Host
	for i, change := range p.Changes {
		if h := held.member(i); h != nil && change.Action == plan.Keep {
			hosts = append(hosts, h)
		}
	}
	host.ResumeTrials(slices.AppendSeq(hosts, maps.Values(pending.hosts)))
}

// warnOfBaseline says where an apply that succeeded has not had the effect that its user may expect.
func (op *operation) warnOfBaseline(members []plan.Member) {
	if !baseline.Used(op.settings) || len(members) == 0 {
		return
	}
	name := op.claim().Name
	var behind []string
	for i, member := range members {
		if len(member.Drift) > 0 && i >= op.settings.Partition && op.settings.Power != store.PowerOff {
			behind = append(behind, member.Name)
		}
	}
	if behind != nil {
		op.warnings.Add("Servers do not have their firmware and settings yet ("+name+")", "In %s: %s. This apply does not restart a server that was adopted, "+
			"is in maintenance or is still installing. `drift` lists the differences. Plan again.", name, phrase.All(behind))
	}
	unmatched := func(list string, entries int, matches func(plan.Member) bool) {
		if entries > 0 && !slices.ContainsFunc(members, matches) {
			op.warnings.Add(list+" matches no server ("+name+")", "No entry of `%s` matches the manufacturer and model of any server of %s. Compare them with the servers' `hardware`.", list, name)
		}
	}
	unmatched("bios", len(op.settings.BIOS), func(m plan.Member) bool { return len(baseline.For(op.settings, m.Hardware).BIOS) > 0 })
	if firmware := op.settings.Firmware; firmware != nil {
		unmatched("firmware.updates", len(firmware.Updates), func(m plan.Member) bool { return scheduler.UpdatesFor(firmware, m.Hardware) != nil })
	}
}
