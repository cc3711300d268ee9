package resource

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// DefaultSystemsPath is where the systems are if the service root does not say.
	DefaultSystemsPath = "/redfish/v1/Systems"
	// ResetAction is the key of a system's power action.
	ResetAction = "#ComputerSystem.Reset"
	// EraseAction is the key of a drive's erase.
	EraseAction = "#Drive.SecureErase"
)

// SystemLinks returns the links to the BMC's systems.
func SystemLinks(ctx context.Context, r Reader) ([]string, error) {
	root, err := r.Root(ctx)
	if err != nil {
		return nil, err
	}
	links, err := MemberLinks(ctx, r, cmp.Or(root.Link("Systems"), DefaultSystemsPath))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return links, err
}

// PowerOf returns a system's power state.
func PowerOf(system Object) hardware.PowerState {
	switch strings.ToLower(system.Text("PowerState")) {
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

// HaltedReading returns what a system reads if it has power and is not running, and otherwise "".
func HaltedReading(system Object) string {
	reading := system.Text("PowerState")
	if !slices.Contains([]string{"paused", "sleeping", "hibernating"}, strings.ToLower(reading)) {
		return ""
	}
	if state := system.Text("Status", "State"); state != "" && state != "Enabled" {
		return reading + " (" + state + ")"
	}
	return reading
}

// IdentityOf returns the UUID and serial number of a system.
func IdentityOf(system Object) hardware.Identity {
	return hardware.NewIdentity(system.Text("UUID"), system.Text("SerialNumber"))
}

// How much a system looks like a host.
const (
	NotAHost = iota
	HasPower
	BootsAnOS
)

// HostScore says how much a system looks like a host.
func HostScore(system Object) int {
	switch {
	case slices.Contains([]string{"DPU", "OS"}, system.Text("SystemType")), !system.Has("Actions", ResetAction):
		return NotAHost
	case system.Has("Bios"), system.Has("Boot"):
		return BootsAnOS
	}
	return HasPower
}
