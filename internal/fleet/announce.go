package fleet

import (
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// announce says by name what will happen to which server.
func (p Plan) announce(settings store.Settings, held ClaimStatus, warnings *problem.Warnings) {
	names := map[Action][]string{}
	var lost, unhealthy, misfits, deferred, started []string
	selector, selectorErr := newMatcher(settings.Selector)
	for i, member := range held.Members {
		step := p.Steps[i]
		switch {
		case member.Progress == ProgressLost:
			if step.Action == Add {
				lost = append(lost, member.Name)
			}
			continue
		case step.Unhealthy:
			unhealthy = append(unhealthy, member.Name)
		default:
			names[step.Action] = append(names[step.Action], member.Name)
		}
		if step.Action == Adopt || step.Action == Await {
			also := powerAction(settings.Power, member.Power)
			names[also] = append(names[also], member.Name)
		}
		if step.Action == Drop || step.Action == Swap {
			continue
		}
		if why := selector.mismatch(member.Labels, member.Hardware); selectorErr == nil && why != nil {
			misfits = append(misfits, member.Name+" "+why.one)
		}
		if step.Action == Provision && foundRunning(member.Observed, member.Provisioning) && settings.IfRunning == store.IfRunningSkip {
			started = append(started, member.Name)
		}
		if !member.Reachable && settings.Power != store.PowerOff && step.Action == Stay && bootDue(settings.Boot, member.Provisioned, member.BootRevision) {
			deferred = append(deferred, member.Name)
		}
	}

	say := func(servers []string, summary, detail string) {
		if servers != nil {
			// Terraform shows only one of the warnings that share a heading.
			warnings.Add(summary+" ("+held.Ref.Name+")", "In %s: %s. %s", held.Ref.Name, allOf(servers), detail)
		}
	}
	leaving := fmt.Sprintf("on_release is %q.", settings.OnRelease)
	say(names[Reinstall], WillReinstall, reinstallDetail(settings, len(names[Reinstall])))
	say(names[Provision], WillProvision, ProvisionDetail)
	say(started, string(problem.StartedRunning), "A server that is running is not booted, so this apply will fail. Power it off, or set `if_running`.")
	say(names[Swap], "Servers will be swapped", "They are excluded. Each is released once another is ready at its index; "+leaving)
	say(unhealthy, "Unhealthy servers will be swapped", "Each is powered off and quarantined once another is ready at its index.")
	say(lost, "Lost servers will be made up for", "The store no longer gives them to this claim. Nothing is done to release them; free servers take their indexes.")
	say(names[Drop], "Servers will be released", leaving)
	say(names[PowerOff], "Servers will be powered off", "The configuration says power = \"off\".")
	say(names[PowerOn], "Servers will be powered on", "They boot from their disks.")
	say(names[Await], "An unfinished boot will be waited for", "Nothing is reinstalled again. To do that, change boot.revision.")
	say(deferred, "A boot is put off", "Their BMCs were not seen at the last look. The first plan whose refresh sees them will plan it.")
	say(misfits, noLongerFits, "Held servers stay: a selector governs only the choice of new servers.")
}

// powerAction is the change of power that comes with an action which is mainly about something else.
func powerAction(wanted store.Power, state hardware.PowerState) Action {
	switch {
	case wanted == store.PowerOff && state != hardware.PowerOff:
		return PowerOff
	case wanted == store.PowerOn && PowerToHold(state) == store.PowerOff:
		return PowerOn
	}
	return Stay
}

// announceLeftovers names the servers that an interrupted operation left bound. They are not members, so no step does.
func (r roster) announceLeftovers(claim string, warnings *problem.Warnings) {
	say := func(machines []*machine, summary, detail string) {
		var names []string
		for _, m := range machines {
			names = append(names, m.server.Name)
		}
		if names != nil {
			warnings.Add(summary+" ("+claim+")", "In %s: %s. %s", claim, allOf(names), detail)
		}
	}
	say(r.leaving, "An unfinished release will be finished", "An earlier apply took them out of the claim. "+
		"The next one releases them, as on_release said then, even if the configuration has been changed back.")
	say(r.joining, "An earlier apply was adding servers", "With the same settings, the next apply goes on with them. "+
		"Otherwise it hands them back, and powers off those that were powered on for this claim.")
}

// The headings and text of the warnings that a one-time boot is coming.
const (
	WillReinstall   = "Servers will be reinstalled"
	WillProvision   = "Servers will be provisioned"
	ProvisionDetail = "Each is booted once from boot.device, which may erase its disks."
)

func reinstallDetail(settings store.Settings, n int) string {
	detail := fmt.Sprintf("boot.revision is now %q. Each is powered off and booted once from boot.device, which may erase its disks.", orZero(settings.Boot).Revision)
	if n > settings.MaxUnavailable {
		detail += fmt.Sprintf(" They go %d at a time.", settings.MaxUnavailable)
		if settings.ReadyCheck == nil {
			detail += " With no ready_check, the next starts as soon as the last has power."
		}
	}
	return detail
}
