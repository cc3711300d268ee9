package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type identifyAction struct{ machineAction }

type identifyModel struct {
	accessModel
	State types.String `tfsdk:"state"`
}

const (
	lightOn  = "on"
	lightOff = "off"
)

func (a *identifyAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_identify"
}

func (a *identifyAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = machineActionSchema("Turns a server's locator light (identify LED) on or off, so that you can find it in the rack. It never changes the power state. "+
		"Requires Terraform 1.14 or later.",
		attributes{"state": enumAttribute("The state to set the light to: `on` or `off`.", lightOn, lightOff)})
}

func (a *identifyAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var model identifyModel
	if a.begin(ctx, req, resp, &model) {
		report(&resp.Diagnostics, nil, a.fleet.Identify(ctx, model.access(), model.State.ValueString() != lightOff, progressTo(resp)))
	}
}
