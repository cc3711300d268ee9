package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
)

// BIOSReport is a machine's BIOS settings and secure boot.
type BIOSReport struct {
	bmc.BIOS
	// SecureBoot is nil if the BMC has no such setting.
	SecureBoot *bmc.SecureBoot
}

// ReadBIOS reads the settings, unless another machine answers.
func (h *Host) ReadBIOS(ctx context.Context) (report BIOSReport, err error) {
	err = h.readVerified(ctx, func(conn BMC) error {
		if report.BIOS, err = conn.BIOS(ctx); err != nil {
			return err
		}
		if !bios.HasPlainValues(report.Current) {
			return &bmc.Error{
				Fault: bmc.Unsupported, Address: h.server.Declared.Address, Op: "read the BIOS settings",
				Message: "its attributes have objects as values, which Redfish does not define", Advice: "Use the vendor's tools for this server.",
			}
		}
		secureBoot, err := conn.SecureBoot(ctx)
		if bmc.FaultOf(err) == bmc.Unsupported {
			return nil
		}
		report.SecureBoot = &secureBoot
		return err
	})
	return report, err
}

// ReadFirmware reads every version, unless another machine answers.
func (h *Host) ReadFirmware(ctx context.Context) (found bmc.Firmware, err error) {
	err = h.readVerified(ctx, func(conn BMC) error {
		found, err = conn.Firmware(ctx, bmc.FirmwareQuery{BIOS: true, BMC: true, Inventory: true})
		return err
	})
	return found, err
}

// NICLinks is nil if they cannot be read, since the rest of an inventory is of use without them.
func (h *Host) NICLinks(ctx context.Context) (links map[string]bmc.NICLink) {
	defer h.Close(ctx)
	_ = h.WithBMC(func(conn BMC) (err error) {
		if reader, ok := conn.(bmc.NICReader); ok {
			links, err = reader.NICLinks(ctx)
		}
		return err
	})
	return links
}

func (h *Host) readVerified(ctx context.Context, read func(BMC) error) error {
	defer h.Close(ctx)
	return h.WithBMC(func(conn BMC) error {
		status, err := conn.Status(ctx)
		if err == nil {
			err = h.checkIdentity(status.Identity)
		}
		if err != nil {
			return err
		}
		return read(conn)
	})
}
