package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
)

type firmwareDataSource struct{ fleetDataSource }

type firmwareDataModel struct {
	subjectModel
	BIOSVersion types.String             `tfsdk:"bios_version"`
	BMCVersion  types.String             `tfsdk:"bmc_version"`
	Components  []firmwareComponentModel `tfsdk:"components"`
}

type firmwareComponentModel struct {
	ID      string `tfsdk:"id"`
	Name    string `tfsdk:"name"`
	Version string `tfsdk:"version"`
	Link    string `tfsdk:"path"`
}

func (d *firmwareDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_firmware"
}

func (d *firmwareDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSourceSchema("Reads a machine's firmware inventory live from its BMC.", subjectAttributes(false), attributes{
		"bios_version": computedString("The version of the component `bios`, as the vendor spells it, or null."),
		"bmc_version":  computedString("The version of the component `bmc`, as the vendor spells it, or null."),
		"components": computedList("The installed firmware, sorted by `id`.", attributes{
			"id":      computedString("The BMC's ID for it, without the version that a Dell puts there."),
			"name":    computedString("The BMC's name for it. Several components may share one."),
			"version": computedString("Its version, as the vendor spells it."),
			"path":    computedString("Its Redfish path, for an update's `targets`."),
		}),
	})
}

func (d *firmwareDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model firmwareDataModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	found, err := d.fleet.Firmware(ctx, model.subject())
	if !report(&resp.Diagnostics, nil, err) {
		return
	}
	versionOf := func(component string) types.String {
		if matches, err := firmware.Find(found, component); err == nil {
			return types.StringValue(matches[0].Version)
		}
		return types.StringNull()
	}
	model.BIOSVersion, model.BMCVersion = versionOf(firmware.BIOS), versionOf(firmware.BMC)
	model.Components = mapEach(found.Components, func(c bmc.FirmwareComponent) firmwareComponentModel { return firmwareComponentModel(c) })
	resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
}
