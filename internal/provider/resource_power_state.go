package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

type powerStateResource struct{ fleetResource }

var _ resource.ResourceWithModifyPlan = (*powerStateResource)(nil)

func (r *powerStateResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_power_state"
}

func (r *powerStateResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = powerStateSchema(ctx)
}

func (r *powerStateResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var before, after powerStateModel
	if req.Plan.Raw.IsNull() || !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	if req.State.Raw.IsNull() {
		warn(&resp.Diagnostics, fleet.BootWarning(after.settings()))
		return
	}
	if !readState(ctx, req.State, &before, &resp.Diagnostics) {
		return
	}
	planned, prior := openObject(req.Plan.Raw), openObject(req.State.Raw)
	if !planned.same(prior, "server_name") {
		resp.RequiresReplace.Append(path.Root("server_name"))
		return
	}

	if !planned.known("claim_id") {
		// The claim is being replaced, and under a new one the server is booted afresh.
		after.ClaimID = text("(known after apply)")
	}
	action, warnings := fleet.PlanPower(before.settings(), after.settings(), before.status())
	warn(&resp.Diagnostics, warnings)
	warnOfUnknownRevision(planned, before.ID.ValueString(), &resp.Diagnostics)
	if action == fleet.Stay && (!before.settings().Unpinned() || before.Revoked.ValueBool()) && req.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	planned.setUnknown(observedFields...)
	planned.setUnknown(provisioningFields...)
	planned.setUnknown("revoked", "claim_owner")
	planned.keep(prior, "store_id")
	if planned.same(prior, "bmc") {
		planned.keep(prior, "id")
	}
	resp.Plan.Raw = planned.value()
}

func (r *powerStateResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model powerStateModel
	if !readPlan(ctx, req.Plan, resp.State.Raw, &model, &resp.Diagnostics) {
		return
	}
	bounded, cancel := limited(ctx, model.Timeouts.Create)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.HoldPower(bounded, model.settings(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		resp.Diagnostics.Append(rememberLogin(ctx, resp.Private, model.BMC.endpoint(), status.Login)...)
		model.fromAPI(status)
		saveApplied(ctx, req.Plan, &model, &resp.State, &resp.Diagnostics)
	}
}

func (r *powerStateResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var model powerStateModel
	if !r.canRefresh(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	var warnings problem.Warnings
	status, err := r.fleet.ObservePower(ctx, withLogin(ctx, req.Private, model.settings()).Access, readTimeout(ctx, model.Timeouts), &warnings)
	if errors.Is(err, problem.ErrGone) {
		resp.State.RemoveResource(ctx)
	} else if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(status)
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}

func (r *powerStateResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var before, after powerStateModel
	if !readState(ctx, req.State, &before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	bounded, cancel := limited(ctx, after.Timeouts.Update)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.UpdatePower(bounded, before.settings(), withLogin(ctx, req.Private, after.settings()), before.status(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		resp.Diagnostics.Append(rememberLogin(ctx, resp.Private, after.BMC.endpoint(), status.Login)...)
		after.fromAPI(status)
		saveApplied(ctx, req.Plan, &after, &resp.State, &resp.Diagnostics)
	}
}

func (r *powerStateResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model powerStateModel
	if !readState(ctx, req.State, &model, &resp.Diagnostics) || model.OnDestroy.ValueString() != destroyPowerOff || !r.canDestroy(&resp.Diagnostics) {
		return
	}
	ctx, cancel := limited(ctx, model.Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	err := r.fleet.PowerOffOnDestroy(ctx, withLogin(ctx, req.Private, model.settings()), &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
