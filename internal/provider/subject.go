package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
)

type bmcModel struct {
	Address     types.String     `tfsdk:"address"`
	Credentials types.String     `tfsdk:"credentials"`
	Options     *bmcOptionsModel `tfsdk:"options"`
}

// The descriptions of what bmcModel and subjectModel hold, for the schemas of every kind.
const (
	addressDescription = "The BMC's address. For Redfish, use `redfish://host[:port]`, `https://host`, a bare host, or `redfish+http://host` without TLS. " +
		"If the BMC manages several systems, append the system's path, `/redfish/v1/Systems/ID`. For IPMI, use `ipmi://host[:port]`. " +
		"For Intel AMT, use `amt+https://host` or `amt://host`. For a webhook, use `rpc://host[/path]/MACHINE` or `rpc+http://…`."
	loginSetDescription  = "The name of the entry in the provider's `credentials` to log in with. Defaults to `default`."
	subjectDescription   = "The name of a registered server. Exactly one of `server_name` and `bmc` is required."
	directBMCDescription = "Connection settings for contacting a BMC directly, without using the store. Exactly one of `server_name` and `bmc` is required."
)

func checkAddress(address string) error {
	_, err := bmc.ParseAddress(address)
	return err
}

// bmcFields has defaults only inResource: nothing else has a plan to put them in.
func bmcFields(inResource bool) attributes {
	credentials := schema.StringAttribute{MarkdownDescription: loginSetDescription, Optional: true, Validators: notEmpty()}
	if inResource {
		credentials.Computed, credentials.Default = true, stringdefault.StaticString(fleet.DefaultCredentials)
	}
	return attributes{
		"address":     schema.StringAttribute{MarkdownDescription: addressDescription, Required: true, Validators: stringValidators("Invalid BMC address", checkAddress)},
		"credentials": credentials,
		"options":     bmcOptionsAttribute(false),
	}
}

func (m *bmcModel) endpoint() fleet.Endpoint {
	if m == nil {
		return fleet.Endpoint{}
	}
	return fleet.Endpoint{Address: m.Address.ValueString(), Credentials: cmp.Or(m.Credentials.ValueString(), fleet.DefaultCredentials), Options: m.Options.options()}
}

// subjectModel names a machine in one of two ways.
type subjectModel struct {
	ServerName types.String `tfsdk:"server_name"`
	BMC        *bmcModel    `tfsdk:"bmc"`
}

func subjectAttributes(inResource bool) attributes {
	return attributes{
		"server_name": schema.StringAttribute{
			MarkdownDescription: subjectDescription,
			Optional:            true,
			Validators:          append(validName(), oneSubject{}),
		},
		"bmc": schema.SingleNestedAttribute{MarkdownDescription: directBMCDescription, Optional: true, Attributes: bmcFields(inResource)},
	}
}

// oneSubject is the library's ExactlyOneOf, whose message leaves out the attribute that it is set on.
type oneSubject struct{ noDescription }

func (oneSubject) ValidateString(ctx context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	var direct types.Object
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("bmc"), &direct)...)
	if !req.ConfigValue.IsUnknown() && !direct.IsUnknown() && req.ConfigValue.IsNull() == direct.IsNull() {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid attribute combination",
			"Set either `server_name` or `bmc`, but not both. `server_name` names a registered server, and `bmc` connects to a BMC without using the store.")
	}
}

func (m subjectModel) subject() power.Subject {
	return power.Subject{ServerName: m.ServerName.ValueString(), BMC: m.BMC.endpoint()}
}
