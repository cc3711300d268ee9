package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// claimModel is the model of a claim or a pool: a view of the one engine.
type claimModel interface {
	shared() *baseClaimModel
	isPool() bool
	settings() store.Settings
	// fromSettings is the reverse of settings.
	fromSettings(store.Settings)
	status(context.Context) plan.ClaimStatus
	fromAPI(context.Context, plan.ClaimStatus)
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

// priorStatus reads a claim's state, with the checkpoint that its private state has.
func (r *baseClaimResource) priorStatus(ctx context.Context, state tfsdk.State, private privateState, diags *diag.Diagnostics) (claimModel, plan.ClaimStatus) {
	model := r.newModel()
	if !readState(ctx, state, model, diags) {
		return nil, plan.ClaimStatus{}
	}
	status := model.status(ctx)
	getPrivate(ctx, private, store.CheckpointKey, &status.Ref.Checkpoint)
	return model, status
}

// refreshModel also shows the settings that were last applied, where the state has others, as an older state file does.
func refreshModel(ctx context.Context, model claimModel, status plan.ClaimStatus, private privateState, diags *diag.Diagnostics) {
	if !model.settings().Equal(status.Settings) {
		model.fromSettings(status.Settings)
	}
	model.fromAPI(ctx, status)
	setPrivate(ctx, private, store.CheckpointKey, status.Ref.Checkpoint, diags)
}

// settingsToApply adds the seed, which only the configuration has in full.
func settingsToApply(model claimModel, config tfsdk.Config, diags *diag.Diagnostics) (settings store.Settings, ok bool) {
	var err error
	settings = model.settings()
	settings.Seed, err = seedOf(openObject(config.Raw))
	return settings, report(diags, nil, err)
}

func (r *baseClaimResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	validateSeed(openObject(req.Config.Raw), &resp.Diagnostics)
	validateServedBoot(openObject(req.Config.Raw), &resp.Diagnostics)
	validateWipe(openObject(req.Config.Raw), &resp.Diagnostics)
}

func (r *baseClaimResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	model := r.newModel()
	if !readPlan(ctx, req.Plan, resp.State.Raw, model, &resp.Diagnostics) {
		return
	}
	settings, ok := settingsToApply(model, req.Config, &resp.Diagnostics)
	if !ok {
		return
	}
	bounded, cancel := withTimeout(ctx, model.shared().Timeouts.Create)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.CreateClaim(bounded, model.shared().Name.ValueString(), model.isPool(), settings, &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		refreshModel(ctx, model, status, resp.Private, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, model, &resp.State, &resp.Diagnostics)
		setIdentity(resp.Identity, resp.State.Raw)
	}
}

func (r *baseClaimResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	model, prior := r.priorStatus(ctx, req.State, req.Private, &resp.Diagnostics)
	if model == nil || !r.canRefresh(&resp.Diagnostics) {
		return
	}
	var warnings problem.Warnings
	status, err := r.fleet.ObserveClaim(ctx, prior, readTimeout(ctx, model.shared().Timeouts), &warnings)
	if errors.Is(err, problem.ErrGone) {
		resp.Diagnostics.AddWarning("The claim has been released", "Claim "+prior.Ref.Name+" is in this workspace's state, but the store shows that it was released, "+
			"and other claims may hold its servers now. If it stays in the configuration, the next apply claims and boots servers again. "+
			"`baremetalctl events SERVER` shows who released it.")
		resp.State.RemoveResource(ctx)
		// Terraform passes the private state on to the next plan, which would take it for a replacement.
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, store.CheckpointKey, nil)...)
	} else if report(&resp.Diagnostics, &warnings, err) {
		refreshModel(ctx, model, status, resp.Private, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	}
}

func (r *baseClaimResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	setIdentity(resp.Identity, req.State.Raw)
	before, prior := r.priorStatus(ctx, req.State, req.Private, &resp.Diagnostics)
	after := r.newModel()
	if before == nil || !readPlan(ctx, req.Plan, req.State.Raw, after, &resp.Diagnostics) {
		return
	}
	after.configured(openObject(req.Config.Raw))
	settings, ok := settingsToApply(after, req.Config, &resp.Diagnostics)
	if !ok {
		return
	}
	planned, last := openObject(req.Plan.Raw), openObject(req.State.Raw)
	prior.SeedChanged = !planned.same(last, "user_data") || !planned.same(last, "seed")
	bounded, cancel := withTimeout(ctx, after.shared().Timeouts.Update)
	defer cancel()
	var warnings problem.Warnings
	status, err := r.fleet.UpdateClaim(bounded, prior, settings, &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		refreshModel(ctx, after, status, resp.Private, &resp.Diagnostics)
		saveApplied(ctx, req.Plan, after, &resp.State, &resp.Diagnostics)
		return
	}
	// The old settings are kept with the progress made, so that the next plan shows what is left.
	refreshModel(ctx, before, status, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, before)...)
}

func (r *baseClaimResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	model, prior := r.priorStatus(ctx, req.State, req.Private, &resp.Diagnostics)
	if model == nil || !r.canDestroy(&resp.Diagnostics) {
		return
	}
	ctx, cancel := withTimeout(ctx, model.shared().Timeouts.Delete)
	defer cancel()
	var warnings problem.Warnings
	err := r.fleet.ReleaseClaim(ctx, prior, &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
