package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ConditionPreflight is true when no version check fails.
const ConditionPreflight = "PreflightChecksSucceeded"

// SkipAllChecks stands for every check in skip_checks.
const SkipAllChecks = "All"

// cluster is the other claims of a claim's cluster, as the store has them.
type cluster struct{ controlPlanes, workers []preflight.Node }

// readsCluster reports whether the checks need more than the configuration.
func readsCluster(k *store.Kubernetes) bool {
	return k != nil && k.Cluster != "" && (k.Role == store.RoleControlPlane || len(k.ControlPlaneVersions) == 0)
}

func (f *Fleet) readCluster(ctx context.Context, name string, k *store.Kubernetes) (c cluster, err error) {
	if !readsCluster(k) {
		return c, nil
	}
	db, _, err := f.open(ctx, "")
	if err == nil && len(k.ControlPlaneVersions) == 0 {
		c.controlPlanes, err = nodesOf(ctx, db, k.Cluster, store.RoleControlPlane, name)
	}
	if err == nil && k.Role == store.RoleControlPlane {
		c.workers, err = nodesOf(ctx, db, k.Cluster, store.RoleWorker, name)
	}
	return c, err
}

func nodesOf(ctx context.Context, db *store.DB, cluster string, role store.Role, except string) (nodes []preflight.Node, err error) {
	claims, err := db.Claims.List(ctx, store.InCluster(cluster, role))
	for _, claim := range claims {
		for _, k := range claim.Running() {
			if claim.Name != except && k.Cluster == cluster && k.Role == role {
				nodes = append(nodes, nodesAt(claim.Name, k.Version)...)
			}
		}
	}
	return nodes, err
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

// verdicts is the outcome of a claim's checks.
type verdicts struct {
	skew, firmware []preflight.Failure
	// unguarded means that it is a worker whose control plane is not known.
	unguarded bool
}

// judge runs the checks that are not skipped. before is what the claim had, if anything.
func judge(before *store.Kubernetes, after store.Settings, peers cluster, members []Member) verdicts {
	v := verdicts{firmware: checkFirmware(after.Firmware, members)}
	k := after.Kubernetes
	own := nodesAt("", orZero(k).Version)
	if own == nil {
		return v
	}
	controlPlanes := slices.Concat(peers.controlPlanes, nodesAt("control_plane_versions", k.ControlPlaneVersions...))
	switch {
	case k.Role == store.RoleControlPlane:
		var from *preflight.Version
		if had := nodesAt("", orZero(before).Version); had != nil && before.Role == store.RoleControlPlane {
			from = &had[0].Version
		}
		v.skew = preflight.CheckControlPlane(own[0].Version, from, controlPlanes, peers.workers)
	case len(controlPlanes) == 0:
		v.unguarded = !skips(k, preflight.KubernetesVersionSkew)
	default:
		versions := make([]preflight.Version, len(controlPlanes))
		for i, node := range controlPlanes {
			versions[i] = node.Version
		}
		v.skew = preflight.CheckWorker(own[0].Version, k.Bootstrap == BootstrapKubeadm, versions)
	}
	skipped := func(f preflight.Failure) bool { return skips(k, f.Check) }
	v.skew, v.firmware = slices.DeleteFunc(v.skew, skipped), slices.DeleteFunc(v.firmware, skipped)
	return v
}

// BootstrapKubeadm is the one bootstrap that has a rule of its own.
const BootstrapKubeadm = "kubeadm"

func skips(k *store.Kubernetes, check preflight.Check) bool {
	return slices.Contains(k.SkipChecks, SkipAllChecks) || slices.Contains(k.SkipChecks, string(check))
}

func (v verdicts) condition() Condition {
	if failures := slices.Concat(v.skew, v.firmware); len(failures) > 0 {
		return Condition{Reason: string(failures[0].Check), Message: joinFailures(failures, " ")}
	}
	if v.unguarded {
		return Condition{OK: true, Reason: "NoControlPlane", Message: "No control plane is known, so there is nothing to check the version against."}
	}
	return Condition{OK: true, Reason: "Passed", Message: "No check failed."}
}

// WorkerSkew is the preflight condition of a worker that has nothing but these versions.
func WorkerSkew(worker preflight.Version, controlPlanes []preflight.Version) Condition {
	return verdicts{skew: preflight.CheckWorker(worker, false, controlPlanes)}.condition()
}

func joinFailures(failures []preflight.Failure, separator string) string {
	texts := make([]string, len(failures))
	for i, failure := range failures {
		texts[i] = failure.String()
	}
	return strings.Join(texts, separator)
}

// firmwareMinimum is one of a claim's minimums beside what a server has.
type firmwareMinimum struct{ part, found, least string }

func firmwareBelow(wanted *store.Firmware, hw hardware.Inventory) []firmwareMinimum {
	if wanted == nil {
		return nil
	}
	return slices.DeleteFunc([]firmwareMinimum{
		{"BIOS", orZero(hw.BIOSVersion), wanted.MinBIOSVersion}, {"BMC firmware", orZero(hw.BMCVersion), wanted.MinBMCVersion},
	}, func(m firmwareMinimum) bool { return preflight.MeetsFirmware(m.found, m.least) })
}

func checkFirmware(wanted *store.Firmware, members []Member) []preflight.Failure {
	var below []string
	for _, member := range members {
		for _, m := range firmwareBelow(wanted, member.Hardware) {
			if member.Progress != ProgressLost {
				below = append(below, fmt.Sprintf("%s has %s %q and needs %s or later", member.Name, m.part, m.found, m.least))
			}
		}
	}
	if below == nil {
		return nil
	}
	return []preflight.Failure{{Check: preflight.FirmwareVersionSkew, Message: someOf(below) + ". Members are left running: " +
		"update the firmware and change the server's `revision`, or lower the minimum."}}
}
