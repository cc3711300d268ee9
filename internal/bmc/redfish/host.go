package redfish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// defaultSystemsPath is where the systems are if the service root does not say.
	defaultSystemsPath = "/redfish/v1/Systems"
	// resetAction is the key of a system's power action.
	resetAction = "#ComputerSystem.Reset"
)

// systemLinks returns the links to the BMC's systems.
func systemLinks(ctx context.Context, r reader) ([]string, error) {
	root, err := r.root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := memberLinks(ctx, r, cmp.Or(root.link("Systems"), defaultSystemsPath))
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return links, err
}

func powerOf(system object) hardware.PowerState {
	switch strings.ToLower(system.text("PowerState")) {
	case "on", "paused":
		return hardware.PowerOn
	case "off":
		return hardware.PowerOff
	case "poweringon":
		return hardware.PoweringOn
	case "poweringoff":
		return hardware.PoweringOff
	}
	return hardware.PowerUnknown
}

// identityOf returns the UUID and serial number of a system.
func identityOf(system object) hardware.Identity {
	return hardware.NewIdentity(system.text("UUID"), system.text("SerialNumber"))
}

// How much a system looks like a host.
const (
	notAHost = iota
	hasPower
	bootsAnOS
)

func hostScore(system object) int {
	switch {
	case slices.Contains([]string{"DPU", "OS"}, system.text("SystemType")), !system.has("Actions", resetAction):
		return notAHost
	case system.has("Bios"), system.has("Boot"):
		return bootsAnOS
	}
	return hasPower
}
