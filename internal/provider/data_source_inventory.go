package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
)

type inventoryDataSource struct{ fleetDataSource }

type inventoryModel struct {
	subjectModel
	Hardware *hardwareModel `tfsdk:"hardware"`
	NICs     []nicModel     `tfsdk:"nics"`
}

type nicModel struct {
	MAC       string `tfsdk:"mac"`
	LinkUp    *bool  `tfsdk:"link_up"`
	SpeedMbps *int64 `tfsdk:"speed_mbps"`
}

func (d *inventoryDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_inventory"
}

func (d *inventoryDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSourceSchema("Reads a server's current hardware inventory and network link status from its BMC.", subjectAttributes(false), attributes{
		"hardware": hardwareAttribute(),
		"nics": computedList("The link status of each network interface, in the same order as `hardware.macs`. "+
			"A value is null if the BMC does not report it or the request for it fails.", attributes{
			"mac":        computedString("The interface's MAC address."),
			"link_up":    computedBool("Whether the link is up. Many BMCs report this only while the server is powered on."),
			"speed_mbps": computedNumber("The link speed in Mbit/s. Null while the link is down."),
		}),
	})
}

func (d *inventoryDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model inventoryModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	hw, links, err := d.fleet.Inventory(ctx, model.subject())
	if report(&resp.Diagnostics, nil, err) {
		model.Hardware = hardwareOf(hw)
		model.NICs = mapEach(hw.MACs, func(mac string) nicModel {
			return nicModel{MAC: mac, LinkUp: links[mac].Up, SpeedMbps: links[mac].SpeedMbps}
		})
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}
