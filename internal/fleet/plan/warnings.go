package plan

import (
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// notices groups servers under the warning that names them. Its order is that of first use.
type notices struct {
	claim   string
	order   []problem.Warning
	servers map[problem.Warning][]string
	// ifRunningUnknown is set for a baremetal_power_state, whose plan cannot see its claim's if_running.
	ifRunningUnknown bool
	// wipeNeeds is by server, and is filled on first use.
	wipeNeeds map[string]store.WipeMode
}

func (n *notices) add(server, summary, detail string) {
	key := problem.Warning{Summary: summary, Detail: detail}
	if n.servers == nil {
		n.servers = map[problem.Warning][]string{}
	}
	if n.servers[key] == nil {
		n.order = append(n.order, key)
	}
	n.servers[key] = append(n.servers[key], server)
}

func (n *notices) addTo(warnings *problem.Warnings) {
	headings := map[string]int{}
	for _, key := range n.order {
		// Terraform shows only one of the warnings that share a heading.
		heading := key.Summary + " (" + n.claim + ")"
		if headings[key.Summary]++; headings[key.Summary] > 1 {
			heading = fmt.Sprintf("%s (%s, group %d)", key.Summary, n.claim, headings[key.Summary])
		}
		warnings.Add(heading, "In %s: %s. %s", n.claim, phrase.All(n.servers[key]), key.Detail)
	}
}

// NoLongerFits is the heading for a member that a new claim would not take.
const NoLongerFits = "A held server no longer fits"

// describe says by name what will happen to which server.
func (p Plan) describe(prior ClaimStatus, settings store.Settings, warnings *problem.Warnings) {
	n := notices{claim: prior.Ref.Name}
	selector, selectorErr := scheduler.NewMatcher(settings.Selector)
	reinstalls := 0
	for _, change := range p.Changes {
		if change.Work.Reinstall {
			reinstalls++
		}
	}
	goal, pace := lifecycle.GoalOf(settings), rolloutPace(settings, reinstalls)
	for i, member := range prior.Members {
		if p.Changes[i].Action != Keep && !member.Lost() && lifecycle.AddsBoot(prior.Settings.Boot, settings.Boot) {
			// One that is to leave is adopted too, in case the apply fails and it stays.
			n.addAdoption(member, goal, Due(prior, settings, i))
		}
		switch change := p.Changes[i]; {
		case change.Action == Add && slices.Contains(prior.Ref.Checkpoint.Leaving, member.Name):
			n.add(member.Name, "This change replaces wiped members", "An earlier destroy began to wipe them, which cannot be undone. Free servers will replace them, "+
				"and the same servers may be chosen again.")
		case change.Action == Add:
			n.add(member.Name, "This change replaces missing members", "The store shows that this claim no longer holds them. They are not touched, "+
				"and free servers will replace them.")
		case member.Lost():
		case change.Unhealthy:
			n.add(member.Name, "This change swaps unhealthy servers", "Each is powered off and quarantined "+successor(settings)+".")
		case change.Action == Swap:
			n.addRelease(prior, member, settings, "This change swaps servers", "They are excluded. Each is released "+successor(settings)+". "+releaseDetail(settings))
		case change.Action == Drop:
			n.addRelease(prior, member, settings, releaseHeading(settings), releaseDetail(settings))
		default:
			n.addWork(member, goal, change.Work, pace)
			n.addBaseline(member, prior.Settings, settings, change.Work)
			if prior.Settings.Boot.Installs() {
				n.addIdleAgent(member, change.Work)
			}
			if change.Work.Runs(lifecycle.ClearLeftovers) {
				n.add(member.Name, "A leftover boot will be cleared", "An earlier run left a boot override or an image, for example because a wipe was interrupted. "+
					"The override is cleared and the image is ejected.")
			}
			if member.BootLeft && prior.Settings.OnRelease == store.ReleaseWipe && member.Power != hardware.PowerOff {
				n.add(member.Name, "A server may have been started for a wipe", "No disk was touched. If its console shows the agent or the firmware's set-up, restart it with baremetal_power_cycle.")
			}
			if why := selector.Mismatch(member.Labels, member.Hardware); selectorErr == nil && why != nil {
				n.add(member.Name+" "+why.One, NoLongerFits, "Held servers stay in the claim, because a selector only applies when new servers are chosen.")
			}
		}
	}
	n.addLeftovers(prior)
	n.addTo(warnings)
	below := p.Changes[:min(settings.Partition, settings.Replicas)]
	if settings.Boot != nil && len(prior.Members) > 0 && slices.ContainsFunc(below, func(c Change) bool { return c.Action.NewServer() }) {
		warnings.Add("A new server below the partition gets the new revision ("+prior.Ref.Name+")", "The configuration has only revision %q, "+
			"so a server that joins %s gets that revision, whatever its index.", settings.Boot.Revision, prior.Ref.Name)
	}
	if slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action.NewServer() }) {
		warnOfTakingRunning(prior.Ref.Name, settings, warnings)
	}
}

const (
	provisions = "This change provisions servers"
	powersOff  = "This change powers off servers"
)

// BootDetail follows "is", and says what a one-time boot does to a server.
func BootDetail(boot *store.Boot) string {
	if boot.Installs() {
		return "given install.image, which overwrites one of its disks."
	}
	return "booted once from boot.device, which may erase its disks."
}

// addIdleAgent warns of a member that stays on after its failed install is cancelled.
func (n *notices) addIdleAgent(member Member, work lifecycle.Work) {
	if !work.Undoes() || member.Progress != lifecycle.ProgressFailed || member.Power == hardware.PowerOff {
		return
	}
	detail := "An earlier apply started it for an install that did not finish, so its disk may have nothing that boots."
	if member.Provisioned {
		detail = "An earlier apply started it for an install, and touched no disk. If its console shows the agent, restart it with baremetal_power_cycle."
	}
	n.add(member.Name, "A server may still be running the agent", detail)
}

// addWork words one member's due steps.
func (n *notices) addWork(member Member, goal lifecycle.Goal, work lifecycle.Work, pace string) {
	say := func(summary, detail string) { n.add(member.Name, summary, detail) }
	bootDetail, revision := BootDetail(goal.Boot), goal.Boot.Attribute()+".revision"
	if work.Runs(lifecycle.KeepMember) {
		say("This change cancels an unfinished release", "An earlier apply began to release them. They stay in the claim.")
	}
	if work.Undoes() {
		say("This change cancels an unfinished boot", "An earlier apply set up a one-time boot that the configuration no longer asks for. "+
			"Its override is cleared and its image is ejected. If a server was powered on and off again by hand since then, it may have run that boot.")
	}
	n.addAdoption(member, goal, work)
	unlessAdopted := ""
	if goal.IfRunning == store.IfRunningAdopt || n.ifRunningUnknown {
		unlessAdopted = AdoptionNote(goal.Boot)
	}
	switch {
	case work.Withheld:
		say("Servers in maintenance are left alone", "They differ from the configuration. After you remove a server's `maintenance`, the next plan shows its change.")
		return
	case work.Blocked:
		say(string(problem.StartedRunning), "A server that is running is not booted, so the apply fails. Power it off, or set `if_running`.")
	case work.Reinstall:
		say("This change reinstalls servers", fmt.Sprintf("%s is now %q. Each is powered off and %s%s", revision, goal.Boot.Revision, bootDetail, pace))
		if member.Progress.Started() && member.BootRevision != nil {
			say("An unfinished boot can no longer be cancelled", fmt.Sprintf("Each has started its boot with revision %q, so its disks may already be overwritten. "+
				"To leave it as it is, set %s to that revision.", *member.BootRevision, revision))
		}
	case work.Boots() && member.Progress == lifecycle.ProgressFailed:
		say(provisions, "An earlier apply powered each on for a boot that failed. Each is powered off and "+bootDetail)
	case work.Boots() && work.Has(lifecycle.Disrupts):
		say(provisions, "Each is powered off if it is running and `if_running` allows that, and "+bootDetail+unlessAdopted)
	case work.Boots():
		say(provisions, "Each is "+bootDetail+unlessAdopted)
	case work.Need == lifecycle.NeedsRestart, work.Runs(lifecycle.LeaveSetup):
	case work.Has(lifecycle.Disrupts):
		say(powersOff, "The configuration says power = \"off\".")
	case work.Runs(lifecycle.PowerOn) && !work.Runs(lifecycle.WaitPowerOff):
		say("This change powers on servers", "They boot from their disks.")
	case work.Runs(lifecycle.AfterReady) && member.OutOfService && goal.Hooks.AfterReady != nil:
		say("This change runs after_ready", "An earlier apply did not bring them back into service.")
	}
	switch {
	case work.Runs(lifecycle.ConfirmBoot) && !member.Ready && goal.Boot != nil:
		say("The files of an unfinished boot are no longer served", "The apply that served the files has ended, so they are ejected. "+
			"The boot is accepted if `ready_check` can confirm it. Otherwise each server is left as it is, and is not ready. To reinstall, change "+revision+".")
	case member.Progress == lifecycle.ProgressUnconfirmed && !work.Runs(lifecycle.Finish):
		say(string(problem.BootUnconfirmed), lifecycle.ExplainUnconfirmed(goal))
	case work.Runs(lifecycle.Finish) && !work.Boots():
		say("This change finishes an unfinished boot", "The boot has started, so it is not repeated. To reinstall, change "+revision+".")
	case work.Deferred && member.Power == hardware.PowerUnknown:
		say("A boot is postponed", "The BMC was not reachable at the last refresh. The boot will be planned as soon as a refresh reaches the BMC.")
	case member.Progress == lifecycle.ProgressArmed && !work.Undoes() && !work.Boots():
		say("An unfinished boot cannot be cancelled yet", "The BMC was not reachable at the last refresh, and may still have a one-time boot set. "+
			"Do not power the server on until an apply has cleared it.")
	}
}

// addAdoption warns of a revision that a member is given without a boot.
func (n *notices) addAdoption(member Member, goal lifecycle.Goal, work lifecycle.Work) {
	revision := lifecycle.RevisionToRecord(member.BootRevision, goal.Boot)
	if !work.Runs(lifecycle.AdoptServer) || revision == nil || *revision == "" {
		return
	}
	replaced := ""
	if was := member.BootRevision; was != nil && *was != "" {
		replaced = fmt.Sprintf(" in place of %q", *was)
	}
	n.add(member.Name, "A revision is only recorded", fmt.Sprintf("Each may be in use, so it is not booted: it keeps the system that it has, and gets boot_revision = %q%s. "+
		"To reinstall it, change %s.revision in a later apply.", *revision, replaced, goal.Boot.Attribute()))
}

// AdoptionNote is a sentence to append where a plan cannot tell whether a server will be booted or adopted. It is empty if there is no revision.
func AdoptionNote(boot *store.Boot) string {
	if boot == nil || boot.Revision == "" {
		return ""
	}
	return fmt.Sprintf(" A server that if_running adopts is not booted: revision %q is only recorded for it.", boot.Revision)
}

func rolloutPace(settings store.Settings, reinstalls int) string {
	switch {
	case reinstalls <= settings.MaxUnavailable:
		return ""
	case settings.ReadyCheck == nil && settings.PhoneHome == nil && lifecycle.GoalOf(settings).WaitsForPowerOff():
		return fmt.Sprintf(" They are reinstalled %d at a time. With no ready_check, the next starts as soon as the previous one is installed and powered on again.",
			settings.MaxUnavailable)
	case settings.ReadyCheck == nil && settings.PhoneHome == nil:
		return fmt.Sprintf(" They are reinstalled %d at a time. With no ready_check, the next starts as soon as the previous one is powered on.", settings.MaxUnavailable)
	}
	return fmt.Sprintf(" They are reinstalled %d at a time.", settings.MaxUnavailable)
}

// successor says how far a new member gets before the old one is released, by the steps that are due for a free server.
func successor(settings store.Settings) string {
	goal := lifecycle.GoalOf(settings)
	goal.Joining = true
	switch work := lifecycle.Due(goal, hardware.PowerOff, lifecycle.Provisioning{}); {
	case work.Runs(lifecycle.WaitReady), work.Runs(lifecycle.WaitCall):
		return "once its replacement is ready"
	case work.Runs(lifecycle.PowerOn):
		return "as soon as its replacement is powered on, even if that server's operating system is not up yet"
	}
	return fmt.Sprintf("as soon as its replacement is claimed, because power = %q does not start the replacement", settings.Power)
}

// warnOfTakingRunning is for servers that are chosen at apply, so it can name one only if the configuration does.
func warnOfTakingRunning(claim string, settings store.Settings, warnings *problem.Warnings) {
	if settings.IfRunning == store.IfRunningPowerOff || settings.IfRunning == store.IfRunningAdopt && settings.Power == store.PowerOff {
		which := "any free server that it takes"
		if settings.ServerName != "" {
			which = "server " + settings.ServerName
		}
		warnings.Add("This change may power off a running server ("+claim+")", "With if_running = %q, %s powers off %s if that is running.", settings.IfRunning, claim, which)
	}
	if note := AdoptionNote(settings.Boot); settings.IfRunning == store.IfRunningAdopt && note != "" {
		warnings.Add("This change may adopt a running server ("+claim+")", "Claim %s may take a server that is running.%s", claim, note)
	}
}

// Create returns the warnings for a new claim.
func Create(name string, settings store.Settings) []problem.Warning {
	var warnings problem.Warnings
	if settings.Replicas > 0 {
		warnOfTakingRunning(name, settings, &warnings)
	}
	return warnings.List()
}

// Destroy returns the warnings for releasing a whole claim. next is the settings of the claim that replaces it, if any.
func Destroy(prior ClaimStatus, next *store.Settings) []problem.Warning {
	if prior.Standing == StandingSuperseded {
		return nil
	}
	n := notices{claim: prior.Ref.Name}
	detail := releaseDetail(prior.Settings) + " A destroy uses the setting that was last applied. To use another, apply it first."
	if next != nil && next.Boot != nil {
		detail += " The claim is being replaced. The new one boots the servers that it takes, and may take the same machines, even under new names, and reinstall them."
	}
	for _, member := range prior.completeMembers() {
		if !member.Lost() {
			n.addRelease(prior, member, prior.Settings, releaseHeading(prior.Settings), detail)
		}
	}
	n.addUnappliedWipe(prior)
	n.addLeftovers(prior)
	var warnings problem.Warnings
	n.addTo(&warnings)
	return warnings.List()
}

// Server returns the warnings for the due steps of a server whose power has a resource of its own.
func Server(member Member, goal lifecycle.Goal, work lifecycle.Work) []problem.Warning {
	n := notices{claim: member.Name, ifRunningUnknown: true}
	n.addWork(member, goal, work, "")
	var warnings problem.Warnings
	for _, notice := range n.order {
		warnings.Add(notice.Summary+" ("+member.Name+")", "Server %s. %s", member.Name, notice.Detail)
	}
	return warnings.List()
}

// addLeftovers names the servers that an interrupted operation left bound. They are not members, so no Change does.
func (n *notices) addLeftovers(prior ClaimStatus) {
	for _, name := range prior.Ref.Checkpoint.Leaving {
		n.add(name, "This change finishes an unfinished release", "An earlier apply removed them from the claim. "+
			"This apply releases them with the on_release of that apply, which may wipe them, even if the configuration has been changed back.")
	}
	for _, name := range prior.Ref.Checkpoint.Pending {
		n.add(name, pendingHeading, pendingDetail)
	}
}

const (
	pendingHeading = "An earlier apply was adding servers"
	pendingDetail  = "This apply continues with those that it still needs, unless the settings for choosing, booting or releasing a server have changed. " +
		"It rolls back the others, and powers off any that were powered on for this claim."
)

// WarnOfUnfinished names the servers that a claim's first apply put in service before it failed. Terraform's state has none of them.
func WarnOfUnfinished(name string, serving []string, warnings *problem.Warnings) {
	n := notices{claim: name}
	for _, server := range serving {
		n.add(server, pendingHeading, pendingDetail)
	}
	n.addTo(warnings)
}
