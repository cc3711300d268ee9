// Package scheduler chooses servers for a claim, as pure functions of their records: it filters them by the claim's
// criteria, ranks them, spreads them over a label, and explains why the others were rejected. It binds nothing.
package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Matcher is a selector, ready to be tried on many servers.
type Matcher struct {
	store.Selector
	labelKeys []string
	query     labels.Requirements
}

// NewMatcher fails if the label query cannot be read.
func NewMatcher(selector store.Selector) (Matcher, error) {
	query, err := labels.ParseToRequirements(selector.LabelQuery)
	if err != nil {
		return Matcher{}, fmt.Errorf("%w. Write it like \"rack in (r1,r2),role=worker,!gpu\"", err)
	}
	return Matcher{Selector: selector, labelKeys: slices.Sorted(maps.Keys(selector.MatchLabels)), query: query}, nil
}

// Mismatch returns the first thing that a server lacks, or nil. A minimum never matches a value that the BMC did not tell.
func (m Matcher) Mismatch(serverLabels map[string]string, hw hardware.Inventory) *Reason {
	for _, key := range m.labelKeys {
		if value, ok := serverLabels[key]; !ok || value != m.MatchLabels[key] {
			return lacks("%s=%s", key, m.MatchLabels[key])
		}
	}
	for _, requirement := range m.query {
		if !requirement.Matches(labels.Set(serverLabels)) {
			return &Reason{One: "fails " + requirement.String(), many: "fail " + requirement.String()}
		}
	}
	switch {
	case ptr.Deref(hw.CPUCores, 0) < m.MinCPUCores:
		return lacks("%d CPU cores", m.MinCPUCores)
	case ptr.Deref(hw.MemoryGiB, 0) < m.MinMemoryGiB:
		return lacks("%d GiB of memory", m.MinMemoryGiB)
	case m.MinDriveGiB > 0 && drivesOfAtLeast(hw.Drives, m.MinDriveGiB) < max(1, m.MinDrives):
		return lacks("%s of %d GiB", phrase.Count(int(max(1, m.MinDrives)), "drive"), m.MinDriveGiB)
	case int64(len(hw.Drives)) < m.MinDrives:
		return lacks("%s", phrase.Count(int(m.MinDrives), "drive"))
	case int64(len(hw.GPUs)) < m.MinGPUs:
		return lacks("%s", phrase.Count(int(m.MinGPUs), "GPU"))
	case !containsWords(ptr.Deref(hw.Manufacturer, ""), m.Manufacturer):
		return being(fmt.Sprintf("not made by %q", m.Manufacturer))
	case !containsWords(ptr.Deref(hw.Model, ""), m.Model):
		return being(fmt.Sprintf("not of model %q", m.Model))
	}
	return nil
}

func drivesOfAtLeast(drives []hardware.Drive, gib int64) (n int64) {
	for _, drive := range drives {
		if ptr.Deref(drive.SizeGiB, 0) >= gib {
			n++
		}
	}
	return n
}

// containsWords lets "dell" find "Dell Inc." and "R750" find "PowerEdge R750", but not "R750xa".
func containsWords(text, wanted string) bool {
	if wanted == "" {
		return true
	}
	spaced := func(s string) string {
		words := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return " " + strings.Join(words, " ") + " "
	}
	return text != "" && strings.Contains(spaced(text), spaced(wanted))
}
