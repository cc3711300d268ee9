package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type serverResource struct{ namedResource }

var _ resource.ResourceWithModifyPlan = (*serverResource)(nil)

func (r *serverResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_server"
}

func (r *serverResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = serverSchema(ctx)
}

func (r *serverResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	defer r.warnOfUpgrade(req, resp)
	if !req.Plan.Raw.IsNull() && !req.Plan.Raw.Equal(req.State.Raw) {
		r.fleet.NotePlannedServer(openObject(req.Plan.Raw).text("name"))
	}
	if req.State.Raw.IsNull() {
		return
	}
	planned, prior := openObject(req.Plan.Raw), openObject(req.State.Raw)
	changed := prior.fields["hardware_changed"].Equal(tftypes.NewValue(tftypes.Bool, true))
	if removed := req.Plan.Raw.IsNull(); removed || !planned.same(prior, "name") {
		warn(&resp.Diagnostics, r.fleet.PlanUnregister(prior.text("name"), prior.text("claimed_by"), !removed))
		return
	}
	if req.Plan.Raw.Equal(req.State.Raw) && !changed {
		return
	}
	var before, after serverModel
	if !readState(ctx, req.State, &before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	// What the update does not itself change stays as it was planned, until the next refresh.
	planned.keep(prior, observedFields...)
	planned.keep(prior, "id", "store_id", "hardware", "hardware_changed", "state", "phase", "claimed_by", "quarantine_reason", "needs_wipe")
	repaired := !planned.known("revision") || before.declared().Revision != after.declared().Revision
	if repaired {
		warn(&resp.Diagnostics, inventory.PlanRepair(before.ref(ctx, req.Private), prior.text("quarantine_reason")))
		planned.setUnknown("state", "phase", "quarantine_reason", "needs_wipe")
	}
	if repaired || changed {
		planned.setUnknown("hardware", "hardware_changed")
	}
	if repaired || !planned.same(prior, "bmc") && !before.observed().Reachable {
		planned.setUnknown(observedFields...)
	}
	if !planned.same(prior, "require_wipe") {
		planned.setUnknown("needs_wipe")
	}
	resp.Plan.Raw = planned.value()
}

func (r *serverResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model serverModel
	if !readPlan(ctx, req.Plan, resp.State.Raw, &model, &resp.Diagnostics) {
		return
	}
	bounded, cancel := withTimeout(ctx, model.Timeouts.Create)
	defer cancel()
	registration, err := r.fleet.RegisterServer(bounded, model.Name.ValueString(), model.declared())
	if report(&resp.Diagnostics, nil, err) {
		model.fromAPI(registration)
		setPrivate(ctx, resp.Private, store.CheckpointKey, registration.Ref.Checkpoint, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, &model, &resp.State, &resp.Diagnostics)
		setIdentity(resp.Identity, resp.State.Raw)
	}
}

func (r *serverResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	var model serverModel
	if !r.canRefresh(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	var warnings problem.Warnings
	registration, err := r.fleet.ObserveServer(ctx, model.ref(ctx, req.Private), readTimeout(ctx, model.Timeouts), &warnings)
	if errors.Is(err, problem.ErrGone) {
		resp.State.RemoveResource(ctx)
	} else if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(registration)
		setPrivate(ctx, resp.Private, store.CheckpointKey, registration.Ref.Checkpoint, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}

func (r *serverResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	var before, after serverModel
	if !readState(ctx, req.State, &before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, &after, &resp.Diagnostics) {
		return
	}
	bounded, cancel := withTimeout(ctx, after.Timeouts.Update)
	defer cancel()
	var warnings problem.Warnings
	registration, err := r.fleet.UpdateServer(bounded, before.ref(ctx, req.Private), before.declared(), after.declared(), before.HardwareChanged.ValueBool(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		after.fromAPI(registration)
		setPrivate(ctx, resp.Private, store.CheckpointKey, registration.Ref.Checkpoint, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, &after, &resp.State, &resp.Diagnostics)
	}
}

func (r *serverResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model serverModel
	if !r.canDestroy(&resp.Diagnostics) || !readState(ctx, req.State, &model, &resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, model.Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	err := r.fleet.UnregisterServer(ctx, model.ref(ctx, req.Private), &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
