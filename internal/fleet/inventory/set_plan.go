package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// SetChanges names the servers that an apply of a set works on. It touches no other.
type SetChanges struct {
	// Added and Reread have their hardware read. Redeclared are only written to the store.
	Added, Reread, Redeclared []string
	// Removed includes the servers that could never be registered, and are no longer wanted.
	Removed []string
	// Repairs means that the apply may solve or add problems, other than by removing servers.
	Repairs bool
}

// ChangesOf compares a set with the servers that the configuration wants under this name.
func ChangesOf(prior Set, name string, wanted map[string]store.Declared) (changes SetChanges) {
	for _, server := range sortedNames(wanted) {
		before, registered := prior.Servers[server]
		switch after := prior.declare(server, name, wanted[server]); {
		case !registered:
			changes.Added = append(changes.Added, server)
		case RereadsHardware(before.Declared, after, before.HardwareChanged):
			changes.Reread = append(changes.Reread, server)
		case !before.Declared.Equal(after) || prior.Failures[server] != "":
			changes.Redeclared = append(changes.Redeclared, server)
			changes.Repairs = changes.Repairs || prior.Failures[server] != "" || prior.misfiled(server)
		}
	}
	changes.Repairs = changes.Repairs || len(changes.Added)+len(changes.Reread) > 0
	known := slices.Concat(sortedNames(prior.Servers), sortedNames(prior.Failures))
	slices.Sort(known)
	changes.Removed = slices.DeleteFunc(slices.Compact(known), func(server string) bool { _, kept := wanted[server]; return kept })
	return changes
}

// declare adds the set's name to what users declare, unless the record has become another resource's.
func (s Set) declare(server, setName string, declared store.Declared) store.Declared {
	if declared.Set = setName; s.Servers[server].TakenOver {
		declared.Set = s.Servers[server].Declared.Set
	}
	return declared
}

// PlanSet is ChangesOf with the plan's warnings. It refuses to remove a held server.
func PlanSet(prior Set, name string, wanted map[string]store.Declared, warnings *problem.Warnings) (SetChanges, error) {
	changes := ChangesOf(prior, name, wanted)
	for _, server := range changes.Reread {
		if prior.Servers[server].Declared.Revision != wanted[server].Revision {
			warnings.Append(PlanRepair(prior.Ref(server), "")...)
		}
	}
	if held := prior.holders(changes.Removed); len(held) > 0 {
		return changes, problem.Errorf(problem.ServerHeld, "this change removes held servers from set %s:\n\n%s\n\n"+
			"Keep them in `servers` until they have been released. To take a server out of a pool, name it in the pool's `exclude` and apply that first. "+
			"To move a held server to another resource, register it there and apply, and then remove it here.", prior.Name, describeHolders(held))
	}
	return changes, nil
}

// PlanSetRemoval warns of the held servers of a set that is destroyed. released reports whether the same plan destroys a claim.
func PlanSetRemoval(prior Set, released func(claim string) bool, warnings *problem.Warnings) {
	held := prior.holders(sortedNames(prior.Servers))
	for claim := range held {
		if released(claim) {
			delete(held, claim)
		}
	}
	if len(held) > 0 {
		warnings.Add("This change unregisters a held server", "Set %s has held servers, so destroying it fails unless this run releases them first:\n\n%s\n\n%s",
			prior.Name, describeHolders(held), freeSetFirst)
	}
}

const freeSetFirst = "If this configuration is destroying the claims too, give them `depends_on` for the set: a selector does not create a dependency. " +
	"To keep the servers registered, use a `moved` block, or forget the set with a `removed` block."

// holders returns those of the servers that are held and that the set could unregister, by claim.
func (s Set) holders(servers []string) map[string][]string {
	held := map[string][]string{}
	for _, name := range servers {
		if server := s.Servers[name]; server.Registration != nil && server.Registration.ClaimName != "" && !server.TakenOver {
			held[server.Registration.ClaimName] = append(held[server.Registration.ClaimName], name)
		}
	}
	return held
}

func describeHolders(held map[string][]string) string {
	var lines []string
	for _, claim := range sortedNames(held) {
		lines = append(lines, fmt.Sprintf("  Claim %s holds %s.", claim, phrase.Some(held[claim])))
	}
	return strings.Join(lines, "\n")
}
