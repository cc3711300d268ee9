package pool

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// checkBoots finds what would stop a served boot, for every member at once and before any is powered off.
func (op *operation) checkBoots(ctx context.Context, p plan.Plan, held membership) error {
	if !p.Installs() || op.settings.Power == store.PowerOff || !lifecycle.GoalOf(op.settings).Serves() {
		return nil
	}
	err := op.writer.Boot.Open(ctx)
	if err == nil {
		err = parallel.Each(p.Changes, func(i int, change plan.Change) error {
			if !change.Work.Boots() {
				return nil
			}
			return held.members[i].CheckBoot(ctx)
		})
	}
	if err != nil {
		return op.refuseWith(err)
	}
	return nil
}

// checkSuccessors keeps a member whose successor's boot is not confirmed. The successor may be working too, so it stays for the next apply.
func (op *operation) checkSuccessors(p plan.Plan, added map[int]*host.Host) error {
	for i, change := range p.Changes {
		if h := added[i]; change.Action == plan.Swap && h != nil && h.Provisioning().Unconfirmed {
			op.lease.Abandon()
			return problem.Errorf(problem.BootUnconfirmed, "server %s was to replace %s, and its boot is not confirmed, so both were left running. "+
				"Apply again once it passes its `ready_check`. To roll it back and claim another server, add it to `exclude`.", h.Name(), change.Server)
		}
	}
	return nil
}
