package plan

import (
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func releaseHeading(settings store.Settings) string {
	if settings.OnRelease == store.ReleaseWipe {
		return "This change wipes servers"
	}
	return "This change releases servers"
}

func releaseDetail(settings store.Settings) string {
	effect, release := "left with its power as it is", lifecycle.ReleaseBy(settings, "")
	switch outcome := lifecycle.ReleaseOutcome(store.Binding{}, release); {
	case outcome.Wipe && release.Wipe.Mode == store.WipeQuick:
		effect = "powered off, and loses the partition tables and signatures of ALL its disks"
	case outcome.Wipe:
		effect = "powered off, and loses ALL DATA on all its disks"
	case outcome.Quarantine:
		effect = "powered off and quarantined"
	case outcome.PowerOff:
		effect = "powered off"
	}
	detail := fmt.Sprintf("on_release is %q, so each is %s.", settings.OnRelease, effect)
	if settings.Hooks.BeforeShutdown != nil && settings.OnRelease != store.ReleaseKeepRunning {
		detail += " The before_shutdown hook runs first."
	}
	return detail
}

// AnyReleaseDetail is for a plan that cannot tell which members go.
func AnyReleaseDetail(prior ClaimStatus, settings store.Settings) string {
	var members []string
	for _, member := range prior.Members {
		members = append(members, member.Name)
	}
	if members == nil {
		return "It has no members yet."
	}
	return "It may release any of " + phrase.All(members) + ". For those, " + releaseDetail(settings)
}

// addRelease warns of a member that is released by these settings.
func (n *notices) addRelease(prior ClaimStatus, member Member, settings store.Settings, heading, detail string) {
	if member.Maintenance {
		n.add(member.Name, "This change quarantines servers in maintenance", "Each is released without any request to its BMC, so it is neither powered off nor wiped.")
		return
	}
	n.add(member.Name, heading, detail)
	n.addWipeNeed(prior, member.Name, settings)
}

// addWipeNeed warns of a member that needs more of a wipe than its release will give it.
func (n *notices) addWipeNeed(prior ClaimStatus, server string, settings store.Settings) {
	if n.wipeNeeds == nil {
		n.wipeNeeds = map[string]store.WipeMode{}
		for _, held := range prior.Ref.Checkpoint.Held {
			n.wipeNeeds[held.Name] = held.NeedsWipe
		}
	}
	if !lifecycle.ReleaseBy(settings, "").Wipe.Mode.Covers(n.wipeNeeds[server]) {
		n.add(server, "This change quarantines servers", "Each has require_wipe, and is released without a full wipe. It cannot be claimed until it is wiped. "+
			"To avoid that, first apply on_release = \"wipe\", with the mode \"full\".")
	}
}

// addUnappliedWipe is for a destroy. An apply that fails leaves its demand for a wipe on the servers, while the claim keeps its earlier settings.
func (n *notices) addUnappliedWipe(prior ClaimStatus) {
	applied := lifecycle.ReleaseBy(prior.Settings, "").Wipe.Mode
	for _, held := range prior.Ref.Checkpoint.Held {
		if applied.Covers(held.NeedsWipe) && !applied.Covers(lifecycle.NeedsWipe(&store.Server{Binding: &held.Binding})) && held.Binding.Release == nil {
			n.add(held.Name, "This change quarantines servers", "An unfinished apply marked them as needing a wipe, which this release does not do. "+
				"They cannot be claimed until they are wiped. To avoid that, first apply on_release = \"wipe\", with the mode \"full\".")
		}
	}
}
