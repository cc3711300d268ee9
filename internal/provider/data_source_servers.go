package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type serversDataSource struct{ fleetDataSource }

type serversModel struct {
	serverFilterModel
	Names   []string            `tfsdk:"names"`
	Servers []listedServerModel `tfsdk:"servers"`
}

// serverFilterModel narrows this data source and the list resource alike.
type serverFilterModel struct {
	Selector *selectorModel `tfsdk:"selector"`
	Phase    types.String   `tfsdk:"phase"`
}

func serverFilterAttributes() attributes {
	return attributes{
		"selector": selectorAttribute("Selects the servers to list."),
		"phase": schema.StringAttribute{
			MarkdownDescription: "Lists only the servers in this phase: `available`, `reserved` or `quarantined`. By default, servers in every phase are listed.",
			Optional:            true,
			Validators:          oneOf(lifecycle.PhaseAvailable, lifecycle.PhaseReserved, lifecycle.PhaseQuarantined),
		},
	}
}

type listedServerModel struct {
	Name     string            `tfsdk:"name"`
	BMC      bmcModel          `tfsdk:"bmc"`
	Host     types.String      `tfsdk:"host"`
	Labels   map[string]string `tfsdk:"labels"`
	Metadata map[string]string `tfsdk:"metadata"`
	Cordoned bool              `tfsdk:"cordoned"`
	Taints   []taintModel      `tfsdk:"taints"`
	Hardware *hardwareModel    `tfsdk:"hardware"`
	Events   []eventModel      `tfsdk:"events"`
	phaseModel
}

type eventModel struct {
	Time      string       `tfsdk:"time"`
	Kind      string       `tfsdk:"kind"`
	Reason    string       `tfsdk:"reason"`
	Claim     types.String `tfsdk:"claim"`
	Workspace string       `tfsdk:"workspace"`
}

func (d *serversDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_servers"
}

func (d *serversDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataSourceSchema("Lists the registered servers, with their hardware and current holders. It reads only the store, and does not contact any BMC.", serverFilterAttributes(), attributes{
		"names": computedStrings("The names of the matching servers, sorted."),
		"servers": computedList("The matching servers, sorted by name.", mergeAttributes(phaseAttributes(), attributes{
			"name": computedString("The server's name."),
			"bmc": schema.SingleNestedAttribute{MarkdownDescription: "The connection settings of the server's BMC.", Computed: true, Attributes: attributes{
				"address":     computedString("The BMC's address."),
				"credentials": computedString("The name of the credential set."),
				"options":     bmcOptionsAttribute(true),
			}},
			"host":     computedString("The host name or IP address of the server's operating system."),
			"labels":   computedMap("The server's labels."),
			"metadata": computedMap("The server's metadata."),
			"cordoned": computedBool("Whether the server is cordoned, so that new claims and pools do not choose it."),
			"taints":   computedList("The server's taints.", attributes{"key": computedString("The taint's key."), "value": computedString("The taint's comment.")}),
			"hardware": hardwareAttribute(),
			"events": computedList("The server's last 20 events, oldest first.", attributes{
				"time": computedString("The time of the event, in RFC 3339 format."),
				"kind": computedString("The type of event: `bound`, `adopted`, `booted`, `boot_failed`, `boot_cancelled`, `firmware_updated`, `firmware_failed`, `wiped`, " +
					"`assumed_wiped`, `released`, `quarantined`, `cleared` or `recovered`."),
				"reason":    computedString("The reason for the event, or its details."),
				"claim":     computedString("The claim or pool that held the server at the time. Null if there was none."),
				"workspace": computedString("The workspace that caused the event."),
			}),
		})),
	})
}

func (d *serversDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model serversModel
	if !d.begin(ctx, req, resp, &model) {
		return
	}
	servers, err := d.fleet.Servers(ctx, model.Selector.selector(), lifecycle.Phase(model.Phase.ValueString()))
	if report(&resp.Diagnostics, nil, err) {
		model.Names = listOf(servers, func(s inventory.Registration) string { return s.Record.Name })
		model.Servers = listOf(servers, listedServerOf)
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}

func listedServerOf(registration inventory.Registration) listedServerModel {
	server, declared := registration.Record, registration.Record.Declared
	return listedServerModel{
		Name: server.Name, Host: optionalString(declared.Host),
		BMC:    bmcModel{Address: text(declared.Address), Credentials: text(declared.Credentials), Options: bmcOptionsOf(declared.Options)},
		Labels: orEmpty(declared.Labels), Metadata: orEmpty(declared.Metadata), Cordoned: declared.Cordoned,
		Taints: append([]taintModel{}, taintsOf(declared.Taints)...), Hardware: hardwareOf(server.Facts.Hardware), phaseModel: phaseOf(server),
		Events: listOf(server.Events, func(e store.Event) eventModel {
			return eventModel{Time: e.Time.Format(time.RFC3339), Kind: e.Kind, Reason: e.Reason, Claim: optionalString(e.Claim), Workspace: e.Workspace}
		}),
	}
}
