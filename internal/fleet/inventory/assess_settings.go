package inventory

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
)

// SettingsSupport is what a BMC offers for BIOS settings, secure boot and firmware. Each error is why that part could not be read.
type SettingsSupport struct {
	BIOS bmc.BIOS
	// PlainValues is false if no attribute has a type that can be set.
	PlainValues, HasRegistry bool
	BIOSUnread               error

	SecureBoot       bmc.SecureBoot
	SecureBootUnread error

	Firmware       bmc.Firmware
	FirmwareUnread error

	Updates       bmc.UpdateMethods
	UpdatesUnread error
}

func assessSettings(ctx context.Context, conn host.BMC) (s SettingsSupport) {
	if s.BIOS, s.BIOSUnread = conn.BIOS(ctx); s.BIOSUnread == nil {
		registry, _ := conn.BIOSRegistry(ctx) // It is only advice.
		s.PlainValues, s.HasRegistry = bios.HasPlainValues(s.BIOS.Current), registry != nil
	}
	s.SecureBoot, s.SecureBootUnread = conn.SecureBoot(ctx)
	s.Firmware, s.FirmwareUnread = conn.Firmware(ctx, bmc.FirmwareQuery{Inventory: true})
	s.Updates, s.UpdatesUnread = conn.UpdateMethods(ctx)
	return s
}
