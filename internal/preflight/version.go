// Package preflight checks for version skew before a server is booted.
//
// It parses Kubernetes versions and vendors' firmware versions, and applies the skew rules of Kubernetes and kubeadm to
// them. Each Failure explains the rule and says which versions would pass. The functions are pure: callers supply the
// declared versions, and decide whether a failure is an error or a warning.
package preflight

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a Kubernetes version.
type Version struct {
	text   string
	parsed *version.Version
}

var (
	versionForm = regexp.MustCompile(`^[vV]?(1\.\d+)(\.\d+)?([-+].*)?$`)
	// HCL reads an unquoted 1.30 as the number 1.3.
	truncatedMinor = regexp.MustCompile(`^1\.[1-9]$`)
)

// ParseVersion reads a version as people have them: 1.31, v1.31.2, v1.31.2+k3s1 or 1.31.1-gke.100.
func ParseVersion(text string) (Version, error) {
	if truncatedMinor.MatchString(text) {
		return Version{}, fmt.Errorf("%s looks like %s0 without quotes, which makes it a number and drops the zero. Write \"%s0\"", text, text, text)
	}
	if parts := versionForm.FindStringSubmatch(text); parts != nil && len(text) <= 128 {
		patch := parts[2]
		if patch == "" {
			patch = ".0"
		}
		if parsed, err := version.ParseSemantic(parts[1] + patch + parts[3]); err == nil && parsed.Minor() < 1000 {
			return Version{text: text, parsed: parsed}, nil
		}
	}
	return Version{}, fmt.Errorf("%.140q is not a Kubernetes version. Write it like \"1.31\", \"v1.31.2\" or \"v1.31.2+k3s1\"", text)
}

// String returns the version as it was written.
func (v Version) String() string { return v.text }

// Minor returns the 31 of 1.31.2.
func (v Version) Minor() int { return int(v.parsed.Minor()) } //nolint:gosec // ParseVersion bounds it

// Compare orders versions as semantic versioning does: a missing patch is 0, and what follows a + does not count.
func (v Version) Compare(other Version) int {
	switch {
	case v.parsed.LessThan(other.parsed):
		return -1
	case other.parsed.LessThan(v.parsed):
		return 1
	}
	return 0
}
