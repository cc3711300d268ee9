package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
)

// summary is a line on the claim and its apply, and one each on its steps, errors and servers in maintenance, if it has any.
func (v statusView) summary() []string {
	memberships, states, revisions, steps := tally{}, tally{}, tally{}, tally{}
	var failed, inMaintenance []string
	var slowest *memberView
	for i, server := range v.Servers {
		memberships[string(server.Membership)]++
		if server.State != nil {
			states[string(*server.State)]++
		}
		if server.Revision != nil && *server.Revision != "" {
			revisions[fmt.Sprintf("at %q", *server.Revision)]++
		}
		if server.LastFailure != nil {
			failed = append(failed, server.Name)
		}
		if server.Maintenance != nil {
			inMaintenance = append(inMaintenance, server.Name)
		}
		if step := server.Step; step != nil && step.Running && step.Since != nil {
			if steps["in "+string(step.Name)]++; slowest == nil || step.Since.Before(*slowest.Step.Since) {
				slowest = &v.Servers[i]
			}
		}
	}

	counts := phrase.Count(memberships[string(member)], "member")
	for _, other := range []membership{adding, releasing, lost} {
		if n := memberships[string(other)]; n > 0 {
			counts += fmt.Sprintf(", %d %s", n, membershipNotes[other])
		}
	}
	parts := []string{counts}
	if len(states) > 0 {
		parts = append(parts, states.String())
	}
	if len(revisions) > 1 {
		parts = append(parts, revisions.String())
	}
	lines := []string{fmt.Sprintf("%s: %s. %s", v.Name, strings.Join(parts, "; "), v.describeApply())}
	if slowest != nil {
		lines = append(lines, fmt.Sprintf("  Steps: %s. Longest: %s, %s in %s.", steps, slowest.Name, age(slowest.Step.Since), slowest.Step.Name))
	}
	if failed != nil {
		lines = append(lines, "  Errors: "+phrase.Some(failed)+".")
	}
	if inMaintenance != nil {
		lines = append(lines, "  In maintenance: "+phrase.Some(inMaintenance)+".")
	}
	if v.Apply != nil && !v.Apply.Alive {
		lines = append(lines, "  The next apply in workspace "+v.Workspace+" takes its work over.")
	}
	return lines
}

func (v statusView) describeApply() string {
	switch apply := v.Apply; {
	case v.State == "gone":
		return "The claim has no record. `baremetalctl release` frees its servers."
	case apply != nil && apply.Alive:
		return "Terraform has been working on it for " + age(&apply.StartedAt) + "."
	case apply != nil && apply.SilentSince != nil:
		return "Its apply looks dead: no heartbeat for " + age(apply.SilentSince) + "."
	case apply != nil:
		return "Its apply looks dead: it began " + age(&apply.StartedAt) + " ago, and has no heartbeat."
	case v.AppliedAt != nil:
		return "Last applied " + age(v.AppliedAt) + " ago."
	}
	return "No apply is running."
}

// tally counts things by what is said of them.
type tally map[string]int

// String lists the commonest first.
func (t tally) String() string {
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%d %s", t[key], key))
	}
	return strings.Join(parts, ", ")
}
