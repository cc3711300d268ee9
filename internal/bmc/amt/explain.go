package amt

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Explain implements bmc.Explainer. It is the same for every machine.
func (*driver) Explain(context.Context) (bmc.Methods, error) {
	return bmc.Methods{
		Power: map[bmc.PowerAction]string{bmc.TurnOn: "RequestPowerStateChange", bmc.CutPower: "RequestPowerStateChange"},
		Boot:  map[hardware.BootDevice]string{hardware.BootPXE: "ChangeBootOrder"},
	}, nil
}
