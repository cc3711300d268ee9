package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ConditionBaseline is true when every member has its BIOS settings, secure boot state and firmware. Only a claim that asks for any has it.
const ConditionBaseline = "BaselineApplied"

// dueItems names the parts of a member's baseline that the settings change, and those that have drifted.
func (m Member) dueItems(before, settings store.Settings) (changed, drifted []string) {
	if !baseline.Used(settings) {
		return nil, nil
	}
	return baseline.For(settings, m.Hardware).Due(baseline.For(before, m.Hardware), m.Drift)
}

// awaitsBoot reports whether the member's next start may activate an image that an earlier apply sent.
func (m Member) awaitsBoot() bool {
	return (m.Preparing.Staged || m.Preparing.Writing) && m.Power == hardware.PowerOff
}

// need is the most that a member's baseline can take.
func (m Member) need(before, settings store.Settings, goal lifecycle.Goal) lifecycle.Need {
	switch changed, drifted := m.dueItems(before, settings); {
	case m.awaitsBoot():
		return lifecycle.NeedsRestart
	case goal.KeepsRevision:
		return lifecycle.NeedsNothing
	default:
		return baseline.NeedFor(slices.Concat(changed, drifted))
	}
}

func (n *notices) addBaseline(member Member, before, settings store.Settings, work lifecycle.Work) {
	say := func(summary, detail string) { n.add(member.Name, summary, detail) }
	changed, drifted := member.dueItems(before, settings)
	var detail string
	if drifted != nil {
		detail = "At the last refresh, " + describeDrift(member.Drift, drifted) + ". "
	}
	if changed != nil {
		detail += "The configuration changes " + phrase.All(changed) + ". A server that already matches is not touched. "
	}
	if member.awaitsBoot() {
		detail += "An earlier apply sent firmware, which cannot be withdrawn. Settings that it left pending are withdrawn unless they are still wanted. "
	}
	const restarts = "This change restarts servers for firmware or BIOS settings"
	switch off := member.Power == hardware.PowerOff; {
	case work.Need == lifecycle.NeedsBMCUpdate:
		say("This change updates BMC firmware", detail+"Each BMC restarts, and its server keeps running.")
	case work.Need == lifecycle.NeedsRestart && work.Boots():
		say("This change applies firmware or BIOS settings", detail+"They are applied before the one-time boot.")
	case work.Need == lifecycle.NeedsRestart && off && work.Runs(lifecycle.PowerOn):
		say(restarts, detail+"Each is off, and this change would start it from its disk anyway. Nothing is reinstalled.")
	case work.Need == lifecycle.NeedsRestart && off:
		say(restarts, detail+"Each is off, so it is started into its firmware's set-up and then powered off again. "+
			"A server that is running at apply time is restarted from its disk instead.")
	case work.Need == lifecycle.NeedsRestart:
		say(restarts, detail+
			fmt.Sprintf("Each running server is powered off and started from its disk, %d at a time. Nothing is reinstalled.", settings.MaxUnavailable))
	case work.Runs(lifecycle.WithdrawSettings) && member.Preparing.Begun:
		say("This change ends unfinished work on firmware or BIOS settings", "Settings that an earlier apply left pending are withdrawn. Firmware that was already sent, "+
			"and settings that a boot has already applied, cannot be withdrawn.")
	}
	if work.Runs(lifecycle.LeaveSetup) && member.Power != hardware.PowerOff {
		say(powersOff, "An earlier apply started each server into its firmware's set-up. It is powered off once the firmware has finished.")
	}
}

func describeDrift(drift map[string]string, items []string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, fmt.Sprintf("%s was %q", item, drift[item]))
	}
	return phrase.All(parts)
}

func baselineCondition(members []Member) Condition {
	var drifted, unread []string
	for _, member := range members {
		if member.Drift == nil {
			unread = append(unread, member.Name)
		} else if len(member.Drift) > 0 {
			drifted = append(drifted, member.Name+" ("+describeDrift(member.Drift, slices.Sorted(maps.Keys(member.Drift)))+")")
		}
	}
	switch {
	case drifted != nil:
		return Condition{Reason: "Drifted", Message: "These differ: " + phrase.Some(drifted)}
	case unread != nil:
		return Condition{Reason: "Unknown", Message: "These could not be read: " + phrase.Some(unread)}
	}
	return Condition{OK: true, Reason: "Applied", Message: "Every member has its firmware and settings."}
}

// MayFlash reports whether it adds a server, or works on a member's firmware or settings.
func (p Plan) MayFlash() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action.NewServer() || c.Work.Need != lifecycle.NeedsNothing })
}

// ChangedBaselines names the members that stay and can be read, and whose baseline the settings change.
func (p Plan) ChangedBaselines(settings store.Settings) (names []string) {
	for i, member := range p.Prior.Members {
		if changed, _ := member.dueItems(p.Prior.Settings, settings); changed != nil && p.Changes[i].Action == Keep && member.Reachable {
			names = append(names, member.Name)
		}
	}
	return names
}
