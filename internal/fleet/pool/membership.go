package pool

import (
	"cmp"
	"context"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// membership is the servers that the store gives to a claim.
type membership struct {
	// members is by index, with nil for one that the claim no longer holds.
	members []*host.Host
	// names are the members' in the claim's record, whether or not it holds them.
	names []string
	// pending are bound and not yet members. leaving are no longer members and not yet unbound.
	pending, leaving []*host.Host
}

func loadMembership(ctx context.Context, db *store.DB, claim *store.Claim, newHost func(*store.Server) *host.Host) (membership, error) {
	servers, err := db.Servers.List(ctx, store.Filter{Holder: &claim.ID})
	m := membership{members: make([]*host.Host, len(claim.Members)), names: claim.Members}
	for _, server := range servers {
		switch h, release := newHost(server), server.Binding.Release; {
		case claim.HasMember(server):
			m.members[claim.IndexOf(server)] = h
		case release != nil && !release.Rollback:
			m.leaving = append(m.leaving, h)
		default:
			m.pending = append(m.pending, h)
		}
	}
	return m, err
}

// arranged returns the membership in the order of the plan's changes.
func (m membership) arranged(p plan.Plan) membership {
	before := m
	m.members, m.names = slices.Clone(m.members), slices.Clone(m.names)
	for i, change := range p.Changes {
		if max(i, change.From) < len(m.members) {
			m.members[i], m.names[i] = before.members[change.From], before.names[change.From]
		}
	}
	return m
}

// with returns the server at each of the first n indexes: the one that was added there, or else the member.
func (m membership) with(added map[int]*host.Host, n int) (hosts []*host.Host) {
	for i := range n {
		hosts = append(hosts, cmp.Or(added[i], m.member(i)))
	}
	return hosts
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

func split(hosts []*host.Host, test func(*host.Host) bool) (passed, failed []*host.Host) {
	for _, h := range hosts {
		if test(h) {
			passed = append(passed, h)
		} else {
			failed = append(failed, h)
		}
	}
	return passed, failed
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
