// Package provider implements the Terraform provider: its resources, data sources, actions, list resources and functions.
//
// The package only translates. It defines the schemas, validates the configuration, converts between Terraform's values and
// the fleet's types, and turns the fleet's errors and warnings into diagnostics. The decisions about what happens to a
// server are made in package fleet, which baremetalctl uses too.
//
// Files named resource_*, data_source_*, action_* and function_* hold those objects. A group of attributes that several of
// them share, such as boot or selector, has its schema and model in a file of its own.
package provider

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// Provider is the baremetal provider.
type Provider struct {
	version string

	mu     sync.Mutex
	fleets []*fleet.Fleet
}

// New returns a provider that is not yet configured.
func New(version string) *Provider { return &Provider{version: version} }

// Close closes the stores that were opened.
func (p *Provider) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.fleets {
		_ = f.Close() // every write was durable when it returned
	}
	p.fleets = nil
}

type providerModel struct {
	Store           types.String                `tfsdk:"store"`
	Credentials     map[string]credentialsModel `tfsdk:"credentials"`
	Kubeconfig      types.String                `tfsdk:"kubeconfig"`
	RequestTimeout  timetypes.GoDuration        `tfsdk:"request_timeout"`
	MaxParallelBMCs types.Int64                 `tfsdk:"max_parallel_bmcs"`
	Workspace       types.String                `tfsdk:"workspace"`
	FileServer      *fileServerModel            `tfsdk:"file_server"`
	AgentImage      types.String                `tfsdk:"agent_image"`
	AgentTimeout    timetypes.GoDuration        `tfsdk:"agent_timeout"`
}

// Metadata implements provider.Provider.
func (p *Provider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "baremetal", p.version
}

// Schema implements provider.Provider.
func (p *Provider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Manages physical servers through their baseboard management controllers (BMCs). " +
			"Use it to register servers, claim them by label and hardware, install an operating system, control their power, and wipe their disks.",
		Attributes: map[string]schema.Attribute{
			"store": schema.StringAttribute{
				MarkdownDescription: "The URL of the store, which is the database that records the registered servers and who holds them: `sqlite:fleet.db`, " +
					"`sqlite:///abs/fleet.db`, `postgres://USER@HOST/DATABASE` or `kubernetes://NAMESPACE`. " +
					"Defaults to the `BAREMETAL_STORE` environment variable, or else to the SQLite file `baremetal.db` in the working directory.",
				Optional:   true,
				Sensitive:  true,
				Validators: stringValidators("Invalid store", storeurl.Check),
			},
			"credentials": credentialsAttribute(),
			"file_server": fileServerAttribute(),
			"agent_image": schema.StringAttribute{
				MarkdownDescription: "The path of the ISO of the provider's agent, which `make agent-image` builds. " +
					"Required for `install`, and for wiping a server whose BMC cannot erase its drives. Defaults to the `BAREMETAL_AGENT_IMAGE` environment variable.",
				Optional: true, Validators: notEmpty(),
			},
			"agent_timeout": schema.StringAttribute{
				MarkdownDescription: "How long to wait for the agent to make contact, both after the server is powered on and between its progress reports. " +
					"When this time runs out, the server is powered off and the install or wipe fails. Defaults to `15m`.",
				CustomType: timetypes.GoDurationType{}, Optional: true, Validators: durationOfAtLeast(time.Millisecond),
			},
			"kubeconfig": schema.StringAttribute{
				MarkdownDescription: "The path of the kubeconfig file, for a Kubernetes store. " +
					"Defaults to the `KUBECONFIG` environment variable, then `~/.kube/config`, and then the service account of the pod that Terraform runs in.",
				Optional: true,
			},
			"request_timeout": schema.StringAttribute{
				MarkdownDescription: "The time limit for one request to a BMC, including retries. Defaults to `30s`.",
				CustomType:          timetypes.GoDurationType{},
				Optional:            true,
				Validators:          durationOfAtLeast(time.Millisecond),
			},
			"max_parallel_bmcs": schema.Int64Attribute{
				MarkdownDescription: "The maximum number of concurrent requests across all BMCs, from 1 to 65,536. " +
					"Time spent waiting for a power change does not count against it. Defaults to `1024`.",
				Optional:   true,
				Validators: []validator.Int64{int64validator.Between(1, 65536)},
			},
			"workspace": schema.StringAttribute{
				MarkdownDescription: "The name that identifies this Terraform workspace in the store's claims and events. " +
					"Defaults to the `TFC_WORKSPACE_SLUG` environment variable, or else to the host name and working directory.",
				Optional: true,
			},
		},
	}
}

// Configure implements provider.Provider. It opens nothing: Terraform starts a provider several times a command.
func (p *Provider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		// With no fleet, resources plan from prior state alone. Nothing falls back to a default store.
		return
	}
	var model providerModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &model)...); resp.Diagnostics.HasError() {
		return
	}
	f := wiring.NewFleet(wiring.Config{
		Store:          model.Store.ValueString(),
		Kubeconfig:     model.Kubeconfig.ValueString(),
		Credentials:    credentialSets(model.Credentials, &resp.Diagnostics),
		RequestTimeout: duration(model.RequestTimeout),
		MaxParallel:    int(model.MaxParallelBMCs.ValueInt64()),
		Workspace:      model.Workspace.ValueString(),
		FileServer:     model.FileServer.config(),
		AgentImage:     model.AgentImage.ValueString(),
		AgentTimeout:   duration(model.AgentTimeout),
		Log:            func(ctx context.Context, message string) { tflog.Info(ctx, message) },
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fleets = append(p.fleets, f)
	resp.ListResourceData = f
	resp.ResourceData, resp.DataSourceData = f, f
	resp.ActionData = f
}

// Resources implements provider.Provider.
func (p *Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &serverResource{} },
		func() resource.Resource { return &serverSetResource{} },
		newServerClaimResource,
		newServerPoolResource,
		func() resource.Resource { return &powerStateResource{} },
	}
}

// ListResources implements provider.ProviderWithListResources.
func (p *Provider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		func() list.ListResource { return &serverResource{} },
		func() list.ListResource { return newServerClaimResource().(*serverClaimResource) },
		func() list.ListResource { return newServerPoolResource().(*serverPoolResource) },
	}
}

// DataSources implements provider.Provider.
func (p *Provider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &inventoryDataSource{} },
		func() datasource.DataSource { return &healthDataSource{} },
		func() datasource.DataSource { return &biosDataSource{} },
		func() datasource.DataSource { return &firmwareDataSource{} },
		func() datasource.DataSource { return &serversDataSource{} },
	}
}

// Actions implements provider.ProviderWithActions.
func (p *Provider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{
		func() action.Action { return &powerCycleAction{} },
		func() action.Action { return &identifyAction{} },
		func() action.Action { return &wipeAction{} },
	}
}

// Functions implements provider.ProviderWithFunctions.
func (p *Provider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		func() function.Function { return csvFunction{} },
		func() function.Function { return skewFunction{} },
	}
}

// Server returns the provider as Terraform talks to it.
func (p *Provider) Server() tfprotov6.ProviderServer {
	return protocol.NewServer[memberModel, setServerModel](p)
}
