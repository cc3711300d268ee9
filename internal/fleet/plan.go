package fleet

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Action is what an update does at one index.
type Action int

// The actions.
const (
	Stay      Action = iota
	Add              // bind and start a server at an empty index
	Swap             // the same, then release the member that was there
	Drop             // release the member
	Provision        // the first one-time boot of a member
	Reinstall        // another one-time boot, for a new revision
	Adopt            // count the member as provisioned as it is
	Await            // see through a boot that was started
	PowerOn
	PowerOff
	Vacant // leave an empty index empty for now
)

// NewServer reports whether another server will stand at the index.
func (a Action) NewServer() bool { return a == Add || a == Swap }

// keeps reports whether the member at the index stays.
func (a Action) keeps() bool { return !a.NewServer() && a != Drop && a != Vacant }

func (a Action) boots() bool { return a == Provision || a == Reinstall }

// Step is the action at one index.
type Step struct {
	Action Action
	// Server is the member that stands there now, if any.
	Server string
	// Unhealthy marks a swap for critical health, after which the old server is quarantined.
	Unhealthy bool
}

// Plan is what an update will do. It is a pure function of prior state and
// configuration, so that the apply does exactly what the plan said.
type Plan struct {
	// Steps is by index.
	Steps []Step
	// Tidy means that the claim's own record needs an operation, whatever the steps.
	Tidy     bool
	Warnings []problem.Warning
}

// Empty reports whether there is nothing to do.
func (p Plan) Empty() bool {
	return !p.Tidy && !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action != Stay && s.Action != Vacant })
}

// installs reports whether it adds a server or boots one from its image.
func (p Plan) installs() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action.NewServer() || s.Action.boots() })
}

// PlanUpdate works out how to bring what is held under the settings before to the settings after.
func PlanUpdate(before, after store.Settings, held ClaimStatus) Plan {
	plan := Plan{Steps: make([]Step, max(after.Replicas, len(held.Members)))}
	for i, member := range held.Members {
		plan.Steps[i].Server = member.Name
	}
	if held.Standing == StandingSuperseded {
		return plan
	}
	plan.Tidy = held.Standing == StandingInterrupted || held.Ref.Token == ""

	var warnings problem.Warnings
	excluded := setOf(after.Exclude)
	replace := after.ReplaceUnhealthy && mayReplaceUnhealthy(held, &warnings)
	for i := range plan.Steps {
		step := &plan.Steps[i]
		switch {
		case i >= after.Replicas:
			step.Action = Drop
		case i >= len(held.Members) || held.Members[i].Progress == ProgressLost:
			step.Action = Add
		case replace && held.Members[i].Health == hardware.HealthCritical:
			step.Action, step.Unhealthy = Swap, true
		case excluded[step.Server]:
			step.Action = Swap
		default:
			step.Action = memberAction(goalOf(before), goalOf(after), held.Members[i].Observed, held.Members[i].Provisioning)
		}
	}
	if skewed(before, after, held) {
		if waiting := plan.holdBack(before, after, held.Members); waiting != nil {
			warnings.Add("Work on "+held.Ref.Name+" is held back", "While a version check fails, these are not replaced or booted: %s.", allOf(waiting))
		}
	}
	plan.announce(after, held, &warnings)
	plan.Warnings = warnings.List()
	return plan
}

// PlanRelease is the plan for giving up all that is held.
func PlanRelease(settings store.Settings, held ClaimStatus) Plan {
	none := settings
	none.Replicas, none.ReplaceUnhealthy, none.Kubernetes = 0, false, nil
	return PlanUpdate(settings, none, held)
}

// mayReplaceUnhealthy holds back when most members are critical: the cause is then likely outside them.
func mayReplaceUnhealthy(held ClaimStatus, warnings *problem.Warnings) bool {
	var critical []string
	for _, member := range held.Members {
		if member.Health == hardware.HealthCritical {
			critical = append(critical, member.Name)
		}
	}
	if 2*len(critical) <= len(held.Members) {
		return true
	}
	warnings.Add("Unhealthy members are not being replaced ("+held.Ref.Name+")", "%d of the %d members of %s are in critical health (%s). With over half, "+
		"replace_unhealthy does nothing. Look for a shared cause, or name the ones to swap in `exclude`.",
		len(critical), len(held.Members), held.Ref.Name, someOf(critical))
	return false
}

// memberAction decides for a server that stays.
func memberAction(before, after goal, live Observed, p Provisioning) Action {
	seen := live.Power != hardware.PowerUnknown
	// After a failed update the state has no boot yet, though this very boot is under way.
	underWay := p.Progress == ProgressBooting && !bootDue(after.boot, p.Provisioned, p.BootRevision)
	bootAdded := before.boot == nil && after.boot != nil && !underWay
	mayBeRunning := live.Power != hardware.PowerOff && (seen || before.power != store.PowerOff)
	due := after.power != store.PowerOff && bootDue(after.boot, p.Provisioned, p.BootRevision)
	switch {
	case bootAdded && mayBeRunning, after.boot != nil && p.Provisioned && p.BootRevision == nil:
		return Adopt
	case !seen && (after.power == before.power || after.power == store.PowerIgnore || due):
		return Stay
	case due && p.Provisioned:
		return Reinstall
	case due && foundRunning(live, p) && after.ifRunning == store.IfRunningAdopt:
		return Adopt
	case due:
		return Provision
	case after.power == store.PowerOff && live.Power != hardware.PowerOff:
		return PowerOff
	case p.Progress == ProgressBooting && (after.power == store.PowerOn || after.power == store.PowerIgnore && live.Power == hardware.PowerOn):
		return Await
	case after.power == store.PowerOn && live.Power != hardware.PowerOn:
		return PowerOn
	}
	return Stay
}

// foundRunning reports whether a server runs although its holder has not booted it.
func foundRunning(live Observed, p Provisioning) bool {
	return live.Power == hardware.PowerOn && !p.Provisioned && p.Progress == ProgressSettled
}
