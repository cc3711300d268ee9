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

const stateDescription = "Where the server is in its life cycle: `available`, `reserved`, `preparing`, `provisioning`, `provisioned`, `deprovisioning`, `cleaning` or `quarantined`."

func phaseAttributes() attributes {
	return attributes{
		"state":             computedString(stateDescription),
		"phase":             computedString("`available`, `quarantined`, or `reserved` for every other `state`."),
		"claimed_by":        computedString("The name of the claim or pool that holds it, else null."),
		"quarantine_reason": computedString("Why it is quarantined, else null."),
		"needs_wipe":        computedBool("Whether its disks must be wiped before another claim may have it."),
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

func serverSchema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Registers a physical server in the store, so that claims can take it. It reads the hardware and never changes power.",
		Attributes: mergeAttributes(observedAttributes(), phaseAttributes(), attributes{
			"name": nameAttribute("The server's name in the store."),
			"bmc": schema.SingleNestedAttribute{
				MarkdownDescription: "How to reach its BMC. A new address must lead to the same machine.", Required: true, Attributes: bmcFields(true),
			},
			"host": schema.StringAttribute{
				MarkdownDescription: "The host name or IP address where its operating system answers. `ready_check` needs it.", Optional: true, Validators: validHost(),
			},
			"labels": schema.MapAttribute{
				MarkdownDescription: "What selectors match, spelled as in Kubernetes. At most 256.", Optional: true, ElementType: types.StringType, Validators: validLabels(),
			},
			"metadata": schema.MapAttribute{
				MarkdownDescription: "Free text for whoever claims it: gateway, boot MAC, install disk. At most 256 values of 2,048 bytes.",
				Optional:            true, ElementType: types.StringType, Validators: validMetadata(),
			},
			"cordoned": boolAttribute("Keeps new claims away. A holder keeps the server."),
			"taints": schema.ListNestedAttribute{
				MarkdownDescription: "Keeps away new claims that do not list each key in their `tolerations`.",
				Optional:            true,
				Validators:          []validator.List{listvalidator.NoNullValues(), listvalidator.SizeAtMost(maxLabels)},
				NestedObject: schema.NestedAttributeObject{Attributes: attributes{
					"key":   schema.StringAttribute{MarkdownDescription: "What a claim must tolerate.", Required: true, Validators: validLabelKey()},
					"value": schema.StringAttribute{MarkdownDescription: "A note for people.", Optional: true},
				}},
			},
			"revision": schema.StringAttribute{
				MarkdownDescription: "Any text. Change it after a repair: that reads the hardware again, accepts a new identity or certificate, and lifts a quarantine.",
				Optional:            true,
			},
			// It has no default in the schema, which would show as a change in the plans of the first release's users.
			"require_wipe": schema.BoolAttribute{
				MarkdownDescription: "Once a holder has run the server, it needs a full wipe. If it is released without one, it is quarantined. Defaults to false.", Optional: true,
			},
			"maintenance": schema.StringAttribute{
				MarkdownDescription: "Why the server must be left alone. While this is set, no claim takes it, and its power is not repaired nor its system reinstalled. " +
					"It counts as unavailable in a rollout. Releasing it quarantines it, with nothing sent to its BMC.",
				Optional: true, Validators: notEmpty(),
			},
			"timeouts": timeoutsAttribute(ctx),

			"id":       computedString("Unique to this registration."),
			"store_id": storeIDAttribute(),
			"hardware": hardwareAttribute(),
			"hardware_changed": computedBool("Whether the BMC now reports another BIOS version, CPU count or memory total. " +
				"The plan is then an update that reads the hardware again."),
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
