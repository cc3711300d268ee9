package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// shortfall explains why a claim could not be met, by counting what stood against each server.
func (b *binder) shortfall(ctx context.Context, wanted int, waited time.Duration) error {
	servers, err := b.op.db.Servers.List(ctx, store.Filter{})
	if err != nil {
		return err
	}
	head := fmt.Sprintf("claim %s needs %s", b.claimName, count(wanted, "server"))
	if len(b.held) > 0 {
		head = fmt.Sprintf("claim %s needs %s", b.claimName, count(wanted, "more server"))
	}
	if b.ServerName != "" {
		head = fmt.Sprintf("claim %s asks for server %s", b.claimName, b.ServerName)
	}
	if waited > 0 {
		head += fmt.Sprintf(" and waited %s", waited)
	}
	if b.ServerName != "" {
		servers = slices.DeleteFunc(servers, func(s *store.Server) bool { return s.Name != b.ServerName })
	}
	if len(servers) == 0 {
		return problem.Errorf(problem.NoCapacity, "%s, but %s is registered in %s. Register it with baremetal_server. "+
			"If this configuration does that, add `depends_on` for it to the claim.",
			head, strings.TrimSpace("no server "+b.ServerName), b.op.db)
	}

	var tally tally
	var free []*store.Server
	for _, server := range servers {
		switch why, verdict := b.matcher.mismatch(server.Declared.Labels, server.Facts.Hardware), b.passed.get(server.Name); {
		case server.Binding != nil && server.Binding.ClaimID == b.op.claim.ID:
			tally.add(being("already in this claim"), "")
		case why != nil:
			tally.add(why, "")
		case server.Binding != nil && b.ServerName != "":
			tally.add(being("held by claim "+server.Binding.ClaimName), "")
		case server.Binding != nil:
			tally.add(being("held"), "")
		case b.unfit(server) != nil:
			tally.add(b.unfit(server), server.Name)
		case verdict.why != nil:
			tally.add(verdict.why, server.Name)
			tally.cause = cmp.Or(tally.cause, verdict.err)
		default:
			free = append(free, server)
		}
	}
	usable := len(b.pick(free, nil, wanted))
	for i := range free {
		if i < usable || usable == wanted {
			tally.add(&reason{"is free and fits", "are free and fit"}, "")
		} else {
			tally.add(being(fmt.Sprintf("beyond the spread's limit of %d per %s", b.Spread.MaxPerValue, b.Spread.Label)), "")
		}
	}
	if b.ServerName != "" && usable == 0 {
		why := slices.Collect(maps.Keys(tally.counts))[0]
		return problem.Errorf(problem.NoCapacity, "%s, but it %s.\n\n%s", head, why.one, tally.advice("Change that, or name another in `server_name`."))
	}
	return problem.Errorf(problem.NoCapacity, "%s. %s: %s.\n\n%s", head, count(len(servers), "server"), tally.String(),
		tally.advice("Free or register servers, loosen the claim, or raise `wait_for_capacity`."))
}

// tally counts servers by reason.
type tally struct {
	counts map[reason]int
	names  map[reason][]string
	// cause is one BMC's own error, to stand for the rest.
	cause error
}

func (t *tally) add(why *reason, name string) {
	if t.counts == nil {
		t.counts, t.names = map[reason]int{}, map[reason][]string{}
	}
	t.counts[*why]++
	if name != "" {
		t.names[*why] = append(t.names[*why], name)
	}
}

func (t *tally) String() string {
	reasons := slices.SortedFunc(maps.Keys(t.counts), func(a, b reason) int {
		return cmp.Or(t.counts[b]-t.counts[a], cmp.Compare(a.one, b.one))
	})
	parts := make([]string, len(reasons))
	for i, why := range reasons {
		parts[i] = fmt.Sprintf("%d %s", t.counts[why], why.many)
		if t.counts[why] == 1 {
			parts[i] = "1 " + why.one
		}
		if names := t.names[why]; names != nil {
			parts[i] += " (" + someOf(names) + ")"
		}
	}
	return strings.Join(parts, ", ")
}

var remedies = []struct{ reason, advice string }{
	{running.one, "A running server is taken only with `if_running = \"power_off\"` or `\"adopt\"`."},
	{hasTaint, "A tainted server is taken only if `tolerations` lists each of its keys."},
	{quarantined.one, "A quarantine is lifted by a new `revision` on the server, or by `baremetalctl clear`."},
}

func (t *tally) advice(advice string) string {
	for _, remedy := range remedies {
		if slices.ContainsFunc(slices.Collect(maps.Keys(t.counts)), func(why reason) bool { return strings.HasPrefix(why.one, remedy.reason) }) {
			advice += " " + remedy.advice
		}
	}
	if t.cause != nil {
		advice += "\n\n" + t.cause.Error()
	}
	return advice
}
