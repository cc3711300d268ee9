package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
)

type poolResource struct{ holdingResource }

func newPoolResource() resource.Resource {
	return &poolResource{holdingResource{newModel: func() holdingView { return &poolModel{} }}}
}

var _ resource.ResourceWithModifyPlan = (*poolResource)(nil)

func (r *poolResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = poolType
}

func (r *poolResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = poolSchema(ctx)
}

// planMembers leaves known all that will not change, so that what is built on the other members shows no diff.
func (m *poolModel) planMembers(ctx context.Context, update plannedUpdate) {
	update.planned.forget("ready_replicas")
	list, replicas := membersOf(ctx), int(m.Replicas.ValueInt64())
	switch {
	case !update.planned.known("replicas"):
		list.reply = wireUnknown
	case !update.planned.known("exclude", "replace_unhealthy"):
		list.plan(replicas, func(int) []string { return memberFields })
	default:
		list.plan(replicas, update.changedAt)
	}
}
