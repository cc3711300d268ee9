package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// reason is why a server will not do, worded for one server and for several.
type reason struct{ one, many string }

func lacks(format string, args ...any) *reason {
	what := fmt.Sprintf(format, args...)
	return &reason{"lacks " + what, "lack " + what}
}

func being(what string) *reason { return &reason{"is " + what, "are " + what} }

func having(what string) *reason { return &reason{"has " + what, "have " + what} }

// matcher is a selector, ready to be tried on many servers.
type matcher struct {
	store.Selector
	labelKeys []string
	query     labels.Requirements
}

// CheckLabelQuery fails if the query cannot be read.
func CheckLabelQuery(query string) error {
	_, err := newMatcher(store.Selector{LabelQuery: query})
	return err
}

func newMatcher(selector store.Selector) (matcher, error) {
	query, err := labels.ParseToRequirements(selector.LabelQuery)
	if err != nil {
		return matcher{}, fmt.Errorf("%w. Write it like \"rack in (r1,r2),role=worker,!gpu\"", err)
	}
	return matcher{Selector: selector, labelKeys: slices.Sorted(maps.Keys(selector.MatchLabels)), query: query}, nil
}

// mismatch returns the first thing that a server lacks, or nil. A minimum never matches a value that the BMC did not tell.
func (m matcher) mismatch(serverLabels map[string]string, hw hardware.Inventory) *reason {
	for _, key := range m.labelKeys {
		if value, ok := serverLabels[key]; !ok || value != m.MatchLabels[key] {
			return lacks("%s=%s", key, m.MatchLabels[key])
		}
	}
	for _, requirement := range m.query {
		if !requirement.Matches(labels.Set(serverLabels)) {
			return &reason{"fails " + requirement.String(), "fail " + requirement.String()}
		}
	}
	switch {
	case orZero(hw.CPUCores) < m.MinCPUCores:
		return lacks("%d CPU cores", m.MinCPUCores)
	case orZero(hw.MemoryGiB) < m.MinMemoryGiB:
		return lacks("%d GiB of memory", m.MinMemoryGiB)
	case m.MinDriveGiB > 0 && drivesOfAtLeast(hw.Drives, m.MinDriveGiB) < max(1, m.MinDrives):
		return lacks("%s of %d GiB", count(int(max(1, m.MinDrives)), "drive"), m.MinDriveGiB)
	case int64(len(hw.Drives)) < m.MinDrives:
		return lacks("%s", count(int(m.MinDrives), "drive"))
	case int64(len(hw.GPUs)) < m.MinGPUs:
		return lacks("%s", count(int(m.MinGPUs), "GPU"))
	case !containsWords(orZero(hw.Manufacturer), m.Manufacturer):
		return being(fmt.Sprintf("not made by %q", m.Manufacturer))
	case !containsWords(orZero(hw.Model), m.Model):
		return being(fmt.Sprintf("not of model %q", m.Model))
	}
	return nil
}

func drivesOfAtLeast(drives []hardware.Drive, gib int64) (n int64) {
	for _, drive := range drives {
		if orZero(drive.SizeGiB) >= gib {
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

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
