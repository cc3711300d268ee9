package power

import (
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// conflict refuses two revisions for one server: each resource would reinstall it at every apply.
func conflict(server, other string, theirs, ours *store.Boot) error {
	if theirs == nil || ours == nil || theirs.Revision == "" || ours.Revision == "" || theirs.Revision == ours.Revision {
		return nil
	}
	return problem.Errorf(problem.TwoBoots, "server %s has boot.revision %q in this baremetal_power_state and %q in %s, so each would reinstall it at every apply. "+
		"Keep `boot` in only one of them.", server, ours.Revision, theirs.Revision, other)
}

// repeats refuses a revision for a server whose claim gives it a boot without one: the server would be installed by each in turn.
func repeats(server, claim string, theirs, ours *store.Boot) error {
	if theirs == nil || ours == nil || theirs.Revision != "" || ours.Revision == "" {
		return nil
	}
	return problem.Errorf(problem.TwoBoots, "server %s has boot.revision %q in this baremetal_power_state and a `boot` without a revision in %s, so each would install it in turn. "+
		"Keep `boot` in only one of them.", server, ours.Revision, claim)
}

// checkClaimBoot fails if a power state's boot conflicts with the one that its claim was last applied with.
// One without a revision conflicts only if it has taken the place of the first boot that the power state was to give.
func checkClaimBoot(settings Settings, claim *store.Claim, recorded *string) error {
	other := "claim " + claim.Name
	err := conflict(settings.ServerName, other, claim.Settings.Boot, settings.Boot)
	if err == nil && settings.firstBoot && recorded != nil && *recorded == "" {
		err = repeats(settings.ServerName, other, claim.Settings.Boot, settings.Boot)
	}
	return err
}

// PlannedBoots is the boots that the resources of one plan ask for, so that a conflict stops the plan. The store has only
// what was last applied, so it cannot tell a conflict from two revisions that are being changed together.
type PlannedBoots struct {
	// byKey has a plannedBoot for a claim's ID, and for a server's name.
	byKey sync.Map
}

type plannedBoot struct {
	resource string
	boot     *store.Boot
	// isNew marks a claim that is being created, so its boot is sure to come first.
	isNew bool
}

// AddClaim notes the boot of a claim that leaves its power to others. Its ID and its server's name are empty if they are not known.
func (p *PlannedBoots) AddClaim(name, id string, settings store.Settings) {
	if settings.Power != store.PowerIgnore {
		return
	}
	planned := plannedBoot{resource: "claim " + name, boot: settings.Boot, isNew: id == ""}
	if id != "" {
		p.byKey.Store("claim "+store.ClaimID(id), planned)
	}
	if settings.ServerName != "" {
		p.byKey.Store("named "+settings.ServerName, planned)
	}
}

// Check fails if a power state's boot conflicts with another that was planned. Terraform plans a claim before what refers to it.
func (p *PlannedBoots) Check(settings Settings) error {
	if settings.Boot == nil || settings.ServerName == "" {
		return nil
	}
	p.byKey.LoadOrStore("power "+settings.ServerName, plannedBoot{resource: "another baremetal_power_state", boot: settings.Boot})
	for _, key := range []string{"claim " + store.ClaimID(settings.ClaimID), "named " + settings.ServerName, "power " + settings.ServerName} {
		found, _ := p.byKey.Load(key)
		other, _ := found.(plannedBoot)
		err := conflict(settings.ServerName, other.resource, other.boot, settings.Boot)
		if err == nil && other.isNew {
			err = repeats(settings.ServerName, other.resource, other.boot, settings.Boot)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
