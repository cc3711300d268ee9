// Package phrase formats the parts that the fleet's errors and warnings have in common, so that they read alike: counts,
// lists of servers, machine identities, and suggestions for a mistyped name.
package phrase

import (
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Count returns "1 server" or "2 servers".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return All(names)
	}
	return fmt.Sprintf("%s and %d more", All(names[:shown]), len(names)-shown)
}

// All lists every name, for a warning that must leave no server out.
func All(names []string) string { return strings.Join(names, ", ") }

// Identity describes a machine by what its BMC reports.
func Identity(identity hardware.Identity) string {
	var parts []string
	if identity.Serial != "" {
		parts = append(parts, fmt.Sprintf("serial %q", identity.Serial))
	}
	if identity.UUID != "" {
		parts = append(parts, fmt.Sprintf("UUID %q", identity.UUID))
	}
	if parts == nil {
		return "a machine with no serial number or UUID"
	}
	return All(parts)
}
