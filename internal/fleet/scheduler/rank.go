package scheduler

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Pick returns the best n of the servers that the criteria accept, or as many as there are. The spread counts held.
func (c Criteria) Pick(servers, held []*store.Server, n int) []*store.Server {
	candidates := slices.DeleteFunc(slices.Clone(servers), func(server *store.Server) bool { return c.Reject(server) != nil })
	c.rank(candidates)
	return choose(candidates, held, n, c.Spread)
}

// rank sorts candidates: those last seen off and healthy first, and those that have failed last. Among equals the smallest
// come first, and then the order is this claim's own, so that racing claims try different servers.
func (c Criteria) rank(servers []*store.Server) {
	type key [6]int64
	keys := make(map[*store.Server]key, len(servers))
	for _, server := range servers {
		hw := server.Facts.Hardware
		hash := sha256.Sum256([]byte(c.claimName + "/" + server.Name))
		keys[server] = key{
			penalty(server), int64(len(hw.GPUs)), ptr.Deref(hw.MemoryGiB, 0), ptr.Deref(hw.CPUCores, 0), int64(len(hw.Drives)),
			int64(binary.BigEndian.Uint32(hash[:])),
		}
	}
	slices.SortFunc(servers, func(a, b *store.Server) int {
		ka, kb := keys[a], keys[b]
		return cmp.Or(slices.Compare(ka[:], kb[:]), cmp.Compare(a.Name, b.Name))
	})
}

func penalty(server *store.Server) int64 {
	switch seen := server.LastSeen; {
	case server.LastFailure != nil:
		return 4
	case seen.Health == hardware.HealthCritical:
		return 3
	case seen.Power != hardware.PowerOff:
		return 2
	case seen.Health == hardware.HealthWarning:
		return 1
	}
	return 0
}
