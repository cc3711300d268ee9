package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type serverClaimResource struct{ baseClaimResource }

func newServerClaimResource() resource.Resource {
	return &serverClaimResource{baseClaimResource{newModel: func() claimModel { return &serverClaimModel{} }}}
}

var _ resource.ResourceWithModifyPlan = (*serverClaimResource)(nil)

func (r *serverClaimResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_server_claim"
}

func (r *serverClaimResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reserves one registered server that matches your labels and hardware requirements. " +
			"The claim can install an operating system on the server, maintains its power state, and releases it on destroy.",
		Attributes: mergeAttributes(baseClaimAttributes(ctx), memberAttributes(), attributes{
			"server_name": schema.StringAttribute{
				MarkdownDescription: "The name of a specific server to claim. Changing it to another server replaces the claim. " +
					"If you omit it, the provider chooses a server and sets this attribute to its name.",
				Optional:   true,
				Computed:   true,
				Validators: validName(),
			},
		}),
	}
}

// ModifyPlan adds the one rule that a pool lacks: asking for another server replaces the claim.
func (r *serverClaimResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	config, prior := openObject(req.Config.Raw), openObject(req.State.Raw)
	switch {
	case req.Plan.Raw.IsNull(), req.State.Raw.IsNull(), !config.same(prior, "name"), config.fields["server_name"].IsNull(), config.same(prior, "server_name"):
		r.baseClaimResource.ModifyPlan(ctx, req, resp)
	case !config.known("server_name"):
		resp.Diagnostics.AddAttributeError(path.Root("server_name"), "The server is not known yet",
			"`server_name` is unknown until apply, so the plan cannot tell whether this claim keeps its server or releases it. Use a value that is known, "+
				"or apply what it depends on first, with -target.")
	default:
		resp.RequiresReplace.Append(path.Root("server_name"))
		r.planRelease(ctx, req, resp)
	}
}

type serverClaimModel struct {
	baseClaimModel
	memberModel
}

func (m *serverClaimModel) isPool() bool { return false }

func (m *serverClaimModel) settings() store.Settings {
	settings := m.sharedSettings()
	settings.Replicas, settings.MaxUnavailable, settings.ServerName = 1, 1, orZero(m.ServerName)
	return settings
}

func (m *serverClaimModel) fromSettings(settings store.Settings) { m.fromSharedSettings(settings) }

func (m *serverClaimModel) configured(config object) {
	if config.fields["server_name"].IsNull() {
		m.ServerName = nil
	}
}

func (m *serverClaimModel) status(context.Context) plan.ClaimStatus {
	return m.statusWith(m.settings(), []memberModel{m.memberModel})
}

func (m *serverClaimModel) fromAPI(_ context.Context, h plan.ClaimStatus) {
	m.fromSharedStatus(h)
	m.memberModel = memberOf(h.Members[0], m.memberModel)
}

func (m *serverClaimModel) planMembers(_ context.Context, update plannedUpdate) {
	if update.status.Members == nil {
		return
	}
	update.planned.keep(update.prior, memberFields...)
	update.planned.setUnknown(poweredFields...)
	update.planned.setUnknown(update.changedAt(0)...)
	if m.ServerName != nil {
		update.planned.keep(update.prior, "server_name")
	}
}
