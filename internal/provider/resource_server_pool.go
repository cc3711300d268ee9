package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
)

type serverPoolResource struct{ baseClaimResource }

func newServerPoolResource() resource.Resource {
	return &serverPoolResource{baseClaimResource{newModel: func() claimModel { return &serverPoolModel{} }}}
}

var _ resource.ResourceWithModifyPlan = (*serverPoolResource)(nil)

func (r *serverPoolResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = protocol.PoolType
}

func (r *serverPoolResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = poolSchema(ctx)
}

// planMembers leaves known all that will not change, so that what is built on the other members shows no diff.
func (m *serverPoolModel) planMembers(ctx context.Context, update plannedUpdate) {
	update.planned.setUnknown("ready_replicas", "updated_replicas")
	list, replicas := protocol.MembersFrom[memberModel](ctx), int(m.Replicas.ValueInt64())
	switch {
	case !update.planned.known("replicas"):
		list.PlanUnknown()
	case !update.planned.known("exclude", "replace_unhealthy"), !update.planned.known("scale_down_first") && replicas < len(list.Prior):
		list.Plan(replicas, memberFields, func(index int) (int, []string) { return index, memberFields })
	default:
		list.Plan(replicas, memberFields, func(index int) (int, []string) { return update.plan.Changes[index].From, update.changedAt(index) })
	}
}
