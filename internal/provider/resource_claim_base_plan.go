package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// plannedUpdate is an update in place while it is being planned.
type plannedUpdate struct {
	planned, prior object
	plan           fleet.Plan
	held           fleet.ClaimStatus
}

// changedAt names the attributes that may change for the member at an index.
func (u plannedUpdate) changedAt(index int) []string {
	action := u.plan.Steps[index].Action
	if action.NewServer() {
		return memberFields
	}
	if !u.planned.known("boot", "power") {
		action = fleet.Reinstall
	}
	changed := changedBy(action, u.held.Members[index].Provisioning)
	if !u.planned.same(u.prior, "ready_check") {
		changed = slices.Concat(changed, []string{"ready"})
	}
	return changed
}

func (r *baseClaimResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	switch {
	case req.Plan.Raw.IsNull():
	case req.State.Raw.IsNull():
		r.planCreate(ctx, req, resp)
	case !openObject(req.Config.Raw).same(openObject(req.State.Raw), "name"):
		r.warnOfReplacement(ctx, req, resp)
	default:
		r.planUpdate(ctx, req, resp)
	}
}

func (r *baseClaimResource) planCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	model := r.newModel()
	if !readPlan(ctx, req.Plan, req.State.Raw, model, &resp.Diagnostics) {
		return
	}
	update := plannedUpdate{planned: openObject(req.Plan.Raw), prior: openObject(req.State.Raw)}
	r.preflight(ctx, fleet.Change{Name: model.shared().Name.ValueString(), After: update.checkable(model)}, &resp.Diagnostics)
	model.planMembers(ctx, update)
	resp.Plan.Raw = update.planned.value()
}

// checkable returns the settings without the versions if any is unknown. They are then checked at apply.
func (u plannedUpdate) checkable(model claimModel) store.Settings {
	settings := model.settings()
	if !u.planned.known("kubernetes") {
		settings.Kubernetes = nil
	}
	if !u.planned.known("firmware") {
		settings.Firmware = nil
	}
	return settings
}

func (r *baseClaimResource) preflight(ctx context.Context, change fleet.Change, diags *diag.Diagnostics) {
	var warnings problem.Warnings
	err := r.fleet.Preflight(ctx, change, &warnings)
	report(diags, &warnings, err)
}

// planUpdate decides from prior state and configuration alone, so that it gives the same answer again at apply.
func (r *baseClaimResource) planUpdate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	before, after := r.newModel(), r.newModel()
	if !readState(ctx, req.State, before, &resp.Diagnostics) || !readPlan(ctx, req.Plan, req.State.Raw, after, &resp.Diagnostics) {
		return
	}
	after.configured(openObject(req.Config.Raw))
	update := plannedUpdate{planned: openObject(req.Plan.Raw), prior: openObject(req.State.Raw), held: before.status(ctx)}
	change := fleet.Change{Name: update.held.Ref.Name, Before: before.settings(), After: update.checkable(after), Held: update.held}
	if r.preflight(ctx, change, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	update.plan = fleet.PlanUpdate(change.Before, change.After, change.Held)
	warn(&resp.Diagnostics, update.plan.Warnings)
	warnOfUnknownRevision(update.planned, after.shared().Name.ValueString(), &resp.Diagnostics)
	if !update.planned.known("power") {
		resp.Diagnostics.AddWarning("Servers may be powered off ("+change.Name+")", "The `power` of "+change.Name+" is not known until apply, "+
			"so the plan cannot say whether its servers will be powered off, or on for a boot that is due.")
	}
	if !update.planned.known("replicas", "exclude", "replace_unhealthy") {
		resp.Diagnostics.AddWarning("Members of "+change.Name+" may be released", "Its `replicas`, `exclude` or `replace_unhealthy` is not known until apply, "+
			"so the plan cannot say which members stay.")
	}
	if update.plan.Empty() && req.Plan.Raw.Equal(req.State.Raw) {
		return
	}

	update.planned.keep(update.prior, "id", "store_id", "owner_token", "standing")
	update.planConditions()
	if update.held.Ref.Token == "" {
		update.planned.setUnknown("owner_token")
	}
	if update.held.Standing != fleet.StandingSettled {
		update.planned.setUnknown("standing")
	}
	after.planMembers(ctx, update)
	resp.Plan.Raw = update.planned.value()
}

// planConditions keeps the names known: Terraform shows a map that becomes unknown as though it were emptied.
func (u plannedUpdate) planConditions() {
	prior := u.prior.fields["conditions"]
	checksNothing := func(o object) bool { return o.fields["kubernetes"].IsNull() && o.fields["firmware"].IsNull() }
	conditions := entries(prior)
	for name, value := range conditions {
		if name != fleet.ConditionPreflight || !checksNothing(u.prior) || !checksNothing(u.planned) {
			condition := openObject(value)
			condition.setUnknown("ok", "reason", "message")
			conditions[name] = condition.value()
		}
	}
	u.planned.fields["conditions"] = tftypes.NewValue(prior.Type(), conditions)
}

func warnOfUnknownRevision(planned object, name string, diags *diag.Diagnostics) {
	if boot := planned.fields["boot"]; !boot.IsKnown() || !openObject(boot).known("revision") {
		diags.AddWarning("Servers may be reinstalled ("+name+")", "The boot.revision of "+name+" is not known until apply. "+
			"If it turns out to be new, each server is powered off and booted once from boot.device, which may erase its disks.")
	}
}

// warnOfReplacement is for the plan's first pass; the second has no prior state to name servers from.
func (r *baseClaimResource) warnOfReplacement(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	before := r.newModel()
	if readState(ctx, req.State, before, &resp.Diagnostics) {
		warn(&resp.Diagnostics, fleet.PlanRelease(before.settings(), before.status(ctx)).Warnings)
	}
}
