package control

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opErase = "erase a drive"

	sanitizationKey = "SanitizationType"
	applyTimeKey    = "@Redfish.OperationApplyTime"
	overwrite       = "Overwrite"
)

// sanitizationTypes has the quickest first. Each reaches the blocks that the drive has retired too.
var sanitizationTypes = []string{"CryptographicErase", "BlockErase", overwrite}

// EraseDrive implements bmc.Eraser. A drive's ID is its link.
func (c *Controller) EraseDrive(ctx context.Context, id string) (bmc.Task, error) {
	action, err := c.eraseAction(ctx, id)
	if err != nil {
		return bmc.Task{}, c.PublicError(ctx, err)
	}
	body, err := c.eraseParameters(ctx, action)
	if err != nil {
		return bmc.Task{}, c.PublicError(ctx, err)
	}
	req := client.Request{Op: opErase, Method: http.MethodPost, Link: action.Raw("target"), Body: body, Mutates: true}
	got, err := c.write(ctx, req)
	switch {
	case err != nil:
		return bmc.Task{}, err
	case got.NeedsLicense():
		return bmc.Task{}, c.NewError(bmc.Unsupported, opErase, c.Message(got), "Install a license for this feature on the BMC, or wipe the server with the agent.")
	case got.Status == http.StatusConflict:
		// Whatever its words, the conflict is with another job or with the machine's state.
		return bmc.Task{}, c.TemporaryError(bmc.Refused, opErase, c.Message(got), bmc.AdviseWait)
	}
	return c.AcceptedTask(req, got)
}

func (c *Controller) eraseAction(ctx context.Context, id string) (resource.Object, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return nil, err
	}
	drive, err := c.Read(ctx, opErase, id)
	if err != nil {
		return nil, err
	}
	// The check of identity does not cover the BMC's other systems.
	if resource.IsBelow(drive.Link, resource.DefaultSystemsPath) && !resource.IsBelow(drive.Link, system.Link) && !resource.IsBelow(drive.Link, system.Doc.Link()) {
		return nil, c.NewError(bmc.Refused, opErase, bmc.CleanText(id)+" belongs to another system", "Wipe the server with the agent.")
	}
	action := drive.Doc.Child("Actions", resource.EraseAction)
	if action.Raw("target") == "" {
		return nil, c.NewError(bmc.Unsupported, opErase, "it does not offer that for "+bmc.CleanText(id), "Wipe the server with the agent.")
	}
	return action, nil
}

// eraseParameters names only what the BMC offers. With no type, the method is the BMC's choice.
func (c *Controller) eraseParameters(ctx context.Context, action resource.Object) (resource.Object, error) {
	allowed := action.Texts(sanitizationKey + "@Redfish.AllowableValues")
	if len(allowed) == 0 {
		info, err := c.Get(ctx, action.Raw("@Redfish.ActionInfo"))
		if err != nil && !errors.Is(err, resource.ErrNotFound) {
			return nil, err
		}
		allowed = allowedIn(info, sanitizationKey)
	}
	body := resource.Object{}
	if i := slices.IndexFunc(sanitizationTypes, func(kind string) bool { return slices.Contains(allowed, kind) }); i >= 0 {
		body[sanitizationKey] = sanitizationTypes[i]
	}
	if body[sanitizationKey] == overwrite {
		body["OverwritePasses"] = 1
	}
	if slices.Contains(action.Texts(applyTimeKey+"Support", "SupportedValues"), "Immediate") {
		body[applyTimeKey] = "Immediate"
	}
	return body, nil
}

// Task implements bmc.Eraser.
func (c *Controller) Task(ctx context.Context, id string) (bmc.Task, error) {
	before := c.Symptoms()
	task, err := c.ReadTask(ctx, id)
	if err == nil && task.State == bmc.TaskLost && c.Symptoms().NotFound != before.NotFound {
		// A BMC that is starting answers 404 to everything, and may yet know the task.
		if _, err := c.ReadSystem(ctx); err != nil {
			return bmc.Task{}, c.PublicError(ctx, err)
		}
	}
	return task, err
}
