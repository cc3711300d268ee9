package power

import (
	"cmp"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func (s Settings) title() string {
	return cmp.Or(s.ServerName, s.BMC.Address, "(known after apply)")
}

// newClaim reports whether an update is for another claim, and not only for the same one's next owner.
func newClaim(before, after Settings) bool {
	return store.ClaimID(before.ClaimID) != store.ClaimID(after.ClaimID)
}

// PlanCreate returns the warnings for a resource that has not seen its server yet.
func PlanCreate(settings Settings) []problem.Warning {
	var warnings problem.Warnings
	switch name, note := settings.title(), plan.AdoptionNote(settings.Boot); {
	case settings.Power == store.PowerOff:
		warnings.Add("This change may power off a running server ("+name+")", "Server %s is powered off if it is running. The configuration says power = \"off\".%s", name, note)
	case settings.Boot != nil && settings.BMC.Address == "":
		warnings.Add("This change provisions servers ("+name+")", "Server %s, unless this claim has already provisioned it. "+
			"It is booted once from boot.device, which may erase its disks.%s", name, note)
	}
	return warnings.List()
}

// PlanUpdate decides, from prior state and configuration alone, what an update of one machine's power does.
func PlanUpdate(before, after Settings, prior Status) (lifecycle.Work, []problem.Warning) {
	if newClaim(before, after) {
		return lifecycle.Work{}, PlanCreate(after)
	}
	if prior.Revoked {
		return lifecycle.Work{}, nil
	}
	// The claim's if_running is not known here, so the plan allows for the most that it can ask.
	goal := after.goal().After(before.goal())
	goal.IfRunning = store.IfRunningPowerOff
	return due(after, goal, prior)
}

// PlanDestroy returns what destroying the resource does, and its warnings.
func PlanDestroy(settings Settings, prior Status, powerOff bool) (lifecycle.Work, []problem.Warning) {
	if prior.Revoked {
		return lifecycle.Work{}, nil
	}
	work, warnings := due(settings, lifecycle.Goal{Power: store.PowerIgnore}, prior)
	if name := settings.title(); powerOff {
		warnings = append(warnings, problem.Warning{
			Summary: "This change powers off servers (" + name + ")",
			Detail:  "Server " + name + " is powered off if it is running. The resource has on_destroy = \"power_off\".",
		})
	}
	return work, warnings
}

func due(settings Settings, goal lifecycle.Goal, prior Status) (lifecycle.Work, []problem.Warning) {
	prior.Maintenance = prior.Grant.Checkpoint.Maintenance != nil
	work := lifecycle.Due(goal, prior.Power, prior.Provisioning)
	return work, plan.Server(plan.Member{Name: settings.title(), Observed: prior.Observed, Provisioning: prior.Provisioning}, goal, work)
}
