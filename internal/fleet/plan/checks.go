package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// SkipAllChecks stands for every check in skip_checks.
const SkipAllChecks = "All"

// bootstrapKubeadm is the one bootstrap that has a rule of its own.
const bootstrapKubeadm = "kubeadm"

// memberVersionSkew is KubernetesVersionSkew for a member that is behind its own claim. It only warns, since the boot
// that is due for that member is what ends it.
const memberVersionSkew preflight.Check = "MemberVersionSkew"

// Cluster is what the store has of a claim's cluster.
type Cluster struct {
	// ControlPlanes and Workers are the other claims, at every version that their members may run.
	ControlPlanes, Workers []preflight.Node
	// LaggingControlPlanes are those of ControlPlanes that an apply which succeeded left behind.
	LaggingControlPlanes []preflight.Node
	// Lagging is the claim's own members whose reinstall was deferred.
	Lagging []preflight.Node
}

// NewCluster picks out of the store's claims those that matter to the one of this name.
func NewCluster(name string, k store.Kubernetes, claims []*store.Claim) (c Cluster) {
	nodes := func(claim string, all []store.Kubernetes, role store.Role) (found []preflight.Node) {
		for _, other := range all {
			if other.Cluster == k.Cluster && other.Role == role {
				found = append(found, nodesAt(claim, other.Version)...)
			}
		}
		return found
	}
	for _, claim := range claims {
		if claim.Name == name {
			c.Lagging = nodes(name, claim.Lagging, k.Role)
			continue
		}
		c.ControlPlanes = append(c.ControlPlanes, nodes(claim.Name, claim.Running(), store.RoleControlPlane)...)
		c.Workers = append(c.Workers, nodes(claim.Name, claim.Running(), store.RoleWorker)...)
		c.LaggingControlPlanes = append(c.LaggingControlPlanes, nodes(claim.Name, claim.Lagging, store.RoleControlPlane)...)
	}
	return c
}

// nodesAt leaves out a version that cannot be read: validation refuses those, so it is one that is not known yet.
func nodesAt(name string, versions ...string) (nodes []preflight.Node) {
	for _, text := range versions {
		if version, err := preflight.ParseVersion(text); err == nil {
			nodes = append(nodes, preflight.Node{Name: name, Version: version})
		}
	}
	return nodes
}

func versionsOf(nodes []preflight.Node) []preflight.Version {
	versions := make([]preflight.Version, len(nodes))
	for i, node := range nodes {
		versions[i] = node.Version
	}
	return versions
}

// results is the outcome of a claim's checks.
type results struct {
	// skew stops a change. members only warns, since it is about servers that are left as they are.
	skew, members []preflight.Failure
	// applied is a worker's skew against the control plane that the store has, where the configuration declares another.
	// It stops only an apply: the same run may upgrade that control plane first. lagging is the part that a plan warns of.
	applied, lagging []preflight.Failure
	// unguarded means that it is a worker whose control plane is not known.
	unguarded bool
}

// check runs the checks that are not skipped. before is what the claim had, if anything.
func check(before *store.Kubernetes, settings store.Settings, cluster Cluster, members []Member) results {
	r, k := results{members: checkFirmware(settings.Firmware, members)}, settings.Kubernetes
	if k == nil || nodesAt("", k.Version) == nil {
		return r
	}
	own, controlPlanes := nodesAt("", k.Version)[0].Version, cluster.ControlPlanes
	if len(k.ControlPlaneVersions) > 0 {
		controlPlanes = nodesAt("control_plane_versions", k.ControlPlaneVersions...)
	}
	switch {
	case k.Role == store.RoleControlPlane:
		var from *preflight.Version
		if before != nil && before.Role == store.RoleControlPlane && nodesAt("", before.Version) != nil {
			from = &nodesAt("", before.Version)[0].Version
		}
		r.skew = preflight.CheckControlPlane(own, from, slices.Concat(controlPlanes, cluster.Lagging), cluster.Workers)
	case len(controlPlanes) == 0:
		r.unguarded = !skips(k, preflight.KubernetesVersionSkew)
	default:
		r.skew = preflight.CheckWorker(own, k.Bootstrap == bootstrapKubeadm, versionsOf(controlPlanes))
		if !skips(k, preflight.KubernetesVersionSkew) {
			r.checkRunning(own, k, cluster, controlPlanes)
		}
	}
	skipped := func(f preflight.Failure) bool { return skips(k, f.Check) }
	r.skew, r.members = slices.DeleteFunc(r.skew, skipped), slices.DeleteFunc(r.members, skipped)
	return r
}

// checkRunning checks a worker claim by what its own members and the control plane's really run.
func (r *results) checkRunning(own preflight.Version, k *store.Kubernetes, cluster Cluster, controlPlanes []preflight.Node) {
	for _, member := range cluster.Lagging {
		for _, failure := range kubeletSkew(member.Version, controlPlanes) {
			r.members = append(r.members, preflight.Failure{Check: memberVersionSkew, Message: "a member has not been reinstalled yet: " + failure.Message})
		}
	}
	if len(k.ControlPlaneVersions) == 0 || kubeletSkew(own, controlPlanes) != nil {
		return
	}
	explain := func(failures []preflight.Failure) []preflight.Failure {
		for i := range failures {
			failures[i].Message += fmt.Sprintf(" That is the version that cluster %s runs, regardless of control_plane_versions. "+
				"If this configuration upgrades the control plane, give the workers `depends_on` for it.", k.Cluster)
		}
		return failures
	}
	r.applied, r.lagging = explain(kubeletSkew(own, cluster.ControlPlanes)), explain(kubeletSkew(own, cluster.LaggingControlPlanes))
}

func kubeletSkew(worker preflight.Version, controlPlanes []preflight.Node) []preflight.Failure {
	if len(controlPlanes) == 0 {
		return nil
	}
	for _, failure := range preflight.CheckWorker(worker, false, versionsOf(controlPlanes)) {
		if failure.Check == preflight.KubernetesVersionSkew {
			return []preflight.Failure{failure}
		}
	}
	return nil
}

func skips(k *store.Kubernetes, check preflight.Check) bool {
	return slices.Contains(k.SkipChecks, SkipAllChecks) || slices.Contains(k.SkipChecks, string(check))
}

func (r results) failures() []preflight.Failure { return slices.Concat(r.skew, r.applied, r.members) }

func (r results) condition() Condition {
	if failures := r.failures(); len(failures) > 0 {
		return Condition{Reason: string(failures[0].Check), Message: joinFailures(failures, " ")}
	}
	if r.unguarded {
		return Condition{OK: true, Reason: "NoControlPlane", Message: "No control plane is known, so there is nothing to check the version against."}
	}
	return Condition{OK: true, Reason: "Passed", Message: "No check failed."}
}

// WorkerSkew is the preflight condition of a worker that has nothing but these versions.
func WorkerSkew(worker preflight.Version, controlPlanes []preflight.Version) Condition {
	return results{skew: preflight.CheckWorker(worker, false, controlPlanes)}.condition()
}

func joinFailures(failures []preflight.Failure, separator string) string {
	texts := make([]string, len(failures))
	for i, failure := range failures {
		texts[i] = failure.String()
	}
	return strings.Join(texts, separator)
}

func checkFirmware(wanted *store.Firmware, members []Member) []preflight.Failure {
	var below []string
	for _, member := range members {
		for _, m := range scheduler.FirmwareBelow(wanted, member.Hardware) {
			if !member.Lost() {
				below = append(below, fmt.Sprintf("%s has %s %q and needs %s or later", member.Name, m.Part, m.Found, m.Minimum))
			}
		}
	}
	if below == nil {
		return nil
	}
	return []preflight.Failure{{Check: preflight.FirmwareVersionSkew, Message: phrase.Some(below) + ". Members are left running: " +
		"update the firmware and change the server's `revision`, or lower the minimum."}}
}
