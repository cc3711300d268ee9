package redfish

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/inspect"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// BIOSRegistry implements bmc.BIOSConfigurer.
func (d *driver) BIOSRegistry(ctx context.Context) (bmc.BIOSRegistry, error) {
	bios, err := d.ReadBIOS(ctx)
	if err != nil {
		return nil, err
	}
	registry, err := inspect.BIOSRegistry(ctx, d.Client, bios)
	if err != nil {
		return nil, d.PublicError(ctx, err)
	}
	return registry, nil
}

// Firmware implements bmc.FirmwareUpdater. The BIOS version is that of the latest Status.
func (d *driver) Firmware(ctx context.Context, query bmc.FirmwareQuery) (bmc.Firmware, error) {
	found, err := d.readFirmware(ctx, query)
	if err != nil {
		return bmc.Firmware{}, d.PublicError(ctx, err)
	}
	return found, nil
}

func (d *driver) readFirmware(ctx context.Context, query bmc.FirmwareQuery) (found bmc.Firmware, err error) {
	system, err := d.LatestSystem(ctx)
	if err != nil {
		return found, err
	}
	found.BIOSVersion = system.Text("BiosVersion")
	if query.BMC {
		manager, err := resource.NewWalker(d.Client, system).Manager(ctx)
		if err != nil {
			return found, err
		}
		found.BMCVersion = manager.Text("FirmwareVersion")
	}
	if !query.Inventory && (!query.BIOS || found.BIOSVersion != "") && (!query.BMC || found.BMCVersion != "") {
		return found, nil
	}
	if len(query.Links) > 0 {
		if found.Components, err = inspect.FirmwareAt(ctx, d.Client, query.Links); found.Components != nil || err != nil {
			return found, err
		}
	}
	service, err := d.ReadUpdateService(ctx)
	if err == nil {
		found.Components, err = inspect.FirmwareInventory(ctx, d.Client, service)
	}
	if err == nil && found.Components == nil && query.Inventory {
		err = d.NewError(bmc.Unsupported, "read the firmware inventory", "it has none", "Use the baremetal_inventory data source for the versions of the BIOS and the BMC.")
	}
	return found, err
}
