package plan

import (
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// arrange returns, for each index after the update, the index that its member has now. Those to be dropped come last.
// A member that is dropped from a lower index changes places with one of the highest that stays.
func arrange(members []Member, settings store.Settings) []int {
	order, index := make([]int, len(members)), make(map[string]int, len(members))
	for i, member := range members {
		order[i], index[member.Name] = i, i
	}
	dropped := map[int]bool{}
	for _, name := range settings.ScaleDownFirst {
		if i, isMember := index[name]; isMember && len(dropped) < len(members)-settings.Replicas {
			dropped[i] = true
		}
	}
	for i := len(members) - 1; len(dropped) < len(members)-settings.Replicas; i-- {
		dropped[i] = true
	}
	high := settings.Replicas
	for low := range min(settings.Replicas, len(members)) {
		if !dropped[low] {
			continue
		}
		for dropped[high] {
			high++
		}
		order[low], order[high] = high, low
		high++
	}
	return order
}

// describeScaleDown names each move, and the names in scale_down_first that had no effect where they could have.
func (p Plan) describeScaleDown(settings store.Settings, warnings *problem.Warnings) {
	var moves, unnamed []string
	name, named := p.Prior.Ref.Name, map[string]bool{}
	for _, server := range settings.ScaleDownFirst {
		named[server] = true
	}
	for i, change := range p.Changes {
		if change.Action == Drop && !named[change.Server] {
			unnamed = append(unnamed, change.Server)
		}
		if change.Action != Drop && change.From != i {
			moves = append(moves, fmt.Sprintf("%s from %d to %d", change.Server, change.From, i))
		}
		delete(named, change.Server)
	}
	if moves != nil {
		warnings.Add("This change moves members to other indexes ("+name+")", "In %s: %s. The servers themselves are not touched, "+
			"but anything that refers to `members` by index will change.", name, phrase.All(moves))
	}
	if strangers := slices.DeleteFunc(slices.Clone(settings.ScaleDownFirst), func(server string) bool { return !named[server] }); unnamed != nil && len(strangers) > 0 {
		warnings.Add("scale_down_first names servers that are not members ("+name+")", "Pool %s does not hold %s, "+
			"so the members with the highest indexes are released instead: %s.",
			name, phrase.Some(strangers), phrase.Some(unnamed))
	}
}
