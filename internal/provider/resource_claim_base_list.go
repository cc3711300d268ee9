package provider

import (
	"context"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
)

func (r *baseClaimResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	kind := "claims"
	if r.newModel().isPool() {
		kind = "pools"
	}
	resp.Schema = listSchema("Lists the "+kind+" in the store for `terraform query`, sorted by name. Those that are not fully created are omitted.", attributes{
		"workspace": schema.StringAttribute{
			MarkdownDescription: "Lists only the " + kind + " that the named workspace owns, as set by `workspace` in its provider configuration. " +
				"By default, those of every workspace are listed.",
			Optional:   true,
			Validators: notEmpty(),
		},
	})
}

func (r *baseClaimResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var filters struct {
		Workspace types.String `tfsdk:"workspace"`
	}
	stream.Results = listing[pool.Importable, claimModel]{
		filters: &filters,
		find: func() ([]pool.Importable, error) {
			return r.fleet.ImportableClaims(ctx, r.newModel().isPool(), filters.Workspace.ValueString())
		},
		describe: func(claim pool.Importable) (string, string) {
			return claim.Ref.Name, "owned by " + strconv.Quote(claim.Workspace)
		},
		newModel: r.newModel,
		fill: func(claim pool.Importable, model claimModel) error {
			members, err := r.fleet.StoredMembers(ctx, claim)
			model.shared().fromRef(claim.Ref)
			model.fromSettings(claim.Settings)
			model.fromStore(ctx, listOf(members, storedMemberOf))
			return err
		},
	}.results(ctx, &r.fleetResource, req)
}

// storedMemberOf leaves null what only the BMC can report.
func storedMemberOf(member plan.Member) memberModel {
	m := memberOf(member, memberModel{})
	m.Ready, m.observedModel = nil, observedModel{}
	return m
}

func (m *serverClaimModel) fromStore(_ context.Context, members []memberModel) {
	if len(members) > 0 {
		m.memberModel = members[0]
	}
}

func (m *serverPoolModel) fromStore(ctx context.Context, members []memberModel) {
	protocol.MembersFrom[memberModel](ctx).Set(members)
}
