package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
)

// importInto lets fill write into an empty model what the refresh that follows cannot find out.
func (r *fleetResource) importInto(ctx context.Context, resp *resource.ImportStateResponse, model any, fill func() error) {
	if r.fleet == nil {
		resp.Diagnostics.AddError(unknownConfiguration, "Nothing can be imported until the provider's configuration is known. "+
			"First apply the resources that the provider block refers to, with -target.")
		return
	}
	resp.State.Raw = openObject(resp.State.Raw).value()
	if readState(ctx, resp.State, model, &resp.Diagnostics) && report(&resp.Diagnostics, nil, fill()) {
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
		if resp.Identity != nil {
			setIdentity(resp.Identity, resp.State.Raw)
		}
	}
}

func (r *serverResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var model serverModel
	r.importInto(ctx, resp, &model, func() error {
		ref, err := r.fleet.FindServer(ctx, importedName(req))
		model.Name, model.ID, model.StoreID = text(ref.Name), text(ref.ID), text(ref.StoreID)
		return err
	})
}

func (r *baseClaimResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	model := r.newModel()
	r.importInto(ctx, resp, model, func() error {
		found, err := r.fleet.FindClaim(ctx, importedName(req), model.isPool())
		model.shared().fromSharedStatus(plan.ClaimStatus{Ref: found.Ref})
		model.fromSettings(found.Settings)
		return err
	})
}

func (r *powerStateResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var model powerStateModel
	r.importInto(ctx, resp, &model, func() error {
		model.OnDestroy, model.powerWaitsModel = text(destroyKeep), powerWaitsOf(fleet.DefaultWaits)
		// A bare host would read as a server's name, so an address needs its scheme.
		if strings.Contains(req.ID, "://") {
			model.BMC = &bmcModel{Address: text(req.ID), Credentials: text(fleet.DefaultCredentials)}
			_, err := bmc.ParseAddress(req.ID)
			return err
		}
		access, err := r.fleet.FindAccess(ctx, req.ID)
		model.ServerName, model.ClaimID, model.StoreID = text(req.ID), optionalString(access.ClaimID), text(access.Grant.StoreID)
		return err
	})
}
