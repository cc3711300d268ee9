// Package plan works out what an update of a claim will do, and words the warnings that say so.
//
// A plan is a pure function of prior state and configuration. Terraform shows it, and package pool computes the same
// one again at apply and does no more. For a member that stays, the plan is the steps that package lifecycle finds due.
package plan

import (
	"reflect"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Action is what an update does to the membership at one index.
type Action int

// The actions.
const (
	Keep   Action = iota
	Add           // bind and start a server at an empty index
	Swap          // the same, then release the member that was there
	Drop          // release the member
	Vacant        // leave an empty index empty for now
)

// NewServer reports whether another server will stand at the index.
func (a Action) NewServer() bool { return a == Add || a == Swap }

// Change is what an update does at one index.
type Change struct {
	Action Action
	// Server is the member that stands there, if any. From is its index before the update: only a scale-down changes that.
	Server string
	From   int
	// Work is the due steps of a member that is kept.
	Work lifecycle.Work
	// Unhealthy marks a swap for critical health, after which the old server is quarantined.
	Unhealthy bool
}

// Plan is what an update will do.
type Plan struct {
	// Changes is by index. The members to be dropped come last.
	Changes []Change
	// Prior is what the update starts from, with its members in the order of Changes.
	Prior ClaimStatus
	// Resume means that the claim's own record needs an operation, whatever its members need.
	Resume   bool
	Warnings []problem.Warning
}

// Empty reports whether there is nothing to do.
func (p Plan) Empty() bool {
	return !p.Resume && !slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action.NewServer() || c.Action == Drop || !c.Work.Empty() })
}

// Installs reports whether it adds a server or gives one a one-time boot.
func (p Plan) Installs() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action.NewServer() || c.Work.Boots() })
}

// Update works out how to bring a claim from its prior status to the settings.
func Update(prior ClaimStatus, settings store.Settings) Plan {
	p := keepAll(prior, settings)
	prior = p.Prior
	if prior.Standing == StandingSuperseded {
		return p
	}
	p.Resume = prior.Standing == StandingInterrupted || prior.Ref.Token == ""

	var warnings problem.Warnings
	excluded := scheduler.Excluded(settings)
	replace := settings.ReplaceUnhealthy && mayReplaceUnhealthy(prior, &warnings)
	for i := range p.Changes {
		change := &p.Changes[i]
		switch {
		case i >= settings.Replicas:
			change.Action = Drop
		case i >= len(prior.Members) || prior.Members[i].Lost():
			change.Action = Add
		case replace && prior.Members[i].Health == hardware.HealthCritical && !prior.Members[i].Maintenance:
			change.Action, change.Unhealthy = Swap, true
		case excluded[change.Server]:
			change.Action = Swap
		default:
			change.Work = Due(prior, settings, i)
		}
	}
	if skewed(prior, settings) {
		if waiting := p.holdBack(prior, settings); waiting != nil {
			warnings.Add("Changes to "+prior.Ref.Name+" are blocked", "While a version check fails, these are not replaced or booted: %s.", phrase.All(waiting))
		}
	}
	p.describe(prior, settings, &warnings)
	p.describeScaleDown(settings, &warnings)
	p.Warnings = warnings.List()
	return p
}

// keepAll returns a plan that does nothing yet.
func keepAll(prior ClaimStatus, settings store.Settings) Plan {
	p, members := Plan{Changes: make([]Change, max(settings.Replicas, len(prior.Members))), Prior: prior}, prior.completeMembers()
	if prior.Standing == StandingSuperseded {
		settings.ScaleDownFirst = nil
	}
	for i := range p.Changes {
		p.Changes[i].From = i
	}
	p.Prior.Members = slices.Clone(members)
	for i, from := range arrange(members, settings) {
		p.Prior.Members[i], p.Changes[i] = members[from], Change{Server: members[from].Name, From: from}
	}
	return p
}

// Due returns the steps that would be due for the member at an index if it were kept. prior is a plan's.
func Due(prior ClaimStatus, settings store.Settings, index int) lifecycle.Work {
	return prior.Members[index].due(goalAfter(prior, settings, index))
}

func goalAfter(prior ClaimStatus, settings store.Settings, index int) lifecycle.Goal {
	goal := lifecycle.GoalAt(settings, index).After(lifecycle.GoalOf(prior.Settings))
	goal.Need = prior.Members[index].need(prior.Settings, settings, goal)
	return goal
}

func (m Member) due(goal lifecycle.Goal) lifecycle.Work {
	goal.Unready = !m.Ready
	return lifecycle.Due(goal, m.Power, m.Provisioning)
}

// mayReplaceUnhealthy holds back when most members are critical: the cause is then likely outside them.
func mayReplaceUnhealthy(prior ClaimStatus, warnings *problem.Warnings) bool {
	var critical []string
	for _, member := range prior.Members {
		if member.Health == hardware.HealthCritical {
			critical = append(critical, member.Name)
		}
	}
	if 2*len(critical) <= len(prior.Members) {
		return true
	}
	warnings.Add("Unhealthy members are not being replaced ("+prior.Ref.Name+")", "%d of the %d members of %s are in critical health (%s). "+
		"When more than half are unhealthy, replace_unhealthy does nothing. Look for a shared cause, or add the members that you want replaced to `exclude`.",
		len(critical), len(prior.Members), prior.Ref.Name, phrase.Some(critical))
	return false
}

// holdBack calls off the additions and boots that no change of the configuration asked for. Power is still repaired.
func (p Plan) holdBack(prior ClaimStatus, settings store.Settings) (held []string) {
	excluded, wasExcluded := scheduler.Excluded(settings), scheduler.Excluded(prior.Settings)
	sameBoot := reflect.DeepEqual(prior.Settings.Boot, settings.Boot) && prior.Settings.Power != store.PowerOff
	for i, member := range prior.Members {
		goal := goalAfter(prior, settings, i)
		if sameBoot {
			goal.BootLimit = lifecycle.NoBoot
		}
		switch change := &p.Changes[i]; {
		case change.Action == Add:
			change.Action = Vacant
		case change.Action == Swap && (!excluded[change.Server] || wasExcluded[change.Server]), change.Work.Boots() && goal.BootLimit == lifecycle.NoBoot:
			*change = Change{Server: member.Name, From: change.From, Work: member.due(goal)}
		default:
			continue
		}
		held = append(held, member.Name)
	}
	return held
}
