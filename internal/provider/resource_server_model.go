package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type serverModel struct {
	Name        types.String      `tfsdk:"name"`
	BMC         *bmcModel         `tfsdk:"bmc"`
	Host        types.String      `tfsdk:"host"`
	Labels      map[string]string `tfsdk:"labels"`
	Metadata    map[string]string `tfsdk:"metadata"`
	Cordoned    types.Bool        `tfsdk:"cordoned"`
	Taints      []taintModel      `tfsdk:"taints"`
	Revision    types.String      `tfsdk:"revision"`
	RequireWipe types.Bool        `tfsdk:"require_wipe"`
	Maintenance types.String      `tfsdk:"maintenance"`
	Timeouts    timeouts.Value    `tfsdk:"timeouts"`

	ID              types.String   `tfsdk:"id"`
	StoreID         types.String   `tfsdk:"store_id"`
	Hardware        *hardwareModel `tfsdk:"hardware"`
	HardwareChanged types.Bool     `tfsdk:"hardware_changed"`
	observedModel
	phaseModel
}

type taintModel struct {
	Key   types.String `tfsdk:"key"`
	Value types.String `tfsdk:"value"`
}

// phaseModel is where a server is in its life cycle.
type phaseModel struct {
	State            types.String `tfsdk:"state"`
	Phase            types.String `tfsdk:"phase"`
	ClaimedBy        types.String `tfsdk:"claimed_by"`
	QuarantineReason types.String `tfsdk:"quarantine_reason"`
	NeedsWipe        types.Bool   `tfsdk:"needs_wipe"`
}

const stateDescription = "The server's life cycle state: `available`, `reserved`, `preparing`, `provisioning`, `provisioned`, `deprovisioning`, `cleaning` or `quarantined`."

func phaseAttributes() attributes {
	return attributes{
		"state":             computedString(stateDescription),
		"phase":             computedString("A summary of `state`: `available`, `quarantined`, or `reserved` for every other state."),
		"claimed_by":        computedString("The name of the claim or pool that holds the server. Null if the server is not held."),
		"quarantine_reason": computedString("The reason why the server is quarantined. Null if it is not quarantined."),
		"needs_wipe":        computedBool("Whether the server's disks must be wiped before another claim or pool can use it."),
	}
}

func phaseOf(server *store.Server) phaseModel {
	m := phaseModel{State: text(server.State), Phase: text(lifecycle.PhaseOf(server)), NeedsWipe: types.BoolValue(lifecycle.NeedsWipe(server) != "")}
	if server.Binding != nil {
		m.ClaimedBy = text(server.Binding.ClaimName)
	}
	if server.Quarantine != nil {
		m.QuarantineReason = text(server.Quarantine.Reason)
	}
	return m
}

// serverArguments is what users declare of a server, alone or in a set.
func serverArguments() attributes {
	return attributes{
		"bmc": schema.SingleNestedAttribute{
			MarkdownDescription: "Connection settings for the server's BMC. If you change the address, the new one must belong to the same physical machine.", Required: true, Attributes: bmcFields(true),
		},
		"host": schema.StringAttribute{
			MarkdownDescription: "The host name or IP address of the server's operating system (not of its BMC). A claim or pool with a `ready_check` needs it.", Optional: true, Validators: validHost(),
		},
		"labels": schema.MapAttribute{
			MarkdownDescription: "Labels that the `selector` of a claim or pool can match. Keys and values follow the syntax of Kubernetes labels. At most 256.", Optional: true, ElementType: types.StringType, Validators: validLabels(),
		},
		"metadata": schema.MapAttribute{
			MarkdownDescription: "Free-form values that are passed to the claim or pool that holds the server, such as its gateway, boot MAC address or install disk. " +
				"At most 256 entries, with keys of up to 253 bytes and values of up to 2,048 bytes.",
			Optional: true, ElementType: types.StringType, Validators: validMetadata(),
		},
		"cordoned": boolAttribute("Whether to stop new claims and pools from choosing the server. A claim or pool that already holds it keeps it."),
		"taints": schema.ListNestedAttribute{
			MarkdownDescription: "Taints that restrict who can claim the server. A claim or pool can choose it only if its `tolerations` list the key of every taint. " +
				"The current holder is not affected. At most 256.",
			Optional:   true,
			Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.SizeAtMost(maxLabels)},
			NestedObject: schema.NestedAttributeObject{Attributes: attributes{
				"key":   schema.StringAttribute{MarkdownDescription: "The key that a claim or pool must list in `tolerations`. It follows the syntax of a Kubernetes label key.", Required: true, Validators: validLabelKey()},
				"value": schema.StringAttribute{MarkdownDescription: "An optional comment, such as the reason for the taint. It is not used for matching.", Optional: true},
			}},
		},
		"revision": schema.StringAttribute{
			MarkdownDescription: "An arbitrary string to change after you repair the server. " +
				"A new value reads the hardware inventory again, accepts a new serial number, UUID or BMC certificate, and lifts a quarantine. " +
				"It does not reset `needs_wipe`.",
			Optional: true,
		},
		// It has no default in the schema, which would show as a change in the plans of the first release's users.
		"require_wipe": schema.BoolAttribute{
			MarkdownDescription: "Whether the server needs a full disk wipe after a claim or pool has used it. If the server is released without one, it is quarantined. " +
				"Defaults to `false`.", Optional: true,
		},
		"maintenance": schema.StringAttribute{
			MarkdownDescription: "Puts the server in maintenance mode, with this text as the reason. " +
				"No new claim or pool chooses the server, and its current holder does not correct its power state or reinstall it. " +
				"It counts as unavailable during a rollout. If it is released, it is quarantined and no command is sent to its BMC.",
			Optional: true, Validators: notEmpty(),
		},
	}
}

func serverSchema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Registers a physical server in the provider's store, so that claims and pools can use it. " +
			"Registration reads the hardware inventory from the server's BMC, and never changes the server's power state.",
		Attributes: mergeAttributes(serverArguments(), observedAttributes(), phaseAttributes(), attributes{
			"name":     nameAttribute("The name of the server, which must be unique in the store."),
			"timeouts": timeoutsAttribute(ctx),

			"id":       computedString("The unique ID of this registration. It changes if the server is registered again."),
			"store_id": storeIDAttribute(),
			"hardware": hardwareAttribute(),
			"hardware_changed": computedBool("Whether the BMC reports a BIOS version, CPU count or memory size that differs from `hardware`. " +
				"If so, the plan shows an update that reads the hardware inventory again."),
		}),
	}
}

func (m *serverModel) ref(ctx context.Context, private privateState) inventory.ServerRef {
	ref := inventory.ServerRef{StoreID: m.StoreID.ValueString(), Name: m.Name.ValueString(), ID: m.ID.ValueString()}
	getPrivate(ctx, private, store.CheckpointKey, &ref.Checkpoint)
	return ref
}

func (m *serverModel) declared() store.Declared {
	endpoint := m.BMC.endpoint()
	return store.Declared{
		Address: endpoint.Address, Credentials: endpoint.Credentials, Options: endpoint.Options, Host: m.Host.ValueString(), Labels: m.Labels, Metadata: m.Metadata,
		Cordoned: m.Cordoned.ValueBool(), Revision: m.Revision.ValueString(), RequireWipe: m.RequireWipe.ValueBool(), Maintenance: m.Maintenance.ValueString(),
		Taints: mapEach(m.Taints, func(t taintModel) store.Taint {
			return store.Taint{Key: t.Key.ValueString(), Value: t.Value.ValueString()}
		}),
	}
}

func taintsOf(taints []store.Taint) []taintModel {
	return mapEach(taints, func(t store.Taint) taintModel { return taintModel{Key: text(t.Key), Value: optionalString(t.Value)} })
}

// fromAPI puts a registration in the model. A declared value that means the same keeps its spelling, such as {} for null.
func (m *serverModel) fromAPI(r inventory.Registration) {
	ours, stored := m.declared(), r.Record.Declared
	m.Name, m.Cordoned = text(r.Ref.Name), types.BoolValue(stored.Cordoned)
	options := bmcOptionsOf(stored.Options)
	if m.BMC != nil && ours.Options == stored.Options {
		options = m.BMC.Options
	}
	m.BMC = &bmcModel{Address: text(stored.Address), Credentials: text(stored.Credentials), Options: options}
	m.Host, m.Maintenance = optionalString(stored.Host), optionalString(stored.Maintenance)
	if ours.Revision != stored.Revision {
		m.Revision = optionalString(stored.Revision)
	}
	if ours.RequireWipe != stored.RequireWipe {
		m.RequireWipe = types.BoolValue(stored.RequireWipe)
	}
	if !maps.Equal(ours.Labels, stored.Labels) {
		m.Labels = stored.Labels
	}
	if !maps.Equal(ours.Metadata, stored.Metadata) {
		m.Metadata = stored.Metadata
	}
	if !slices.Equal(ours.Taints, stored.Taints) {
		m.Taints = taintsOf(stored.Taints)
	}
	m.ID, m.StoreID = text(r.Ref.ID), text(r.Ref.StoreID)
	m.Hardware, m.HardwareChanged = hardwareOf(r.Record.Facts.Hardware), types.BoolValue(r.HardwareChanged)
	m.observedModel, m.phaseModel = observedOf(r.Observed), phaseOf(r.Record)
}
