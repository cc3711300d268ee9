package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios"
)

type biosDataSource struct{ fleetDataSource }

type biosDataModel struct {
	subjectModel
	Attributes     map[string]string `tfsdk:"attributes"`
	Pending        map[string]string `tfsdk:"pending"`
	SecureBoot     *bool             `tfsdk:"secure_boot"`
	SecureBootMode types.String      `tfsdk:"secure_boot_mode"`
}

func (d *biosDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_bios"
}

func (d *biosDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	values := func(description string) schema.Attribute {
		return schema.MapAttribute{MarkdownDescription: description, ElementType: types.StringType, Computed: true}
	}
	resp.Schema = dataSourceSchema("Reads a server's current BIOS settings and secure boot state from its BMC.", subjectAttributes(false), attributes{
		"attributes":  values("The current BIOS settings, keyed by the vendor's attribute names. Numbers and booleans are converted to strings. Secrets are omitted."),
		"pending":     values("The changes that will take effect at the next boot, in the same format as `attributes`."),
		"secure_boot": computedBool("Whether secure boot was active during the most recent boot. Null if the BMC does not report it."),
		"secure_boot_mode": computedString("The secure boot mode, such as `UserMode`. In `SetupMode` and `AuditMode`, secure boot is not enforced. " +
			"Null if the BMC does not report it."),
	})
}

func (d *biosDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model biosDataModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	found, err := d.fleet.BIOS(ctx, model.subject())
	if !report(&resp.Diagnostics, nil, err) {
		return
	}
	model.Attributes, model.Pending = bios.Public(found.Current), bios.Public(found.Pending)
	if state := found.SecureBoot; state != nil {
		model.SecureBoot, model.SecureBootMode = state.Active, optionalString(state.Mode)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
}
