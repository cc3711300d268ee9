package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// criteria is all that a claim asks of a new server, as far as its record can tell.
type criteria struct {
	store.Settings
	claimName string
	matcher   matcher
	excluded  map[string]bool
}

func newCriteria(claimName string, settings store.Settings) (criteria, error) {
	m, err := newMatcher(settings.Selector)
	return criteria{Settings: settings, claimName: claimName, matcher: m, excluded: setOf(settings.Exclude)}, err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// unfit returns why a server would not do even if it were free, or nil.
func (c criteria) unfit(server *store.Server) *reason {
	if why := c.matcher.mismatch(server.Declared.Labels, server.Facts.Hardware); why != nil {
		return why
	}
	if below := firmwareBelow(c.Firmware, server.Facts.Hardware); len(below) > 0 {
		return lacks("%s %s or later", below[0].part, below[0].least)
	}
	if c.Spread != nil {
		if _, ok := server.Declared.Labels[c.Spread.Label]; !ok {
			return lacks("the label %s to spread by", c.Spread.Label)
		}
	}
	switch {
	case c.ServerName != "" && server.Name != c.ServerName:
		return being("not " + c.ServerName)
	case c.excluded[server.Name]:
		return being("excluded")
	case cannotBoot(server, c.Boot) != nil:
		return cannotBoot(server, c.Boot)
	case c.ReadyCheck != nil && server.Declared.Host == "":
		return having("no host for ready_check")
	case server.Quarantine != nil:
		return quarantined
	}
	return withheld(server, c.Tolerations)
}

// withheld returns why the inventory keeps a server from claims with these tolerations, or nil.
func withheld(server *store.Server, tolerations []string) *reason {
	if server.Declared.Cordoned {
		return being("cordoned")
	}
	for _, taint := range server.Declared.Taints {
		if !slices.Contains(tolerations, taint.Key) {
			return &reason{hasTaint + taint.Key, "have the taint " + taint.Key}
		}
	}
	return nil
}

// rank sorts candidates: those last seen off and healthy first, then the smallest, then in an
// order of this claim's own, so that racing claims reach for different servers.
func (c criteria) rank(servers []*store.Server) {
	type key [6]int64
	keys := make(map[*store.Server]key, len(servers))
	for _, server := range servers {
		hw := server.Facts.Hardware
		hash := sha256.Sum256([]byte(c.claimName + "/" + server.Name))
		keys[server] = key{
			doubt(server.LastSeen), int64(len(hw.GPUs)), orZero(hw.MemoryGiB), orZero(hw.CPUCores), int64(len(hw.Drives)),
			int64(binary.BigEndian.Uint32(hash[:])),
		}
	}
	slices.SortFunc(servers, func(a, b *store.Server) int {
		ka, kb := keys[a], keys[b]
		return cmp.Or(slices.Compare(ka[:], kb[:]), cmp.Compare(a.Name, b.Name))
	})
}

func doubt(seen store.LastSeen) int64 {
	switch {
	case seen.Health == hardware.HealthCritical:
		return 3
	case seen.Power != hardware.PowerOff:
		return 2
	case seen.Health == hardware.HealthWarning:
		return 1
	}
	return 0
}

// objection returns why a live look rules a server out, or nil.
func (c criteria) objection(m *machine) *reason {
	switch {
	case problem.IsLogin(m.unseen):
		return being("impossible to log in to")
	case problem.Of(m.unseen) == problem.OtherMachine:
		return being("not the machine that was registered")
	case m.unseen != nil:
		return being("unreachable")
	case m.status.Health == hardware.HealthCritical:
		return being("in critical health")
	case m.status.Power == hardware.PowerUnknown:
		return having("an unknown power state")
	case !m.off() && c.IfRunning == store.IfRunningSkip:
		return running
	}
	return nil
}

var running, quarantined = being("running"), being("quarantined")

const hasTaint = "has the taint "
