package plan

import (
	"cmp"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Preflight runs the version checks on a change at plan time. prior has only a name for a new claim, and cluster is
// nil while the store is not known.
func Preflight(prior ClaimStatus, settings store.Settings, cluster *Cluster, warnings *problem.Warnings) error {
	r := checkChange(prior, settings, *cmp.Or(cluster, &Cluster{}))
	name, moves := prior.Ref.Name, movesVersion(prior, settings)
	if r.unguarded && cluster != nil && moves {
		warnings.Add("The version of "+name+" cannot be checked", "No control plane version is known for it. Set `kubernetes.control_plane_versions`, "+
			"or set `kubernetes.cluster` to the cluster of an applied claim or pool that has role = \"control_plane\".")
	}
	if len(r.members) > 0 {
		warnings.Add("Members of "+name+" have old versions", "%s", joinFailures(r.members, "\n\n"))
	}
	if len(r.lagging) > 0 {
		warnings.Add("The control plane of "+name+" is behind", "%s\n\nUntil the control plane has caught up, no server of %s is added or booted, "+
			"and its version cannot change.",
			joinFailures(r.lagging, "\n\n"), name)
	}
	if before, boot := prior.Settings.Boot, settings.Boot; moves && prior.Ref.ID != "" && boot != nil && (before == nil || boot.Revision == "" || boot.Revision == before.Revision) {
		warnings.Add("The version of "+name+" changes without a reinstall", "Nothing is reinstalled for this change, since %[2]s.revision has not changed. "+
			"The version checks assume from now on that you have upgraded its servers to %[1]s in place. To reinstall them, change %[2]s.revision too.", settings.Kubernetes.Version, boot.Attribute())
	}
	if moves && prior.Ref.ID != "" && settings.Boot == nil && settings.Power == store.PowerIgnore {
		warnings.Add("The version of "+name+" changes before any reinstall", "It has no `boot`, so the version checks assume from now on that its servers run %s. "+
			"They cannot tell whether a reinstall by a baremetal_power_state was postponed or failed. "+
			"Make sure that the reinstall has finished before you upgrade the rest of the cluster.",
			settings.Kubernetes.Version)
	}
	return enforce(prior, settings, r.skew, warnings)
}

// Enforce runs the version checks at apply. It returns the text of those that failed, and an error if they forbid the change.
func Enforce(prior ClaimStatus, settings store.Settings, cluster Cluster) (failed string, err error) {
	r := checkChange(prior, settings, cluster)
	// The plan has given the warnings.
	return joinFailures(r.failures(), " "), enforce(prior, settings, slices.Concat(r.skew, r.applied), &problem.Warnings{})
}

func checkChange(prior ClaimStatus, settings store.Settings, cluster Cluster) results {
	return check(prior.Settings.Kubernetes, settings, cluster, keepAll(prior, settings).Prior.Members[:min(len(prior.Members), settings.Replicas)])
}

// enforce refuses a change that a failed check forbids, and otherwise warns.
func enforce(prior ClaimStatus, settings store.Settings, skew []preflight.Failure, warnings *problem.Warnings) error {
	if len(skew) == 0 {
		return nil
	}
	name, failures := prior.Ref.Name, joinFailures(skew, "\n\n")
	if settings.Kubernetes.Mode == store.ModeWarn {
		warnings.Add(string(problem.VersionSkew)+" for "+name, "%s\n\nIts `mode` is \"warn\", so nothing is blocked.", failures)
		return nil
	}
	if movesVersion(prior, settings) || Update(prior, settings).Installs() {
		return problem.Errorf(problem.VersionSkew, "claim %s was stopped before any BMC was written to.\n\n%s\n\nTo continue anyway, add the check to `kubernetes.skip_checks`, "+
			"or set `mode = \"warn\"`. If this is a destroy, run it with -refresh=false.", name, failures)
	}
	warnings.Add(string(problem.VersionSkew)+" for "+name, "%s\n\nIts members are left as they are. It can shrink and be destroyed, "+
		"but no server is added, replaced or reinstalled until this passes.", failures)
	return nil
}

// movesVersion reports whether the claim is new or takes another version. A running one that first states its version does not.
func movesVersion(prior ClaimStatus, settings store.Settings) bool {
	if prior.Ref.ID == "" {
		return true
	}
	if prior.Settings.Kubernetes == nil || settings.Kubernetes == nil {
		return false
	}
	return !SameVersion(prior.Settings.Kubernetes.Version, settings.Kubernetes.Version)
}

// SameVersion compares two Kubernetes versions in any spelling. One that is not known yet differs from none.
func SameVersion(a, b string) bool {
	both := nodesAt("", a, b)
	return len(both) < 2 || both[0].Version.Compare(both[1].Version) == 0
}

// skewed reports, from prior state and configuration alone, whether a check fails that holds automatic work back.
func skewed(prior ClaimStatus, settings store.Settings) bool {
	k := settings.Kubernetes
	if k == nil || k.Mode == store.ModeWarn {
		return false
	}
	if k.Cluster == "" || k.Role == store.RoleWorker && len(k.ControlPlaneVersions) > 0 {
		return len(check(prior.Settings.Kubernetes, settings, Cluster{}, nil).skew) > 0
	}
	if movesVersion(prior, settings) {
		// The condition is about the old version. The new one passes, or the whole change is refused.
		return false
	}
	seen, known := prior.Conditions[ConditionPreflight]
	failed := preflight.Check(seen.Reason)
	return known && !seen.OK && failed != preflight.FirmwareVersionSkew && failed != memberVersionSkew && !skips(k, failed)
}
