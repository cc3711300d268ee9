package redfish

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const toggleType = "PushPowerButton"

// powerChange is how to bring about a bmc.PowerAction.
type powerChange struct {
	op                string
	from, through, to hardware.PowerState
	// types are the resets that can only lead to the target, best first. "Off" is Cray's graceful one.
	types []string
}

var powerChanges = map[bmc.PowerAction]powerChange{
	bmc.TurnOn:   {"power the machine on", hardware.PowerOff, hardware.PoweringOn, hardware.PowerOn, []string{"On", "ForceOn"}},
	bmc.ShutDown: {"shut the machine down", hardware.PowerOn, hardware.PoweringOff, hardware.PowerOff, []string{"GracefulShutdown", "Off"}},
	bmc.CutPower: {"power the machine off", hardware.PowerOn, hardware.PoweringOff, hardware.PowerOff, []string{"ForceOff", "Off", "GracefulShutdown"}},
}

func (p powerChange) inProgress(system object) bool {
	return powerOf(system) == p.through || powerOf(system) == p.to
}

// PowerSet implements bmclib's PowerSetter.
func (c *controller) PowerSet(ctx context.Context, action string) (bool, error) {
	change, known := powerChanges[bmc.PowerAction(action)]
	if !known {
		return false, c.newError(bmc.Unsupported, "change the power", "there is no power action "+bmc.CleanText(action), "Use on, soft or off.")
	}
	err := c.changePower(ctx, change)
	return err == nil, err
}

func (c *controller) changePower(ctx context.Context, change powerChange) error {
	if c.cached.doc == nil {
		if _, err := c.readSystem(ctx); err != nil {
			return c.publicError(ctx, err)
		}
	}
	action := c.cached.doc.child("Actions", resetAction)
	if action == nil {
		return c.newError(bmc.Unsupported, change.op, "the system has no reset action", "Check that the address names the host system.")
	}
	allowed, err := c.allowedResets(ctx, action)
	if err != nil {
		return c.publicError(ctx, err)
	}
	if len(allowed) == 0 {
		return c.resetUnlisted(ctx, change, action)
	}
	switch resetType := change.bestOf(allowed); resetType {
	case "":
		return c.newError(bmc.Unsupported, change.op, "it allows only these resets: "+bmc.CleanText(strings.Join(allowed, ", ")), "Update the BMC's firmware.")
	case toggleType:
		return c.toggle(ctx, change, action)
	default:
		_, err := c.reset(ctx, change, action, resetType)
		return err
	}
}

// bestOf returns the reset to send, or "" if none of those allowed will do.
func (p powerChange) bestOf(allowed []string) string {
	for _, resetType := range append(slices.Clip(p.types), toggleType) {
		if slices.Contains(allowed, resetType) {
			return resetType
		}
	}
	return ""
}

// allowedResets returns nothing if the BMC does not tell.
func (c *controller) allowedResets(ctx context.Context, action object) ([]string, error) {
	if inline := action.texts("ResetType@Redfish.AllowableValues"); len(inline) > 0 {
		return inline, nil
	}
	if c.actionInfo == nil {
		info, err := c.get(ctx, action.raw("@Redfish.ActionInfo"))
		if err != nil && !errors.Is(err, errNotFound) {
			return nil, err
		}
		c.actionInfo = info
	}
	for _, parameter := range c.actionInfo.list("Parameters") {
		if parameter.text("Name") == "ResetType" {
			return parameter.texts("AllowableValues"), nil
		}
	}
	return nil, nil
}

// resetUnlisted tries the types in turn, for as long as the BMC rejects them as bad requests.
func (c *controller) resetUnlisted(ctx context.Context, change powerChange, action object) error {
	var first error
	for _, resetType := range change.types {
		status, err := c.reset(ctx, change, action, resetType)
		if err == nil || status != http.StatusBadRequest {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// toggle presses the power button, which does the opposite in any state but the expected one.
func (c *controller) toggle(ctx context.Context, change powerChange, action object) error {
	system, err := c.readSystem(ctx)
	switch {
	case err != nil:
		return c.publicError(ctx, err)
	case change.inProgress(system.doc):
		return nil
	case powerOf(system.doc) != change.from:
		message := "it offers only the power button, and the power state is " + string(powerOf(system.doc))
		return c.newError(bmc.Refused, change.op, message, "Try again once the machine is on or off.")
	}
	_, err = c.reset(ctx, change, action, toggleType)
	return err
}

// reset sends one reset, and returns the status of the reply if there was one.
func (c *controller) reset(ctx context.Context, change powerChange, action object, resetType string) (int, error) {
	req := request{
		op: change.op, method: http.MethodPost, link: action.raw("target"),
		body: object{"ResetType": resetType}, mutates: true, noRetry: resetType == toggleType,
	}
	got, err := c.write(ctx, req)
	if err != nil {
		return 0, err
	}
	err = c.checkWrite(ctx, req, got)
	if bmc.FaultOf(err) != bmc.Refused {
		return got.status, err
	}
	// BMCs refuse a reset to the state that they are in, each in its own words.
	if system, readErr := c.readSystem(ctx); readErr == nil && change.inProgress(system.doc) {
		return got.status, nil
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return got.status, err
}
