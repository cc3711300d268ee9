package provider

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
)

type powerStateResource struct{ fleetResource }

var _ resource.ResourceWithModifyPlan = (*powerStateResource)(nil)

func (r *powerStateResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_power_state"
}

func (r *powerStateResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = powerStateSchema(ctx)
}

func (r *powerStateResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := openObject(req.Config.Raw)
	validateServedBoot(config, &resp.Diagnostics)
	if seed.Check(nil, openObject(config.fields["boot"]).text("image"), false) != nil {
		resp.Diagnostics.AddAttributeError(path.Root("boot"), "Invalid image", "Only claims and pools have `phone_home`, so its URL cannot be used here.")
	}
}

func (r *powerStateResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var before, after powerStateModel
	planned, prior := openObject(req.Plan.Raw), openObject(req.State.Raw)
	if !req.State.Raw.IsNull() && !readState(ctx, req.State, &before, &resp.Diagnostics) ||
		!req.Plan.Raw.IsNull() && !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	if !planned.fields["server_name"].IsNull() || !prior.fields["server_name"].IsNull() {
		defer r.warnOfUpgrade(req, resp)
	}
	if !req.State.Raw.IsNull() && (req.Plan.Raw.IsNull() || !planned.same(prior, "server_name")) {
		_, warnings := power.PlanDestroy(before.settings(), before.status(), before.powersOffOnDestroy())
		warn(&resp.Diagnostics, warnings)
		if !req.Plan.Raw.IsNull() {
			resp.RequiresReplace.Append(path.Root("server_name"))
		}
		return
	}
	if !planned.known("claim_id") {
		// The claim is new or is being replaced, and under a new one the server is booted afresh.
		after.ClaimID = text("(known after apply)")
	}
	if planned.known("boot") && !report(&resp.Diagnostics, nil, r.fleet.CheckPowerPlan(after.settings())) {
		return
	}
	if req.State.Raw.IsNull() {
		warn(&resp.Diagnostics, power.PlanCreate(after.settings()))
		if !r.fleet.Applying() {
			warnOfBootFiles(r.fleet, planned, cmp.Or(after.ServerName.ValueString(), "baremetal_power_state"), &resp.Diagnostics)
		}
		return
	}

	work, warnings := power.PlanUpdate(before.settings(), after.settings(), before.status())
	if work.Boots() && !r.fleet.Applying() {
		warnOfBootFiles(r.fleet, planned, before.ID.ValueString(), &resp.Diagnostics)
	}
	warn(&resp.Diagnostics, warnings)
	warnOfUnknownRevision(planned, before.ID.ValueString(), &resp.Diagnostics)
	if !planned.known("power") {
		warnOfUnknownPower(before.ID.ValueString(), &resp.Diagnostics)
	}
	if work.Empty() && (!before.settings().Unpinned() || before.Revoked.ValueBool()) && req.Plan.Raw.Equal(req.State.Raw) {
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
	bounded, cancel := withTimeout(ctx, model.Timeouts.Create)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.CreatePowerState(bounded, model.settings(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(status)
		model.savePrivate(ctx, resp.Private, status, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, &model, &resp.State, &resp.Diagnostics)
	}
}

func (r *powerStateResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var model powerStateModel
	if !r.canRefresh(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	settings, prior := model.withPrivate(ctx, req.Private)
	var warnings problem.Warnings
	status, err := r.fleet.ObservePowerState(ctx, settings, prior, readTimeout(ctx, model.Timeouts), &warnings)
	if errors.Is(err, problem.ErrGone) {
		resp.State.RemoveResource(ctx)
	} else if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(status)
		model.savePrivate(ctx, resp.Private, status, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}

func (r *powerStateResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var before, after powerStateModel
	if !readState(ctx, req.State, &before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	bounded, cancel := withTimeout(ctx, after.Timeouts.Update)
	defer cancel()
	applied, prior := before.withPrivate(ctx, req.Private)
	wanted, _ := after.withPrivate(ctx, req.Private)
	var warnings problem.Warnings
	status, err := r.fleet.UpdatePowerState(bounded, applied, wanted, prior, &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		after.fromAPI(status)
		after.savePrivate(ctx, resp.Private, status, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, &after, &resp.State, &resp.Diagnostics)
	}
}

func (r *powerStateResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model powerStateModel
	if !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	settings, prior := model.withPrivate(ctx, req.Private)
	powerOff := model.powersOffOnDestroy()
	if work, _ := power.PlanDestroy(settings, prior, powerOff); !powerOff && work.Empty() || !r.canDestroy(&resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, model.Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	err := r.fleet.DestroyPowerState(ctx, settings, prior, powerOff, &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
