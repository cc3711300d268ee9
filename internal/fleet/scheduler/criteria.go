package scheduler

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Criteria is all that a claim asks of a new server.
type Criteria struct {
	store.Settings
	// NoAgent is why the agent's ISO cannot be used, or nil.
	NoAgent error

	claimName string
	matcher   Matcher
	excluded  map[string]bool
	boot      BootNeeds
}

// NewCriteria fails if the selector cannot be read.
func NewCriteria(claimName string, settings store.Settings) (Criteria, error) {
	matcher, err := NewMatcher(settings.Selector)
	return Criteria{Settings: settings, claimName: claimName, matcher: matcher, excluded: Excluded(settings), boot: NewBootNeeds(lifecycle.GoalOf(settings))}, err
}

// Excluded returns the names in the settings' Exclude as a set.
func Excluded(settings store.Settings) map[string]bool {
	set := make(map[string]bool, len(settings.Exclude))
	for _, name := range settings.Exclude {
		set[name] = true
	}
	return set
}

// Reject returns why a server's record rules it out, even if it were free, or nil.
func (c Criteria) Reject(server *store.Server) *Reason {
	if why := c.matcher.Mismatch(server.Declared.Labels, server.Facts.Hardware); why != nil {
		return why
	}
	if below := FirmwareBelow(c.Firmware, server.Facts.Hardware); len(below) > 0 {
		return lacks("%s %s or later", below[0].Part, below[0].Minimum)
	}
	if c.Spread != nil {
		if _, ok := server.Declared.Labels[c.Spread.Label]; !ok {
			return lacks("the label %s to spread by", c.Spread.Label)
		}
	}
	switch unmet := c.boot.Unmet(server); {
	case c.ServerName != "" && server.Name != c.ServerName:
		return being("not " + c.ServerName)
	case c.excluded[server.Name]:
		return being("excluded")
	case unmet != nil:
		return unmet
	case c.ReadyCheck != nil && server.Declared.Host == "":
		return having("no host for ready_check")
	case server.NeedsWipe != "":
		return &Reason{One: "needs a wipe", many: "need a wipe", advice: "To wipe a server, run `baremetalctl wipe` or the baremetal_wipe action. " +
			"If its disks are known to be clean, run `baremetalctl clear --assume-wiped`."}
	case c.wipeUnmet(server) != nil:
		return c.wipeUnmet(server)
	case server.Declared.Maintenance != "":
		return being("in maintenance")
	case server.Quarantine != nil:
		return being("quarantined").withAdvice("A quarantine is lifted by a new `revision` on the server, or by `baremetalctl clear`.")
	}
	return Withheld(server, c.Tolerations)
}

// RejectObserved returns why a poll of its BMC, which may have failed with err, rules a server out, or nil.
func (c Criteria) RejectObserved(observed lifecycle.Observed, err error) *Reason {
	switch {
	case problem.IsLogin(err):
		return being("impossible to log in to")
	case problem.Of(err) == problem.OtherMachine:
		return being("not the machine that was registered")
	case err != nil:
		return being("unreachable")
	case observed.Health == hardware.HealthCritical:
		return being("in critical health")
	case observed.Power == hardware.PowerUnknown && observed.Halted != "":
		return having("the power state " + observed.Halted)
	case observed.Power == hardware.PowerUnknown:
		return having("an unknown power state")
	case observed.Power != hardware.PowerOff && c.IfRunning == store.IfRunningSkip:
		return being("running").withAdvice("A running server is taken only with `if_running = \"power_off\"` or `\"adopt\"`.")
	}
	return nil
}

// Withheld returns why the inventory keeps a server from claims with these tolerations, or nil.
func Withheld(server *store.Server, tolerations []string) *Reason {
	if server.Declared.Cordoned {
		return being("cordoned")
	}
	for _, taint := range server.Declared.Taints {
		if !slices.Contains(tolerations, taint.Key) {
			return having("the taint " + taint.Key).withAdvice("A tainted server is taken only if `tolerations` lists each of its keys.")
		}
	}
	return nil
}
