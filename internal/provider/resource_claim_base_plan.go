package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// plannedUpdate is an update in place while it is being planned.
type plannedUpdate struct {
	planned, prior object
	plan           plan.Plan
	status         plan.ClaimStatus
	// hasBaseline means that the plan has, or may have, BIOS settings, secure boot or firmware updates.
	hasBaseline bool
}

// changedAt names the attributes that may change for the member at an index.
func (u plannedUpdate) changedAt(index int) []string {
	changed, work := u.changedByWork(index), u.plan.Changes[index].Work
	if !u.baselineKnown() {
		changed = slices.Concat(changed, bootedFields)
	}
	newBaseline := !u.planned.same(u.prior, "bios") || !u.planned.same(u.prior, "secure_boot") || !u.planned.same(u.prior, "firmware")
	if (u.hasBaseline || baseline.Used(u.status.Settings)) && (newBaseline || !work.Empty() || !u.planned.known("boot", "install", "power", "rollout")) {
		return slices.Concat(changed, []string{"drift"})
	}
	return changed
}

func (u plannedUpdate) baselineKnown() bool {
	firmware := u.planned.fields["firmware"]
	return u.planned.known("bios", "secure_boot") && firmware.IsKnown() && openObject(firmware).known("updates")
}

func (u plannedUpdate) changedByWork(index int) []string {
	change := u.plan.Changes[index]
	switch {
	case change.Action.NewServer():
		return memberFields
	case !u.planned.known("boot", "install", "power", "if_running", "rollout"), !u.planned.known("ready_check") && u.plan.Prior.Members[index].Unconfirmed:
		return bootedFields
	case !u.planned.same(u.prior, "ready_check"):
		return slices.Concat(changedBy(change.Work), []string{"ready"})
	}
	return changedBy(change.Work)
}

func (r *baseClaimResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	switch {
	case req.State.Raw.IsNull():
		r.planCreate(ctx, req, resp)
	case req.Plan.Raw.IsNull(), !openObject(req.Config.Raw).same(openObject(req.State.Raw), "name"):
		r.planRelease(ctx, req, resp)
	default:
		r.planUpdate(ctx, req, resp)
	}
	r.warnOfUpgrade(req, resp)
}

func (r *baseClaimResource) planCreate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	model := r.newModel()
	if !readPlan(ctx, req.Plan, req.State.Raw, model, &resp.Diagnostics) {
		return
	}
	update := plannedUpdate{planned: openObject(req.Plan.Raw), prior: openObject(req.State.Raw)}
	name, settings := model.shared().Name.ValueString(), update.checkable(model)
	r.preflight(ctx, plan.ClaimStatus{Ref: plan.ClaimRef{Name: name}}, settings, &resp.Diagnostics)
	if update.planned.known("boot", "install") {
		r.fleet.NoteClaimBoot(plan.ClaimRef{Name: name}, settings)
	}
	var takenOver problem.Warnings
	r.fleet.PlanTakeover(ctx, name, &takenOver)
	warn(&resp.Diagnostics, slices.Concat(plan.Create(name, settings), takenOver.List()))
	update.plan = plan.Update(plan.ClaimStatus{Ref: plan.ClaimRef{Name: name}}, settings)
	r.checkServers(ctx, update, settings, &resp.Diagnostics)
	r.checkLocalFiles(update, settings, &resp.Diagnostics)
	// The second pass of a replacement has the private state of the first.
	var replaced store.Checkpoint
	if getPrivate(ctx, req.Private, store.CheckpointKey, &replaced); replaced.Claim != nil && replaced.Claim.Name == name && !r.fleet.Applying() {
		report(&resp.Diagnostics, nil, plan.CheckDestroy(name, replaced.Claim.Settings))
	}
	switch {
	case settings.Replicas == 0 && update.planned.known("replicas") || r.fleet.Applying():
	case replaced.Claim != nil:
		requireBootFiles(ctx, r.fleet, update.planned, openObject(req.Config.Raw), settings, name, &resp.Diagnostics)
	default:
		warnOfBootFiles(r.fleet, update.planned, name, &resp.Diagnostics)
	}
	model.planMembers(ctx, update)
	resp.Plan.Raw = update.planned.value()
}

// checkServers compares a plan with the servers that it would work on.
func (r *baseClaimResource) checkServers(ctx context.Context, update plannedUpdate, settings store.Settings, diags *diag.Diagnostics) {
	if update.planned.known("name", "replicas", "selector", "tolerations", "spread", "exclude", "scale_down_first", "firmware") {
		var warnings problem.Warnings
		r.fleet.PlanCapacity(update.plan, settings, &warnings)
		report(diags, &warnings, nil)
	}
	if update.baselineKnown() {
		report(diags, nil, r.fleet.PlanBaseline(ctx, update.plan, settings))
	}
}

// checkLocalFiles warns of the hooks and firmware images that a plan may need, and that are not there.
func (r *baseClaimResource) checkLocalFiles(update plannedUpdate, settings store.Settings, diags *diag.Diagnostics) {
	if r.fleet.Applying() {
		return
	}
	name := update.plan.Prior.Ref.Name
	if !update.plan.Empty() || !update.planned.same(update.prior, "hooks") {
		warnOfMissingHooks(update.planned, name, diags, "before_shutdown", "after_ready")
	}
	if settings.Firmware != nil && update.baselineKnown() && update.plan.MayFlash() {
		warnOfMissingFirmware(*settings.Firmware, name, diags)
	}
}

// checkable returns the settings without the versions if any is unknown. They are then checked at apply.
func (u plannedUpdate) checkable(model claimModel) store.Settings {
	settings := model.settings()
	if !u.planned.known("kubernetes") {
		settings.Kubernetes = nil
	}
	if !u.planned.known("firmware") && settings.Firmware != nil {
		settings.Firmware = &store.Firmware{Updates: settings.Firmware.Updates}
	}
	return settings
}

func (r *baseClaimResource) preflight(ctx context.Context, prior plan.ClaimStatus, settings store.Settings, diags *diag.Diagnostics) {
	var warnings problem.Warnings
	err := r.fleet.PlanClaim(ctx, prior, settings, &warnings)
	report(diags, &warnings, err)
}

// planUpdate decides from prior state and configuration alone, so that it gives the same answer again at apply.
func (r *baseClaimResource) planUpdate(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	before, prior := r.priorStatus(ctx, req.State, req.Private, &resp.Diagnostics)
	after := r.newModel()
	if before == nil || !readPlan(ctx, req.Plan, req.State.Raw, after, &resp.Diagnostics) {
		return
	}
	after.configured(openObject(req.Config.Raw))
	update := plannedUpdate{planned: openObject(req.Plan.Raw), prior: openObject(req.State.Raw), status: prior}
	name, settings := prior.Ref.Name, update.checkable(after)
	if r.preflight(ctx, prior, settings, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	if update.planned.known("boot", "install") {
		r.fleet.NoteClaimBoot(prior.Ref, settings)
	}
	update.plan, update.hasBaseline = plan.Update(prior, settings), baseline.Used(settings) || !update.baselineKnown()
	if !update.baselineKnown() {
		resp.Diagnostics.AddWarning("This change may restart servers ("+name+")", "The `bios`, `secure_boot` or `firmware` of "+name+" is not known until apply. "+
			"Each server that turns out to differ is powered off and started from its disk.")
	}
	unknownDrops := !update.planned.known("scale_down_first") && settings.Replicas < len(prior.Members)
	if unknownDrops {
		// Any member may stay, so the warnings are those of a plan that keeps them all.
		keepAll := settings
		keepAll.Replicas = len(prior.Members)
		update.plan.Warnings = plan.Update(prior, keepAll).Warnings
	}
	warn(&resp.Diagnostics, update.plan.Warnings)
	if update.planned.known("replicas", "max_unavailable", "exclude", "scale_down_first", "rollout", "power") {
		warn(&resp.Diagnostics, update.plan.BlockedRollout(settings))
	}
	r.checkServers(ctx, update, settings, &resp.Diagnostics)
	r.checkLocalFiles(update, settings, &resp.Diagnostics)
	if update.plan.Installs() && !r.fleet.Applying() {
		warnOfBootFiles(r.fleet, update.planned, name, &resp.Diagnostics)
	}
	warnOfUnknownRevision(update.planned, name, &resp.Diagnostics)
	if !update.planned.known("rollout") && settings.Boot != nil {
		resp.Diagnostics.AddWarning("This change may reinstall servers ("+name+")", "The `rollout.partition` of "+name+" is not known until apply. "+
			"Each member at or above that index that has a different revision is powered off and "+plan.BootDetail(settings.Boot))
	}
	if !update.planned.known("power") {
		warnOfUnknownPower(name, &resp.Diagnostics)
	}
	if !update.planned.known("replicas", "exclude", "replace_unhealthy") || unknownDrops {
		resp.Diagnostics.AddWarning("This change may release members ("+name+")", "Its `replicas`, `exclude`, `scale_down_first` or `replace_unhealthy` is not known until apply, "+
			"so the plan cannot say which members stay. "+plan.AnyReleaseDetail(prior, settings))
	}
	if !update.planned.known("on_release") && (!update.planned.known("replicas", "exclude") || slices.ContainsFunc(update.plan.Changes, func(c plan.Change) bool { return c.Action == plan.Drop || c.Action == plan.Swap })) {
		resp.Diagnostics.AddWarning("This change may wipe servers ("+name+")", "The `on_release` of "+name+" is not known until apply. "+
			"If it turns out to be \"wipe\", the members that this change releases lose all their data.")
	}
	if update.plan.Empty() && req.Plan.Raw.Equal(req.State.Raw) {
		return
	}

	update.planned.keep(update.prior, "id", "store_id", "owner_token", "standing")
	update.planConditions()
	if update.status.Ref.Token == "" {
		update.planned.setUnknown("owner_token")
	}
	if update.status.Standing != plan.StandingSettled {
		update.planned.setUnknown("standing")
	}
	after.planMembers(ctx, update)
	resp.Plan.Raw = update.planned.value()
}

// planConditions keeps the names known: Terraform shows a map that becomes unknown as though it were emptied.
func (u plannedUpdate) planConditions() {
	if !u.baselineKnown() {
		u.planned.setUnknown("conditions")
		return
	}
	prior := u.prior.fields["conditions"]
	checksNothing := func(o object) bool { return o.fields["kubernetes"].IsNull() && o.fields["firmware"].IsNull() }
	conditions := entries(prior)
	if delete(conditions, plan.ConditionBaseline); u.hasBaseline {
		conditions[plan.ConditionBaseline] = conditions[plan.ConditionReady]
	}
	for name, value := range conditions {
		if name != plan.ConditionPreflight || !checksNothing(u.prior) || !checksNothing(u.planned) {
			condition := openObject(value)
			condition.setUnknown("ok", "reason", "message")
			conditions[name] = condition.value()
		}
	}
	u.planned.fields["conditions"] = tftypes.NewValue(prior.Type(), conditions)
}

func warnOfUnknownPower(name string, diags *diag.Diagnostics) {
	diags.AddWarning("This change may power off servers ("+name+")", "The `power` of "+name+" is not known until apply, "+
		"so the plan cannot say whether this change powers its servers off, or powers them on for a pending boot.")
}

func warnOfUnknownRevision(planned object, name string, diags *diag.Diagnostics) {
	for _, kind := range []*store.Boot{{}, {Install: &store.DiskImage{}}} {
		attribute := kind.Attribute()
		if boot, has := planned.fields[attribute]; has && (!boot.IsKnown() || !openObject(boot).known("revision")) {
			diags.AddWarning("This change may reinstall servers ("+name+")", "The "+attribute+".revision of "+name+" is not known until apply. "+
				"If it turns out to be new, each server is powered off and "+plan.BootDetail(kind)+
				" If `"+attribute+"` is being added while a server runs, the revision is only recorded.")
		}
	}
}

// planRelease is for a destroy, and for the first pass of a replacement: the second has no prior state to name servers from.
func (r *baseClaimResource) planRelease(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	before, prior := r.priorStatus(ctx, req.State, req.Private, &resp.Diagnostics)
	var next *store.Settings
	if after := r.newModel(); !req.Plan.Raw.IsNull() && readPlan(ctx, req.Plan, req.State.Raw, after, &resp.Diagnostics) {
		next = new(after.settings())
	}
	if before != nil {
		warnings, err := r.fleet.PlanRelease(prior, next)
		warn(&resp.Diagnostics, warnings)
		report(&resp.Diagnostics, nil, err)
		if prior.Settings.OnRelease != store.ReleaseKeepRunning && slices.ContainsFunc(prior.Members, mayDrain) && !r.fleet.Applying() {
			warnOfMissingHooks(openObject(req.State.Raw), prior.Ref.Name, &resp.Diagnostics, "before_shutdown")
		}
	}
}

func mayDrain(member plan.Member) bool {
	return !member.Lost() && !member.Maintenance && member.Power != hardware.PowerOff
}
