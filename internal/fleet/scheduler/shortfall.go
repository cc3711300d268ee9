package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Shortfall is a search that found too few servers.
type Shortfall struct {
	ClaimID string
	// Wanted is how many servers were needed besides Held.
	Wanted int
	Held   []*store.Server
	Waited time.Duration
	// Servers is every server in the store at Where.
	Servers []*store.Server
	Where   string
	// Rejected returns why polling a server's BMC ruled it out, if it did, and the BMC's error.
	Rejected func(name string) (*Reason, error)
}

// Explain returns the error that lists why each server was rejected.
func (c Criteria) Explain(s Shortfall) error {
	head := fmt.Sprintf("claim %s needs %s", c.claimName, phrase.Count(s.Wanted, "server"))
	if len(s.Held) > 0 {
		head = fmt.Sprintf("claim %s needs %s", c.claimName, phrase.Count(s.Wanted, "more server"))
	}
	if c.ServerName != "" {
		head = fmt.Sprintf("claim %s asks for server %s", c.claimName, c.ServerName)
		s.Servers = slices.DeleteFunc(s.Servers, func(server *store.Server) bool { return server.Name != c.ServerName })
	}
	if s.Waited > 0 {
		head += fmt.Sprintf(" and waited %s", s.Waited)
	}
	if len(s.Servers) == 0 {
		return problem.Errorf(problem.NoCapacity, "%s, but %s is registered in %s. Register it with baremetal_server. "+
			"If this configuration does that, add `depends_on` for it to the claim.",
			head, strings.TrimSpace("no server "+c.ServerName), s.Where)
	}

	reasons, usable := c.tally(s)
	if c.ServerName != "" && usable == 0 {
		return problem.Errorf(problem.NoCapacity, "%s, but it %s.\n\n%s", head, reasons.sorted()[0].One, reasons.advice("Fix that, or set `server_name` to another server."))
	}
	return problem.Errorf(problem.NoCapacity, "%s. %s: %s.\n\n%s", head, phrase.Count(len(s.Servers), "server"), reasons,
		reasons.advice("Free or register servers, relax the claim's requirements, or raise `wait_for_capacity`."))
}

func (c Criteria) tally(s Shortfall) (t *tally, usable int) {
	t = &tally{counts: map[Reason]int{}, names: map[Reason][]string{}}
	var free []*store.Server
	for _, server := range s.Servers {
		mismatch := c.matcher.Mismatch(server.Declared.Labels, server.Facts.Hardware)
		switch rejected, err := s.Rejected(server.Name); {
		case server.Binding != nil && server.Binding.ClaimID == s.ClaimID:
			t.add(being("already in this claim"), "")
		case mismatch != nil:
			t.add(mismatch, "")
		case server.Binding != nil && c.ServerName != "":
			t.add(being("held by claim "+server.Binding.ClaimName), "")
		case server.Binding != nil:
			t.add(being("held"), "")
		case c.Reject(server) != nil:
			t.add(c.Reject(server), server.Name)
		case rejected != nil:
			t.add(rejected, server.Name)
			t.cause = cmp.Or(t.cause, err)
		default:
			free = append(free, server)
		}
	}
	usable = len(c.Pick(free, s.Held, s.Wanted))
	for i := range free {
		if i < usable || usable == s.Wanted {
			t.add(&Reason{One: "is free and fits", many: "are free and fit"}, "")
		} else {
			t.add(being(fmt.Sprintf("beyond the spread's limit of %d per %s", c.Spread.MaxPerValue, c.Spread.Label)), "")
		}
	}
	return t, usable
}

// tally counts servers by reason.
type tally struct {
	counts map[Reason]int
	names  map[Reason][]string
	// cause is one BMC's own error, to stand for the rest.
	cause error
}

func (t *tally) add(why *Reason, name string) {
	t.counts[*why]++
	if name != "" {
		t.names[*why] = append(t.names[*why], name)
	}
}

func (t *tally) sorted() []Reason {
	return slices.SortedFunc(maps.Keys(t.counts), func(a, b Reason) int { return cmp.Or(t.counts[b]-t.counts[a], cmp.Compare(a.One, b.One)) })
}

func (t *tally) String() string {
	var parts []string
	for _, why := range t.sorted() {
		part := fmt.Sprintf("%d %s", t.counts[why], why.many)
		if t.counts[why] == 1 {
			part = "1 " + why.One
		}
		if names := t.names[why]; names != nil {
			part += " (" + phrase.Some(names) + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (t *tally) advice(general string) string {
	advice := general
	for _, why := range t.sorted() {
		if !strings.Contains(advice, why.advice) {
			advice += " " + why.advice
		}
	}
	if t.cause != nil {
		advice += "\n\n" + t.cause.Error()
	}
	return advice
}
