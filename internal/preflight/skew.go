package preflight

import (
	"fmt"
	"slices"
	"strings"
)

// Check names a rule.
type Check string

// The checks.
const (
	KubernetesVersionSkew Check = "KubernetesVersionSkew"
	KubeadmVersionSkew    Check = "KubeadmVersionSkew"
	ControlPlaneIsStable  Check = "ControlPlaneIsStable"
	ControlPlaneUpgrade   Check = "ControlPlaneUpgrade"
	FirmwareVersionSkew   Check = "FirmwareVersionSkew"
)

// Checks is every check.
var Checks = []Check{KubernetesVersionSkew, KubeadmVersionSkew, ControlPlaneIsStable, ControlPlaneUpgrade, FirmwareVersionSkew}

// Failure is a check that failed. Its message gives the versions, the rule, and what would pass.
type Failure struct {
	Check   Check
	Message string
}

func (f Failure) String() string { return string(f.Check) + ": " + f.Message }

// minorRange is a range of minor versions, which may be empty.
type minorRange struct{ from, to int }

func (r minorRange) contains(minor int) bool { return r.from <= minor && minor <= r.to }

func (r minorRange) intersect(other minorRange) minorRange {
	return minorRange{max(r.from, other.from), min(r.to, other.to)}
}

func (r minorRange) String() string {
	switch {
	case r.from > r.to:
		return "no version"
	case r.from == r.to:
		return fmt.Sprintf("1.%d", r.from)
	}
	return fmt.Sprintf("1.%d to 1.%d", r.from, r.to)
}

// maxKubeletSkew is how many minors a kubelet may be behind an API server.
func maxKubeletSkew(worker int) int {
	if worker < 25 {
		return 2
	}
	return 3
}

// supportedWorkers returns the workers that a control plane with these lowest and highest minors supports.
func supportedWorkers(lo, hi int) minorRange {
	return minorRange{max(0, hi-maxKubeletSkew(hi-3)), lo}
}

// CheckWorker checks a worker against its control plane's versions. With none, nothing can fail.
func CheckWorker(worker Version, kubeadm bool, controlPlane []Version) (failures []Failure) {
	versions := distinct(controlPlane)
	if len(versions) == 0 {
		return nil
	}
	w, lo, hi := worker.Minor(), versions[0], versions[len(versions)-1]
	supported := supportedWorkers(lo.Minor(), hi.Minor())
	passing := supported
	if kubeadm {
		passing = supported.intersect(minorRange{hi.Minor(), hi.Minor()})
	}
	fail := func(check Check, format string, args ...any) {
		failures = append(failures, Failure{check, fmt.Sprintf(format, args...)})
	}
	switch {
	case w > lo.Minor():
		fail(KubernetesVersionSkew, "the worker's %s is newer than the control plane's %s, and a kubelet may never be newer than an API server. "+
			"For the worker, %s would pass; or upgrade the control plane first.", worker, lo, passing)
	case !supported.contains(w):
		fail(KubernetesVersionSkew, "the worker's %s is %d minor versions behind the control plane's %s, and a kubelet of that version may be at most %d behind. "+
			"For the worker, %s would pass.", worker, hi.Minor()-w, hi, maxKubeletSkew(w), passing)
	}
	if kubeadm && w != hi.Minor() {
		fail(KubeadmVersionSkew, "the worker's %s does not have the same minor version as the control plane's %s, "+
			"and kubeadm joins only a cluster of its own minor version. For the worker, 1.%d would pass.", worker, hi, hi.Minor())
	}
	if len(versions) > 1 {
		fail(ControlPlaneIsStable, "the control plane has the versions %s, so it is in the middle of an upgrade, and the worker's %s must wait until that is finished. "+
			"The check would pass with the whole control plane at %s.", joinVersions(versions), worker, hi)
	}
	return failures
}

// Node is a named group of servers at one version.
type Node struct {
	Name    string
	Version Version
}

// CheckControlPlane checks a control plane's version against what it had before, if anything,
// and against the other control-plane nodes and the workers of its cluster.
func CheckControlPlane(to Version, from *Version, others, workers []Node) []Failure {
	passing := minorRange{0, 1000}
	var violations []string
	require := func(allowed minorRange, format string, args ...any) {
		if passing = passing.intersect(allowed); !allowed.contains(to.Minor()) {
			violations = append(violations, fmt.Sprintf(format, args...))
		}
	}
	if from != nil {
		require(minorRange{from.Minor(), from.Minor() + 1}, "it has %s, and a control plane cannot be downgraded to an older minor version, "+
			"or upgraded by more than one at a time", from)
	}
	for _, other := range oldestAndNewest(others) {
		m := other.Version.Minor()
		require(minorRange{m - 1, m + 1}, "%s has %s, and API servers must be within one minor version of each other", other.Name, other.Version)
	}
	for _, worker := range oldestAndNewest(workers) {
		w := worker.Version.Minor()
		require(minorRange{w, w + maxKubeletSkew(w)}, "the workers %s have %s, "+
			"and a kubelet of that version may be neither newer than an API server nor more than %d minor versions behind it",
			worker.Name, worker.Version, maxKubeletSkew(w))
	}
	if violations == nil {
		return nil
	}
	return []Failure{{ControlPlaneUpgrade, fmt.Sprintf("the control plane cannot be at %s: %s. For the control plane, %s would pass.",
		to, strings.Join(violations, "; "), passing)}}
}

// oldestAndNewest returns a node of the lowest minor and one of the highest: what suits those suits all.
func oldestAndNewest(nodes []Node) []Node {
	if len(nodes) == 0 {
		return nil
	}
	byMinor := func(a, b Node) int { return a.Version.Minor() - b.Version.Minor() }
	return slices.Compact([]Node{slices.MinFunc(nodes, byMinor), slices.MaxFunc(nodes, byMinor)})
}

func distinct(versions []Version) []Version {
	sorted := slices.SortedStableFunc(slices.Values(versions), Version.Compare)
	return slices.CompactFunc(sorted, func(a, b Version) bool { return a.Compare(b) == 0 })
}

func joinVersions(versions []Version) string {
	texts := make([]string, len(versions))
	for i, v := range versions {
		texts[i] = v.text
	}
	return strings.Join(texts[:len(texts)-1], ", ") + " and " + texts[len(texts)-1]
}
