package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

type wipeAction struct{ machineAction }

type wipeActionModel struct {
	ServerName types.String `tfsdk:"server_name"`
	Force      types.Bool   `tfsdk:"force"`
	wipeModel
	powerWaitsModel
}

func (a *wipeAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_wipe"
}

func (a *wipeAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = actionSchema("Wipes every disk of an available or quarantined server, and then makes the server available to claims. Requires Terraform 1.14 or later.",
		mergeAttributes(wipeFields(), powerWaitsAttributes(), attributes{
			"server_name": schema.StringAttribute{MarkdownDescription: "The name of the registered server to wipe. It must not be held by a claim or pool.", Required: true, Validators: validName()},
			"force":       schema.BoolAttribute{MarkdownDescription: "Whether to wipe the server even if it is powered on. Defaults to `false`.", Optional: true},
		}))
}

func (a *wipeAction) ModifyPlan(_ context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	name := cmp.Or(openObject(req.Config.Raw).text("server_name"), "known after apply")
	resp.Diagnostics.AddWarning("This action wipes a server ("+name+")", "Server "+name+" loses the data on all its disks, and any quarantine is lifted. "+
		"The action fails if a claim holds it, or if it is on and `force` is not set.")
	warn(&resp.Diagnostics, a.fleet.UpgradeWarning())
}

func (a *wipeAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var model wipeActionModel
	if !a.begin(ctx, req, resp, &model) {
		return
	}
	request := pool.WipeRequest{Server: model.ServerName.ValueString(), Wipe: model.wipe(), Waits: model.waitsOrDefaults(), Force: model.Force.ValueBool()}
	progress := progressTo(resp)
	progress(request.Server + ": wiping")
	var warnings problem.Warnings
	wiped, err := a.fleet.Wipe(ctx, request, &warnings)
	if report(&resp.Diagnostics, &warnings, err) {
		progress(request.Server + ": " + wiped)
	}
}
