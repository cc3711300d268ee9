package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

type powerCycleAction struct{ machineAction }

type powerCycleModel struct {
	accessModel
	powerWaitsModel
}

func (a *powerCycleAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_power_cycle"
}

func (a *powerCycleAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = machineActionSchema("Restarts a server from its disk, and waits until it is running again. Requires Terraform 1.14 or later.", powerWaitsAttributes())
}

// ModifyPlan warns because a restart is recorded in the store.
func (a *powerCycleAction) ModifyPlan(_ context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if !openObject(req.Config.Raw).fields["server_name"].IsNull() {
		warn(&resp.Diagnostics, a.fleet.UpgradeWarning())
	}
}

func (a *powerCycleAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var model powerCycleModel
	if !a.begin(ctx, req, resp, &model) {
		return
	}
	var warnings problem.Warnings
	err := a.fleet.PowerCycle(ctx, model.access(), model.waitsOrDefaults(), progressTo(resp), &warnings)
	report(&resp.Diagnostics, &warnings, err)
}
