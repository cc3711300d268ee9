package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

var serversCommand = command{
	name:    "servers",
	summary: "List the servers and who holds each",
	details: "It reads the store alone: power and health are what an apply last wrote down, and SEEN says how long ago.\n`baremetalctl health` asks the BMCs.",
	setUp:   withoutFlags(listServers),
}

type serverView struct {
	Name        string             `json:"name"`
	Phase       lifecycle.Phase    `json:"phase"`
	State       store.State        `json:"state"`
	ClaimedBy   *string            `json:"claimed_by"`
	Provisioned bool               `json:"provisioned"`
	Cordoned    bool               `json:"cordoned"`
	Maintenance *string            `json:"maintenance"`
	Quarantine  *store.Quarantine  `json:"quarantine"`
	NeedsWipe   bool               `json:"needs_wipe"`
	LastSeen    store.LastSeen     `json:"last_seen"`
	Address     string             `json:"address"`
	Host        string             `json:"host"`
	Labels      map[string]string  `json:"labels"`
	Hardware    hardware.Inventory `json:"hardware"`
}

func viewServer(s *store.Server) serverView {
	view := serverView{
		Name: s.Name, Phase: lifecycle.PhaseOf(s), State: s.State, Provisioned: s.Binding != nil && s.Binding.Install != nil, Cordoned: s.Declared.Cordoned, Quarantine: s.Quarantine,
		NeedsWipe: lifecycle.NeedsWipe(s) != "", LastSeen: s.LastSeen, Address: s.Declared.Address, Host: s.Declared.Host, Labels: map[string]string{}, Hardware: s.Facts.Hardware,
	}
	view.Maintenance = maintenanceOf(s)
	maps.Copy(view.Labels, s.Declared.Labels)
	if s.Binding != nil {
		view.ClaimedBy = &s.Binding.ClaimName
	}
	return view
}

func (v serverView) cells() []string {
	var claim string
	if v.ClaimedBy != nil {
		claim = *v.ClaimedBy
	}
	var labels, notes []string
	for _, key := range slices.Sorted(maps.Keys(v.Labels)) {
		labels = append(labels, key+"="+v.Labels[key])
	}
	if v.State == store.StateProvisioning || v.State == store.StateDeprovisioning || v.State == store.StateCleaning {
		notes = append(notes, string(v.State))
	} else if v.Provisioned {
		notes = append(notes, "provisioned")
	}
	if v.Cordoned {
		notes = append(notes, "cordoned")
	}
	notes = append(notes, maintenanceNote(v.Maintenance)...)
	if v.NeedsWipe && v.ClaimedBy == nil {
		notes = append(notes, "needs a wipe")
	}
	if v.Quarantine != nil {
		notes = append(notes, v.Quarantine.Reason)
	}
	return []string{
		v.Name, string(v.Phase), claim, string(v.LastSeen.Power), string(v.LastSeen.Health), ago(v.LastSeen.Time),
		v.Address, strings.Join(labels, ","), strings.Join(notes, "; "),
	}
}

// maintenanceOf returns the reason, or nil for a server that is not in maintenance.
func maintenanceOf(s *store.Server) *string {
	if s.Declared.Maintenance == "" {
		return nil
	}
	return &s.Declared.Maintenance
}

func maintenanceNote(reason *string) []string {
	if reason == nil {
		return nil
	}
	const maxWidth = 60
	return []string{"maintenance: " + shorten(*reason, maxWidth)}
}

func ago(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return age(&t) + " ago"
}

func listServers(ctx context.Context, c *console, _ []string) error {
	servers, err := c.fleet().AllServers(ctx)
	if err != nil {
		return err
	}
	var views []serverView
	for _, server := range servers {
		views = append(views, viewServer(server))
	}
	return list(c, []string{"NAME", "PHASE", "CLAIM", "LAST POWER", "LAST HEALTH", "SEEN", "BMC", "LABELS", "NOTES"}, views, serverView.cells)
}
