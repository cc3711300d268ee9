package inventory

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

const freeItFirst = "To take the server out of a pool, add it to the pool's `exclude` and apply that first. The other members are not affected. To keep it running, " +
	"keep its `name` (a `moved` block changes only its address in Terraform), or remove it from the state with a `removed` block. " +
	"To move it to a `baremetal_server_set`, add it to the set, and use a `removed` block with `destroy = false` for this resource. " +
	"If this configuration also destroys the claim, give the claim `depends_on` for the server, because a selector does not create a dependency."

// PlanRemoval returns the warnings for unregistering a server, which a rename also does. holder is empty if it is free.
func PlanRemoval(name, holder string, renamed bool) []problem.Warning {
	if holder == "" {
		return nil
	}
	var warnings problem.Warnings
	if renamed {
		warnings.Add("This change renames a held server", "Server %s is held by claim %s, and renaming it unregisters it first, which fails while it is held. "+
			"If the claim's `server_name` changes to the new name, the claim is replaced instead: the server is released, and reinstalled if the claim has `boot`.\n\n%s",
			name, holder, freeItFirst)
	} else {
		warnings.Add("This change unregisters a held server", "Server %s is held by claim %s. Unregistering it fails unless this run releases it first.\n\n%s", name, holder, freeItFirst)
	}
	return warnings.List()
}

// PlanRepair returns the warnings for a new revision of a server. quarantine is its reason, or empty if it has none.
func PlanRepair(ref ServerRef, quarantine string) []problem.Warning {
	name := ref.Name
	// The apply lifts the one in the checkpoint, which after an update can be newer than the attributes.
	seen := ref.Checkpoint.Registration
	if seen != nil && seen.Quarantine != nil {
		quarantine = seen.Quarantine.Reason
	}
	if quarantine == "" {
		return nil
	}
	then := ", and any claim may then take it and reinstall it"
	if seen != nil && seen.NeedsWipe != "" {
		then = ". It still needs a wipe, so it cannot be claimed until it is wiped"
	}
	var warnings problem.Warnings
	warnings.Add("This change lifts a quarantine ("+name+")", "Server %s has a new `revision`, so its quarantine is lifted%s. It was quarantined because: %s", name, then, quarantine)
	return warnings.List()
}
