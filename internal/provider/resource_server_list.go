package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
)

func (r *serverResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = listSchema("Lists registered servers by name, for `terraform query`.", serverFilterAttributes())
}

func (r *serverResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var filters serverFilterModel
	stream.Results = listing[fleet.Registration, *serverModel]{
		filters: &filters,
		find: func() ([]fleet.Registration, error) {
			return r.fleet.Registrations(ctx, filters.Selector.selector(), fleet.Phase(filters.Phase.ValueString()))
		},
		describe: func(server fleet.Registration) (string, string) {
			return server.Ref.Name, string(fleet.PhaseOf(server.Record))
		},
		newModel: func() *serverModel { return &serverModel{} },
		fill: func(server fleet.Registration, model *serverModel) error {
			model.fromAPI(server)
			model.observedModel, model.HardwareChanged = observedModel{}, types.BoolNull()
			return nil
		},
	}.results(ctx, &r.fleetResource, req)
}
