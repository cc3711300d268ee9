package pool

import (
	"context"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// membership is the servers that the store gives to a claim.
type membership struct {
	// members is by index, with nil for one that the claim no longer holds.
	members []*host.Host
	// pending are bound and not yet members. leaving are no longer members and not yet unbound.
	pending, leaving []*host.Host
}

func loadMembership(ctx context.Context, db *store.DB, claim *store.Claim, newHost func(*store.Server) *host.Host) (membership, error) {
	servers, err := db.Servers.List(ctx, store.Filter{Holder: &claim.ID})
	m := membership{members: make([]*host.Host, len(claim.Members))}
	for _, server := range servers {
		switch h, release := newHost(server), server.Binding.Release; {
		case claim.HasMember(server):
			m.members[server.Binding.Index] = h
		case release != nil && !release.Rollback:
			m.leaving = append(m.leaving, h)
		default:
			m.pending = append(m.pending, h)
		}
	}
	return m, err
}

func (m membership) present() []*host.Host { return withoutLost(m.members) }

func withoutLost(members []*host.Host) []*host.Host {
	return slices.DeleteFunc(slices.Clone(members), func(h *host.Host) bool { return h == nil })
}

func (m membership) all() []*host.Host { return slices.Concat(m.present(), m.pending, m.leaving) }

func (m membership) member(index int) *host.Host {
	if index >= len(m.members) {
		return nil
	}
	return m.members[index]
}

func records(hosts []*host.Host) []*store.Server {
	servers := make([]*store.Server, len(hosts))
	for i, h := range hosts {
		servers[i] = h.Server()
	}
	return servers
}

func names(hosts []*host.Host) []string {
	all := make([]string, len(hosts))
	for i, h := range hosts {
		all[i] = h.Name()
	}
	return all
}
