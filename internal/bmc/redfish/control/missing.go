package control

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// addMissing adds to a refused change one property that the BMC says it lacks, with its current
// value, and reports whether there was one. A refusal may name several of which any will do, so the
// boot mode comes last: writing it starts a job on some BMCs. A login is never copied.
func addMissing(change, current resource.Object, refusal client.Reply) bool {
	named := refusal.Missing()
	if slices.Contains(named, modeKey) {
		named = append(slices.DeleteFunc(named, func(name string) bool { return name == modeKey }), modeKey)
	}
	for _, name := range named {
		if _, sent := change[name]; sent || name == userNameKey || name == passwordKey {
			continue
		}
		switch value := current[name].(type) {
		case string, bool, float64:
			change[name] = value
			return true
		}
	}
	return false
}
