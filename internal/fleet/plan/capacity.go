package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Stock is the store's servers, and what the same run does to them.
type Stock struct {
	Servers []*store.Server
	// Changing has the names of the servers that the run registers or changes. Any of them may fit afterwards.
	Changing map[string]bool
	// Released has the names of the claims that it destroys or replaces.
	Released map[string]bool
}

// Wanted counts the servers that the plan has to find.
func (p Plan) Wanted() (n int) {
	for _, change := range p.Changes {
		if change.Action.NewServer() {
			n++
		}
	}
	return n
}

// SurelyMet reports whether a few of the free servers already show that the whole stock would give no warning.
func (p Plan) SurelyMet(settings store.Settings, free []*store.Server) bool {
	criteria, err := scheduler.NewCriteria(p.Prior.Ref.Name, settings)
	if err != nil || settings.Spread != nil || len(settings.Exclude)+len(settings.ScaleDownFirst) > 0 {
		return false
	}
	return len(criteria.Pick(free, nil, p.Wanted())) == p.Wanted()
}

// WarnOfShortage warns if too few of the free servers fit. It only advises: servers are chosen at apply.
func (p Plan) WarnOfShortage(settings store.Settings, stock Stock, warnings *problem.Warnings) {
	name, wanted := p.Prior.Ref.Name, p.Wanted()
	criteria, err := scheduler.NewCriteria(name, settings)
	if err != nil || wanted == 0 {
		return
	}
	actions := map[string]Action{}
	for _, change := range p.Changes {
		actions[change.Server] = change.Action
	}
	var free, kept []*store.Server
	holders, mayFit := map[string]int{}, maps.Clone(stock.Changing)
	for _, server := range stock.Servers {
		action, isMember := actions[server.Name]
		if b := server.Binding; b != nil && (isMember || b.ClaimName != name && !stock.Released[b.ClaimName]) {
			// No change to its own resource frees it.
			delete(mayFit, server.Name)
		}
		switch b := server.Binding; {
		case b != nil && b.ClaimName == name && isMember && action == Keep:
			kept = append(kept, server)
		case mayFit[server.Name], b != nil && b.ClaimName == name && isMember:
		case b == nil:
			free = append(free, server)
		case b.ClaimName == name || stock.Released[b.ClaimName]:
			free = append(free, afterRelease(server))
		case criteria.Reject(afterRelease(server)) == nil:
			holders[b.ClaimName]++
		}
	}
	found := len(criteria.Pick(free, kept, wanted))
	if found+len(mayFit) >= wanted {
		return
	}
	var held []string
	for _, holder := range slices.Sorted(maps.Keys(holders)) {
		held = append(held, fmt.Sprintf("%s (%d)", holder, holders[holder]))
	}
	others := "No other claim holds one that would fit."
	if held != nil {
		others = "These claims hold servers that would fit: " + phrase.All(held) + "."
	}
	warnings.Add("Too few free servers fit ("+name+")", "Claim %s needs %s, but only %d that fit were free when the plan was made. "+
		"%s Unless more become free within `wait_for_capacity`, the apply fails and lists why each server was rejected.", name, phrase.Count(wanted, "server"), found, others)
}

// afterRelease takes it that the server's holder wipes it, if it needs that.
func afterRelease(server *store.Server) *store.Server {
	freed := *server
	freed.Binding, freed.NeedsWipe = nil, ""
	return &freed
}

// WarnOfUnknownServers warns of names that can have no effect.
func WarnOfUnknownServers(name string, settings store.Settings, stock Stock, warnings *problem.Warnings) {
	known := maps.Clone(stock.Changing)
	for _, server := range stock.Servers {
		known[server.Name] = true
	}
	check := func(attribute string, servers []string) {
		if unknown := slices.DeleteFunc(slices.Clone(servers), func(server string) bool { return known[server] }); len(unknown) > 0 {
			warnings.Add(attribute+" names unknown servers ("+name+")", "No server is registered as %s. Check the spelling, or remove it from `%s`.", phrase.Some(unknown), attribute)
		}
	}
	check("exclude", settings.Exclude)
	check("scale_down_first", settings.ScaleDownFirst)
}
