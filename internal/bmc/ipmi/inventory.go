package ipmi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// systemInfo is a machine's identity and product names.
type systemInfo struct {
	identity            hardware.Identity
	manufacturer, model string
}

func (d *driver) readSystemInfo(ctx context.Context) (*systemInfo, error) {
	guid, err := d.readOptional(ctx, request{op: "read the system GUID", command: types.CommandGetSystemGUID, minLength: 16})
	if err != nil {
		return nil, err
	}
	product, err := d.readProduct(ctx)
	if err != nil {
		return nil, err
	}
	uuid := ""
	if guid != nil {
		uuid = hardware.UUIDFromGUID([16]byte(guid))
	}
	return &systemInfo{identity: hardware.NewIdentity(uuid, product.serial), manufacturer: product.manufacturer, model: product.model}, nil
}

// Describe implements bmc.Describer. IPMI reports nothing about processors, memory, drives or the host's network ports.
func (d *driver) Describe(ctx context.Context) (bmc.Description, error) {
	status, err := d.Status(ctx)
	if err != nil {
		return bmc.Description{}, err
	}
	info := *d.session.systemInfo
	if info.manufacturer == "" || info.model == "" {
		board, err := d.readBoard(ctx)
		if err != nil {
			return bmc.Description{}, err
		}
		info.manufacturer, info.model = cmp.Or(info.manufacturer, board.manufacturer), cmp.Or(info.model, board.model)
	}
	found := bmc.Description{Status: status, Profile: hardware.Profile{Login: d.Login()}, BootDevices: []hardware.BootDevice{}, Hardware: hardware.Inventory{
		Manufacturer: optionalString(info.manufacturer), Model: optionalString(info.model), SerialNumber: optionalString(status.Identity.Serial), UUID: optionalString(status.Identity.UUID),
	}}
	device, err := d.readOptional(ctx, request{op: "read the BMC's version", command: types.CommandGetDeviceID, minLength: 4})
	if err != nil {
		return bmc.Description{}, err
	}
	if device != nil {
		// The minor version is in binary-coded decimal.
		found.Hardware.BMCVersion = new(fmt.Sprintf("%d.%02x", device[2]&0x7f, device[3]))
	}
	flags, err := d.readFlags(ctx)
	if err == nil {
		found.BootDevices, found.Profile.BootMode = []hardware.BootDevice{hardware.BootPXE}, flags.persistentMode()
	} else if !isRejected(err) {
		return bmc.Description{}, err
	}
	return found, nil
}

func optionalString(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
