package plan

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BlockedRollout warns of members in maintenance that use up max_unavailable. Unlike other members that are down, they cannot recover by themselves.
func (p Plan) BlockedRollout(settings store.Settings) []problem.Warning {
	var inMaintenance, waiting []string
	for i, member := range p.Prior.Members {
		switch work := p.Changes[i].Work; {
		case p.Changes[i].Action != Keep:
		case member.Maintenance:
			inMaintenance = append(inMaintenance, member.Name)
		case member.Ready && (work.Reinstall || work.Need != lifecycle.NeedsNothing):
			waiting = append(waiting, member.Name)
		}
	}
	var warnings problem.Warnings
	if waiting != nil && len(inMaintenance) >= settings.MaxUnavailable {
		warnings.Add("Maintenance blocks the rollout ("+p.Prior.Ref.Name+")", "Members in maintenance count as unavailable (%s), and max_unavailable is %d. "+
			"So the apply fails if it has to change %s. Raise `max_unavailable`, end the maintenance, or add those in maintenance to `exclude`.",
			phrase.Some(inMaintenance), settings.MaxUnavailable, phrase.Some(waiting))
	}
	return warnings.List()
}
