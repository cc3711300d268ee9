package fleet

import (
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// someOf lists the first few names.
func someOf(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func describeIdentity(identity hardware.Identity) string {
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
	return strings.Join(parts, ", ")
}

func allOf(names []string) string { return strings.Join(names, ", ") }
