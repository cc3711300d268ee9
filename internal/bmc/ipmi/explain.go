package ipmi

import (
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Explain implements bmc.Explainer. IPMI has no list of what a BMC allows, so only the exceptions differ.
func (d *driver) Explain(ctx context.Context) (bmc.Methods, error) {
	methods := bmc.Methods{Power: map[bmc.PowerAction]string{}, Boot: map[hardware.BootDevice]string{hardware.BootPXE: fmt.Sprintf("boot flags, device %d", pxeDevice)}}
	for action, change := range powerChanges {
		methods.Power[action] = fmt.Sprintf("Chassis Control %#02x", change.control)
	}
	disk, err := d.diskFlags(ctx, flagEFI)
	if disk.device == remoteMediaDevice {
		methods.Exceptions = []bmc.Exception{{Name: "supermicro-ipmi-disk", Effect: "Under EFI, the disk is boot device 9.", Source: "OpenStack Ironic, ipmitool.py"}}
	}
	return methods, err
}
