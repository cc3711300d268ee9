package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
)

// feature says whether a claim can use something, and how or why not.
type feature struct {
	// Supported is nil if the BMC could not be read.
	Supported *bool  `json:"supported"`
	Detail    string `json:"detail"`
}

func (f feature) String() string {
	switch {
	case f.Supported == nil:
		return notTold + ": " + f.Detail
	case *f.Supported:
		return "yes, " + f.Detail
	}
	return "no: " + f.Detail
}

func unread(err error) feature {
	if failure, ok := errors.AsType[*bmc.Error](err); ok && failure.Fault == bmc.Unsupported {
		return feature{new(false), failure.Message}
	}
	return feature{Detail: err.Error()}
}

func biosFeature(s inventory.SettingsSupport) feature {
	switch {
	case s.BIOSUnread != nil:
		return unread(s.BIOSUnread)
	case !s.PlainValues:
		return feature{new(false), "its attributes have objects as values"}
	case !s.BIOS.Writable:
		return feature{new(false), "it names no settings object to write to"}
	}
	details := []string{fmt.Sprintf("%d attributes", len(s.BIOS.Current))}
	if s.BIOS.UsesJobs {
		details = append(details, "applied by a job")
	}
	if !s.HasRegistry {
		details = append(details, "with no registry to check values against")
	}
	if len(s.BIOS.Pending) > 0 {
		details = append(details, fmt.Sprintf("%d pending", len(s.BIOS.Pending)))
	}
	return feature{new(true), strings.Join(details, ", ")}
}

func secureBootFeature(s inventory.SettingsSupport) feature {
	switch state := s.SecureBoot; {
	case s.SecureBootUnread != nil:
		return unread(s.SecureBootUnread)
	case !state.Enforces():
		return feature{new(false), "the firmware is in " + state.Mode + ", so it would enforce nothing"}
	case state.Active == nil:
		return feature{new(false), "it does not tell whether secure boot is active"}
	case *state.Active:
		return feature{new(true), "on at the latest boot"}
	}
	return feature{new(true), "off at the latest boot"}
}

func firmwareInventoryFeature(s inventory.SettingsSupport) feature {
	if s.FirmwareUnread != nil {
		return unread(s.FirmwareUnread)
	}
	return feature{new(true), fmt.Sprintf("%d installed", len(s.Firmware.Components))}
}

func firmwareUpdateFeature(s inventory.SettingsSupport) feature {
	var methods []string
	if s.Updates.Push {
		methods = append(methods, "push")
	}
	if s.Updates.Pull {
		methods = append(methods, "SimpleUpdate")
	}
	switch detail := "by " + strings.Join(methods, " or "); {
	case s.UpdatesUnread != nil:
		return unread(s.UpdatesUnread)
	case len(methods) == 0:
		return feature{new(false), "it offers neither a multipart push nor SimpleUpdate"}
	case s.Updates.MaxBytes > 0:
		return feature{new(true), fmt.Sprintf("%s, up to %d MiB", detail, s.Updates.MaxBytes>>20)}
	default:
		return feature{new(true), detail}
	}
}
