package control

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opReadSecureBoot = "read the secure boot state"
	opSetSecureBoot  = "switch secure boot"
	secureBootKey    = "SecureBootEnable"
)

func (c *Controller) readSecureBoot(ctx context.Context) (bmc.SecureBoot, client.Reply, error) {
	got, err := c.readPart(ctx, opReadSecureBoot, "SecureBoot")
	if err != nil {
		return bmc.SecureBoot{}, got, c.PublicError(ctx, err)
	}
	enabled, ok := got.Doc.Value(secureBootKey).(bool)
	if !ok {
		return bmc.SecureBoot{}, got, c.NewError(bmc.Unsupported, opReadSecureBoot, "it has no secure boot setting", "Switch it in the firmware's set-up, or by a BIOS attribute if there is one.")
	}
	state := bmc.SecureBoot{Enabled: enabled, Mode: got.Doc.Text("SecureBootMode")}
	if current := got.Doc.Text("SecureBootCurrentBoot"); current == "Enabled" || current == "Disabled" {
		state.Active = new(current == "Enabled")
	}
	return state, got, nil
}

// SecureBoot implements bmc.SecureBooter.
func (c *Controller) SecureBoot(ctx context.Context) (bmc.SecureBoot, error) {
	state, _, err := c.readSecureBoot(ctx)
	return state, err
}

// SetSecureBoot implements bmc.SecureBooter.
func (c *Controller) SetSecureBoot(ctx context.Context, enable bool) (bmc.Task, error) {
	state, got, err := c.readSecureBoot(ctx)
	switch {
	case err != nil:
		return bmc.Task{}, err
	case enable && !state.Enforces():
		return bmc.Task{}, c.NewError(bmc.Refused, opSetSecureBoot, "the firmware is in "+state.Mode+", so secure boot would enforce nothing",
			"Restore the default keys, or enrol a platform key, in the firmware's set-up.")
	case state.Enabled == enable:
		return bmc.Task{State: bmc.TaskAwaitsRestart}, nil
	}
	e := resourceEdit{Controller: c, opRead: opReadSecureBoot, link: got.Link, current: got}
	return e.writeSetting(ctx, opSetSecureBoot, resource.Object{secureBootKey: enable})
}
