package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type claimResource struct{ holdingResource }

func newClaimResource() resource.Resource {
	return &claimResource{holdingResource{newModel: func() holdingView { return &claimModel{} }}}
}

var _ resource.ResourceWithModifyPlan = (*claimResource)(nil)

func (r *claimResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_server_claim"
}

func (r *claimResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Claims one registered server by label and hardware, boots it once, holds its power state, and releases it on destroy.",
		Attributes: merged(holdingAttributes(ctx), memberAttributes(), attributes{
			"server_name": schema.StringAttribute{
				MarkdownDescription: "Asks for one server; asking for another replaces the claim. If omitted, it is the one that was bound.",
				Optional:            true,
				Computed:            true,
				Validators:          validName(),
			},
		}),
	}
}

// ModifyPlan adds the one rule that a pool lacks: asking for another server replaces the claim.
func (r *claimResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	config, prior := openObject(req.Config.Raw), openObject(req.State.Raw)
	switch {
	case req.Plan.Raw.IsNull(), req.State.Raw.IsNull(), !config.same(prior, "name"), config.fields["server_name"].IsNull(), config.same(prior, "server_name"):
		r.holdingResource.ModifyPlan(ctx, req, resp)
	case !config.known("server_name"):
		resp.Diagnostics.AddAttributeError(path.Root("server_name"), "The server is not known yet",
			"`server_name` is unknown until apply, so the plan cannot tell whether this claim keeps its server or gives it up. "+
				"Use a value that is known, or apply what it depends on first, with -target.")
	default:
		resp.RequiresReplace.Append(path.Root("server_name"))
		r.warnOfReplacement(ctx, req, resp)
	}
}

type claimModel struct {
	holdingModel
	memberModel
}

func (m *claimModel) isPool() bool { return false }

func (m *claimModel) settings() store.Settings {
	settings := m.sharedSettings()
	settings.Replicas, settings.MaxUnavailable, settings.ServerName = 1, 1, orZero(m.ServerName)
	return settings
}

func (m *claimModel) showSettings(settings store.Settings) { m.showSharedSettings(settings) }

func (m *claimModel) configured(config object) {
	if config.fields["server_name"].IsNull() {
		m.ServerName = nil
	}
}

func (m *claimModel) holding(context.Context) fleet.Holding {
	return m.holdingWith([]memberModel{m.memberModel})
}

func (m *claimModel) show(_ context.Context, h fleet.Holding) {
	m.showShared(h)
	m.memberModel = memberOf(h.Members[0], m.memberModel)
}

func (m *claimModel) planMembers(_ context.Context, update plannedUpdate) {
	if update.held.Members == nil {
		return
	}
	update.planned.keep(update.prior, memberFields...)
	update.planned.forget(poweredFields...)
	update.planned.forget(update.changedAt(0)...)
	if m.ServerName != nil {
		update.planned.keep(update.prior, "server_name")
	}
}
