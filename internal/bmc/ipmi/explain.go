package ipmi

import (
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Explain implements bmc.Explainer. IPMI has no list of what a BMC allows, so it is the same for all.
func (d *driver) Explain(context.Context) (bmc.Methods, error) {
	methods := bmc.Methods{Power: map[bmc.PowerAction]string{}, Boot: map[hardware.BootDevice]string{hardware.BootPXE: fmt.Sprintf("boot flags, device %d", pxeDevice)}}
	for action, change := range powerChanges {
		methods.Power[action] = fmt.Sprintf("Chassis Control %#02x", change.control)
	}
	return methods, nil
}
