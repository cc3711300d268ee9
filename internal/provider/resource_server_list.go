package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
)

func (r *serverResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = listSchema("Lists the registered servers for `terraform query`, sorted by name.", serverFilterAttributes())
}

func (r *serverResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var filters serverFilterModel
	stream.Results = listing[inventory.Registration, *serverModel]{
		filters: &filters,
		find: func() ([]inventory.Registration, error) {
			return r.fleet.Servers(ctx, filters.Selector.selector(), lifecycle.Phase(filters.Phase.ValueString()))
		},
		describe: func(server inventory.Registration) (string, string) {
			return server.Ref.Name, string(lifecycle.PhaseOf(server.Record))
		},
		newModel: func() *serverModel { return &serverModel{} },
		fill: func(server inventory.Registration, model *serverModel) error {
			model.fromAPI(server)
			model.observedModel, model.HardwareChanged = observedModel{}, types.BoolNull()
			return nil
		},
	}.results(ctx, &r.fleetResource, req)
}
