package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
)

type inventoryDataSource struct{ fleetDataSource }

type inventoryModel struct {
	subjectModel
	Hardware *hardwareModel `tfsdk:"hardware"`
}

func (d *inventoryDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_inventory"
}

func (d *inventoryDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSourceSchema("Reads a machine's hardware live from its BMC.", subjectAttributes(false), attributes{"hardware": hardwareAttribute()})
}

func (d *inventoryDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model inventoryModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	hw, err := d.fleet.Inventory(ctx, model.subject())
	if report(&resp.Diagnostics, nil, err) {
		model.Hardware = hardwareOf(hw)
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}
