package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
)

type serverSetResource struct{ namedResource }

var (
	_ resource.ResourceWithModifyPlan     = (*serverSetResource)(nil)
	_ resource.ResourceWithValidateConfig = (*serverSetResource)(nil)
	_ resource.ResourceWithImportState    = (*serverSetResource)(nil)
)

func (r *serverSetResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	// A new name is an update, since a replacement would unregister every server.
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = protocol.SetType, true
}

func (r *serverSetResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = serverSetSchema(ctx)
}

func (r *serverSetResource) ValidateConfig(ctx context.Context, _ resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	validateSetServers(ctx, &resp.Diagnostics)
}

func (r *serverSetResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var warnings problem.Warnings
	prior, err := priorSet(ctx, req.State, req.Private)
	if !report(&resp.Diagnostics, nil, err) {
		return
	}
	if req.Plan.Raw.IsNull() {
		r.fleet.PlanSetRemoval(prior, &warnings)
		warn(&resp.Diagnostics, warnings.List())
		return
	}
	planned, values := openObject(req.Plan.Raw), setValues(ctx)
	if !req.State.Raw.IsNull() {
		planned.keep(openObject(req.State.Raw), "store_id")
	}
	resp.Plan.Raw = planned.value()
	values.PlanServers(setServerDefaults)
	wanted, known, err := wantedServers(ctx)
	if !report(&resp.Diagnostics, nil, err) {
		return
	}
	if !known {
		wanted = unknownServers(prior)
	}
	changes, err := r.fleet.PlanSet(prior, planned.text("name"), wanted, &warnings)
	values.PlanPowerStates(changes.Removed, slices.Concat(changes.Added, changes.Reread))
	values.PlanProblems(changes.Removed, changes.Repairs)
	if !known || req.State.Raw.IsNull() {
		values.PlanUnknown()
	}
	if req.State.Raw.IsNull() {
		warn(&resp.Diagnostics, r.fleet.UpgradeWarning())
	}
	report(&resp.Diagnostics, &warnings, err)
}

// Create saves no state after an error. Terraform would taint the set, and replacing it would unregister every server.
func (r *serverSetResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model serverSetModel
	if !readPlan(ctx, req.Plan, resp.State.Raw, &model, &resp.Diagnostics) {
		return
	}
	bounded, cancel := withTimeout(ctx, model.Timeouts.Create)
	defer cancel()
	var warnings problem.Warnings
	set, err := r.apply(bounded, inventory.Set{}, model.Name.ValueString(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		model.save(ctx, set, &resp.State, resp.Private, &resp.Diagnostics)
		setIdentity(resp.Identity, resp.State.Raw)
	}
}

func (r *serverSetResource) apply(ctx context.Context, prior inventory.Set, name string, warnings *problem.Warnings) (inventory.Set, error) {
	wanted, _, err := wantedServers(ctx)
	if err != nil {
		return prior, err
	}
	return r.fleet.ApplySet(ctx, prior, name, wanted, warnings)
}

func (r *serverSetResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	var model serverSetModel
	if !r.canRefresh(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	var warnings problem.Warnings
	set, err := priorSet(ctx, req.State, req.Private)
	if err == nil {
		set, err = r.fleet.ObserveSet(ctx, set, readTimeout(ctx, model.Timeouts), &warnings)
	}
	if report(&resp.Diagnostics, &warnings, err) {
		model.save(ctx, set, &resp.State, resp.Private, &resp.Diagnostics)
	}
}

func (r *serverSetResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	var model serverSetModel
	prior, err := priorSet(ctx, req.State, req.Private)
	if !report(&resp.Diagnostics, nil, err) || !readPlan(ctx, req.Plan, req.State.Raw, &model, &resp.Diagnostics) {
		return
	}
	bounded, cancel := withTimeout(ctx, model.Timeouts.Update)
	defer cancel()
	var warnings problem.Warnings
	set, err := r.apply(bounded, prior, model.Name.ValueString(), &warnings)
	model.save(ctx, set, &resp.State, resp.Private, &resp.Diagnostics)
	setIdentity(resp.Identity, resp.State.Raw)
	report(&resp.Diagnostics, &warnings, err)
}

func (r *serverSetResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model serverSetModel
	if !r.canDestroy(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, model.Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	prior, err := priorSet(ctx, req.State, req.Private)
	if err == nil {
		_, err = r.fleet.ApplySet(ctx, prior, prior.Name, nil, &warnings)
	}
	report(&resp.Diagnostics, &warnings, err)
}

func (r *serverSetResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	var model serverSetModel
	r.importInto(ctx, resp, &model, func() error {
		set, err := r.fleet.FindSet(ctx, importedName(req))
		model.fromAPI(ctx, set, resp.Private, &resp.Diagnostics)
		return err
	})
}
