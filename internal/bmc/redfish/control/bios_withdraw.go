package control

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// WithdrawBIOS implements bmc.BIOSConfigurer. Redfish has no undo but to write the current values back.
func (c *Controller) WithdrawBIOS(ctx context.Context, values bmc.BIOSValues) error {
	e, err := c.editBIOS(ctx)
	if err != nil {
		return err
	}
	ours := e.pendingAmong(values)
	alone := len(ours) == len(e.Pending)
	switch {
	case len(ours) == 0:
		return nil
	case e.Job != nil && e.Job.State == bmc.TaskRunning:
		return e.jobInTheWay(opWithdrawBIOS)
	case e.Job != nil && !alone:
		return c.NewError(bmc.Refused, opWithdrawBIOS, "their job also contains someone else's changes", "Delete the job and the pending values in the BMC's web interface.")
	case e.Job != nil:
		if err := e.deleteJob(ctx); err != nil {
			return err
		}
	}
	if alone && e.clearPendingLink() != "" {
		err = e.clearPending(ctx, opWithdrawBIOS)
	} else {
		for name := range ours {
			ours[name] = e.Current[name]
		}
		_, err = e.writeSetting(ctx, opWithdrawBIOS, resource.Object{attributesKey: ours})
	}
	if err != nil && bmc.FaultOf(err) != bmc.ReplyLost && bmc.FaultOf(err) != bmc.Refused {
		return err
	}
	// A refusal may only mean that the values went with their job.
	after, readErr := c.editBIOS(ctx)
	switch {
	case readErr != nil:
		return cmp.Or(err, readErr)
	case len(after.pendingAmong(values)) == 0:
		return nil
	}
	return cmp.Or(err, c.NewError(bmc.Refused, opWithdrawBIOS, "it accepted that, but they are still pending", "Clear them in the BMC's web interface."))
}

func (e *biosEdit) deleteJob(ctx context.Context) error {
	req := client.Request{Op: opWithdrawBIOS, Method: http.MethodDelete, Link: e.jobLink, Mutates: true}
	got, err := e.write(ctx, req)
	if err != nil || got.Status == http.StatusNotFound {
		return err
	}
	return e.CheckWrite(ctx, req, got)
}

// clearPendingLink finds Dell's action, whose name has a version in it.
func (e *biosEdit) clearPendingLink() string {
	actions := e.current.Doc.Child("Actions", "Oem")
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		if strings.HasSuffix(name, "#DellManager.ClearPending") {
			return actions.Raw(name, "target")
		}
	}
	return ""
}

// clearPending drops every pending value, so they must all be ours.
func (e *biosEdit) clearPending(ctx context.Context, op string) error {
	if e.clearPendingLink() == "" {
		return nil
	}
	req := client.Request{Op: op, Method: http.MethodPost, Link: e.clearPendingLink(), Body: resource.Object{}, Mutates: true}
	got, err := e.write(ctx, req)
	if err != nil {
		return err
	}
	return e.CheckWrite(ctx, req, got)
}
