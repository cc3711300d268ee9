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
	resp.Schema = dataSourceSchema("Reads the versions of a server's installed firmware from its BMC.", subjectAttributes(false), attributes{
		"bios_version": computedString("The version of the `bios` component, in the vendor's format. Null if the BMC does not report it."),
		"bmc_version":  computedString("The version of the `bmc` component, in the vendor's format. Null if the BMC does not report it."),
		"components": computedList("The installed firmware components, sorted by `id`.", attributes{
			"id":      computedString("The component's ID, as reported by the BMC. Dell BMCs include the version in the ID, and the provider removes that part."),
			"name":    computedString("The component's name, as reported by the BMC. Several components can have the same name."),
			"version": computedString("The installed version, in the vendor's format."),
			"path":    computedString("The component's Redfish path, which you can use in the `targets` of a firmware update."),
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
