package control

import (
	"maps"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// addMissing adds to a refused change the properties that the BMC says it lacks, each with its
// current value, and reports whether there were any. A login is never copied.
func addMissing(change, current resource.Object, refusal client.Reply) (added bool) {
	named := refusal.Missing()
	for _, name := range slices.Sorted(maps.Keys(current)) {
		if _, sent := change[name]; sent || name == userNameKey || name == passwordKey || !slices.Contains(named, name) {
			continue
		}
		switch value := current[name].(type) {
		case string, bool, float64:
			change[name], added = value, true
		}
	}
	return added
}
