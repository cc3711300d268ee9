package control

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const toggleType = "PushPowerButton"

// powerChange is how to bring about a bmc.PowerAction.
type powerChange struct {
	op                string
	from, through, to hardware.PowerState
	// types are the resets that can only lead to the target, best first. "Off" is Cray's graceful one.
	types   []string
	noRetry bool
}

var powerChanges = map[bmc.PowerAction]powerChange{
	bmc.TurnOn:   {"power the machine on", hardware.PowerOff, hardware.PoweringOn, hardware.PowerOn, []string{"On", "ForceOn"}, false},
	bmc.ShutDown: {"shut the machine down", hardware.PowerOn, hardware.PoweringOff, hardware.PowerOff, []string{"GracefulShutdown", "Off"}, false},
	bmc.CutPower: {"power the machine off", hardware.PowerOn, hardware.PoweringOff, hardware.PowerOff, []string{"ForceOff", "Off", "GracefulShutdown"}, false},
}

func (p powerChange) inProgress(system resource.Object) bool {
	return resource.PowerOf(system) == p.through || resource.PowerOf(system) == p.to
}

// PowerSet implements bmclib's PowerSetter.
func (c *Controller) PowerSet(ctx context.Context, action string) (bool, error) {
	change, known := powerChanges[bmc.PowerAction(action)]
	if !known {
		return false, c.NewError(bmc.Unsupported, "change the power", "there is no power action "+bmc.CleanText(action), "Use on, soft or off.")
	}
	err := c.unlessRestarting(ctx, func() error {
		if change.to == hardware.PowerOn && c.prepared.armed {
			return c.startPreparedBoot(ctx, change)
		}
		return c.changePower(ctx, change)
	})
	return err == nil, err
}

func (c *Controller) changePower(ctx context.Context, change powerChange) error {
	if c.cached.Doc == nil {
		if _, err := c.ReadSystem(ctx); err != nil {
			return c.PublicError(ctx, err)
		}
	}
	action := c.cached.Doc.Child("Actions", resource.ResetAction)
	if action == nil {
		return c.NewError(bmc.Unsupported, change.op, "the system has no reset action", "Check that the address names the host system.")
	}
	allowed, err := c.allowedResets(ctx, action)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if len(allowed) == 0 {
		return c.resetUnlisted(ctx, change, action)
	}
	switch resetType := change.bestOf(allowed); resetType {
	case "":
		return c.NewError(bmc.Unsupported, change.op, "it allows only these resets: "+bmc.CleanText(strings.Join(allowed, ", ")), "Update the BMC's firmware.")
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

// allowedResets returns nothing if the BMC does not list them.
func (c *Controller) allowedResets(ctx context.Context, action resource.Object) ([]string, error) {
	if inline := action.Texts("ResetType@Redfish.AllowableValues"); len(inline) > 0 {
		return inline, nil
	}
	if c.actionInfo == nil {
		info, err := c.Get(ctx, action.Raw("@Redfish.ActionInfo"))
		if err != nil && !errors.Is(err, resource.ErrNotFound) {
			return nil, err
		}
		c.actionInfo = info
	}
	return allowedIn(c.actionInfo, "ResetType"), nil
}

// allowedIn returns the values that an ActionInfo lists for a parameter.
func allowedIn(info resource.Object, name string) []string {
	for _, parameter := range info.List("Parameters") {
		if parameter.Text("Name") == name {
			return parameter.Texts("AllowableValues")
		}
	}
	return nil
}

// resetUnlisted tries the types in turn, for as long as the BMC rejects them as bad requests.
func (c *Controller) resetUnlisted(ctx context.Context, change powerChange, action resource.Object) error {
	var first error
	for _, resetType := range change.types {
		status, err := c.reset(ctx, change, action, resetType)
		if err == nil || status != http.StatusBadRequest || bmc.IsTemporary(err) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// toggle presses the power button, which does the opposite in any state but the expected one.
func (c *Controller) toggle(ctx context.Context, change powerChange, action resource.Object) error {
	system, err := c.ReadSystem(ctx)
	switch {
	case err != nil:
		return c.PublicError(ctx, err)
	case change.inProgress(system.Doc):
		return nil
	case resource.PowerOf(system.Doc) != change.from:
		message := "it offers only the power button, and the power state is " + string(resource.PowerOf(system.Doc))
		return c.TemporaryError(bmc.Refused, change.op, message, "Try again once the machine is on or off.")
	}
	_, err = c.reset(ctx, change, action, toggleType)
	return err
}

// reset sends one reset, and returns the status of the reply if there was one.
func (c *Controller) reset(ctx context.Context, change powerChange, action resource.Object, resetType string) (int, error) {
	req := client.Request{
		Op: change.op, Method: http.MethodPost, Link: action.Raw("target"),
		Body: resource.Object{"ResetType": resetType}, Mutates: true, NoRetry: change.noRetry || resetType == toggleType,
	}
	got, err := c.write(ctx, req)
	if err != nil {
		return 0, err
	}
	err = c.CheckWrite(ctx, req, got)
	if got.Status == http.StatusConflict {
		// Whatever its words, the conflict is with the machine's state, or with the reset before.
		err = c.TemporaryError(bmc.Refused, change.op, c.Message(got), bmc.AdviseWait)
	}
	if bmc.FaultOf(err) != bmc.Refused {
		return got.Status, err
	}
	// BMCs refuse a reset to the state that they are in, each in its own words.
	if system, readErr := c.ReadSystem(ctx); readErr == nil && change.inProgress(system.Doc) {
		return got.Status, nil
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return got.Status, err
}
