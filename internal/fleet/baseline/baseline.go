// Package baseline works out which BIOS settings, secure boot state and firmware a claim wants of one server, and what
// a plan can tell of the work that they need. It is pure.
//
// Terraform's state has only a member's drift: the wanted items that had another value at the last refresh. So a plan knows
// nothing of an item that the configuration has just changed. It allows for a restart, and the apply reads the BMC first.
package baseline

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Wanted is one server's baseline.
type Wanted struct {
	BIOS       map[string]string
	SecureBoot *bool
	// Updates has at most one for each component.
	Updates []store.FirmwareUpdate
}

// Used reports whether the settings have a baseline for any server.
func Used(settings store.Settings) bool {
	return len(settings.BIOS) > 0 || settings.SecureBoot != nil || settings.Firmware != nil && len(settings.Firmware.Updates) > 0
}

// For merges the entries that match a server. A later one overrides an earlier one.
func For(settings store.Settings, hw hardware.Inventory) Wanted {
	w := Wanted{BIOS: map[string]string{}, SecureBoot: settings.SecureBoot, Updates: scheduler.UpdatesFor(settings.Firmware, hw)}
	for _, entry := range settings.BIOS {
		if scheduler.IsModel(entry.Models, hw) {
			maps.Copy(w.BIOS, entry.Attributes)
		}
	}
	return w
}

// Empty reports whether nothing is wanted.
func (w Wanted) Empty() bool { return len(w.BIOS) == 0 && w.SecureBoot == nil && len(w.Updates) == 0 }

// Components names the firmware that has an update.
func (w Wanted) Components() (names []string) {
	for _, update := range w.Updates {
		names = append(names, update.Component)
	}
	return names
}

// SecureBootItem is the name of that item in a member's drift.
const SecureBootItem = "secure_boot"

// BIOSItem returns the name of an attribute in a member's drift.
func BIOSItem(attribute string) string { return "bios." + attribute }

// FirmwareItem returns the name of a component in a member's drift.
func FirmwareItem(component string) string { return "firmware." + strings.ToLower(component) }

// Items returns each wanted value by its name.
func (w Wanted) Items() map[string]string {
	items := map[string]string{}
	for name, value := range w.BIOS {
		items[BIOSItem(name)] = value
	}
	if w.SecureBoot != nil {
		items[SecureBootItem] = strconv.FormatBool(*w.SecureBoot)
	}
	for _, update := range w.Updates {
		items[FirmwareItem(update.Component)] = update.Version
	}
	return items
}

// Due names the items that may need work, sorted: those that have changed since before, and those that have drifted from it.
func (w Wanted) Due(before Wanted, drift map[string]string) (changed, drifted []string) {
	was, items := before.Items(), w.Items()
	for _, name := range slices.Sorted(maps.Keys(items)) {
		if old, known := was[name]; !known || old != items[name] {
			changed = append(changed, name)
		} else if _, differs := drift[name]; differs {
			drifted = append(drifted, name)
		}
	}
	return changed, drifted
}

// NeedFor returns what it takes to change these items. Only a BMC's own firmware needs no restart.
func NeedFor(items []string) lifecycle.Need {
	switch {
	case len(items) == 0:
		return lifecycle.NeedsNothing
	case len(items) == 1 && items[0] == FirmwareItem(firmware.BMC):
		return lifecycle.NeedsBMCUpdate
	}
	return lifecycle.NeedsRestart
}
