package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// claimModel is the model of a claim or a pool: a view of the one engine.
type claimModel interface {
	shared() *baseClaimModel
	isPool() bool
	settings() store.Settings
	// fromSettings is the reverse of settings, for an import.
	fromSettings(store.Settings)
	status(context.Context) fleet.ClaimStatus
	fromAPI(context.Context, fleet.ClaimStatus)
	// fromStore is for a list, which has the members from the store alone.
	fromStore(context.Context, []memberModel)
	// configured drops what the plan filled in for attributes that the configuration leaves out.
	configured(config object)
	// planMembers edits the members in a planned update.
	planMembers(ctx context.Context, update plannedUpdate)
}

// baseClaimResource is the life of a claim or a pool.
type baseClaimResource struct {
	namedResource
	newModel func() claimModel
}

func (r *baseClaimResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	model := r.newModel()
	if !readPlan(ctx, req.Plan, resp.State.Raw, model, &resp.Diagnostics) {
		return
	}
	bounded, cancel := limited(ctx, model.shared().Timeouts.Create)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.Claim(bounded, model.shared().Name.ValueString(), model.isPool(), model.settings(), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(ctx, status)
		saveApplied(ctx, req.Plan, model, &resp.State, &resp.Diagnostics)
		identify(resp.Identity, resp.State.Raw)
	}
}

func (r *baseClaimResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	identify(resp.Identity, req.State.Raw)
	model := r.newModel()
	if !r.canRefresh(&resp.Diagnostics) || !readState(ctx, req.State, model, &resp.Diagnostics) {
		return
	}
	var warnings problem.Warnings
	status, err := r.fleet.Observe(ctx, model.shared().ref(), model.settings(), readTimeout(ctx, model.shared().Timeouts), &warnings)
	if errors.Is(err, problem.ErrGone) {
		resp.Diagnostics.AddWarning("The claim has been released", "Claim "+model.shared().Name.ValueString()+" is in this workspace's state, but the store "+
			"has released it, and its servers may have other holders now. If it stays in the configuration, the next apply claims and boots afresh. "+
			"`baremetalctl events SERVER` shows who released it.")
		resp.State.RemoveResource(ctx)
	} else if report(&resp.Diagnostics, &warnings, err) {
		model.fromAPI(ctx, status)
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	}
}

func (r *baseClaimResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	identify(resp.Identity, req.State.Raw)
	before, after := r.newModel(), r.newModel()
	if !readState(ctx, req.State, before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, after, &resp.Diagnostics) {
		return
	}
	after.configured(openObject(req.Config.Raw))
	bounded, cancel := limited(ctx, after.shared().Timeouts.Update)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.Update(bounded, before.settings(), after.settings(), before.status(ctx), &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		after.fromAPI(ctx, status)
		saveApplied(ctx, req.Plan, after, &resp.State, &resp.Diagnostics)
		return
	}
	// The old settings are kept with the progress made, so that the next plan shows what is left.
	before.fromAPI(ctx, status)
	resp.Diagnostics.Append(resp.State.Set(ctx, before)...)
}

func (r *baseClaimResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	model := r.newModel()
	if !r.canDestroy(&resp.Diagnostics) || !readState(ctx, req.State, model, &resp.Diagnostics) {
		return
	}
	ctx, cancel := limited(ctx, model.shared().Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	err := r.fleet.Release(ctx, model.shared().ref(), model.settings(), &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
