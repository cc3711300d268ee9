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

// PlannedBoots is the boots that the resources of one plan ask for, so that a conflict stops the plan. The store has only
// what was last applied, so it cannot tell a conflict from two revisions that are being changed together.
type PlannedBoots struct {
	// byKey has a plannedBoot for a claim's ID, and for a server's name.
	byKey sync.Map
}

type plannedBoot struct {
	resource string
	boot     *store.Boot
}

// AddClaim notes the boot of a claim that leaves its power to others. Its ID and its server's name are empty if they are not known.
func (p *PlannedBoots) AddClaim(name, id string, settings store.Settings) {
	if settings.Power != store.PowerIgnore {
		return
	}
	planned := plannedBoot{"claim " + name, settings.Boot}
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
	p.byKey.LoadOrStore("power "+settings.ServerName, plannedBoot{"another baremetal_power_state", settings.Boot})
	for _, key := range []string{"claim " + store.ClaimID(settings.ClaimID), "named " + settings.ServerName, "power " + settings.ServerName} {
		if other, ok := p.byKey.Load(key); ok {
			if err := conflict(settings.ServerName, other.(plannedBoot).resource, other.(plannedBoot).boot, settings.Boot); err != nil {
				return err
			}
		}
	}
	return nil
}
