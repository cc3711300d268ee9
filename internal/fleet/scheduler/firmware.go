package scheduler

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// IsModel reports whether an entry of `bios` or `firmware.updates` is for a server.
func IsModel(models store.Models, hw hardware.Inventory) bool {
	return containsWords(ptr.Deref(hw.Manufacturer, ""), models.Manufacturer) && containsWords(ptr.Deref(hw.Model, ""), models.Model)
}

// UpdatesFor returns the updates for a server. Of two for one component, the later counts.
func UpdatesFor(wanted *store.Firmware, hw hardware.Inventory) (updates []store.FirmwareUpdate) {
	if wanted == nil {
		return nil
	}
	for _, update := range wanted.Updates {
		if IsModel(update.Models, hw) {
			updates = append(slices.DeleteFunc(updates, func(u store.FirmwareUpdate) bool { return strings.EqualFold(u.Component, update.Component) }), update)
		}
	}
	return updates
}

// FirmwareMinimum is one of a claim's minimums beside what a server has.
type FirmwareMinimum struct{ Part, Found, Minimum, component string }

// FirmwareBelow returns the minimums that a server does not meet, and that no update raises it to.
func FirmwareBelow(wanted *store.Firmware, hw hardware.Inventory) []FirmwareMinimum {
	if wanted == nil {
		return nil
	}
	return slices.DeleteFunc([]FirmwareMinimum{
		{"BIOS", ptr.Deref(hw.BIOSVersion, ""), wanted.MinBIOSVersion, "bios"}, {"BMC firmware", ptr.Deref(hw.BMCVersion, ""), wanted.MinBMCVersion, "bmc"},
	}, func(m FirmwareMinimum) bool {
		return preflight.MeetsFirmware(m.Found, m.Minimum) || slices.ContainsFunc(UpdatesFor(wanted, hw), func(u store.FirmwareUpdate) bool {
			return strings.EqualFold(u.Component, m.component) && preflight.MeetsFirmware(u.Version, m.Minimum)
		})
	})
}
