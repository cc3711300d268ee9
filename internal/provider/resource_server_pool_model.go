package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxReplicas keeps a pool's record, which names every member, inside what every store takes.
const maxReplicas = 4000

type serverPoolModel struct {
	baseClaimModel
	Replicas         types.Int64          `tfsdk:"replicas"`
	Spread           *spreadModel         `tfsdk:"spread"`
	MaxUnavailable   types.Int64          `tfsdk:"max_unavailable"`
	ReplaceUnhealthy types.Bool           `tfsdk:"replace_unhealthy"`
	Exclude          []string             `tfsdk:"exclude"`
	PowerOnInterval  timetypes.GoDuration `tfsdk:"power_on_interval"`
	MinReadyReplicas *int                 `tfsdk:"min_ready_replicas"`
	Rollout          *rolloutModel        `tfsdk:"rollout"`
	ScaleDownFirst   []string             `tfsdk:"scale_down_first"`

	// Members is always null here: they travel in a protocol.Members.
	Members         []memberModel `tfsdk:"members"`
	ReadyReplicas   types.Int64   `tfsdk:"ready_replicas"`
	UpdatedReplicas types.Int64   `tfsdk:"updated_replicas"`
}

type rolloutModel struct {
	Partition types.Int64 `tfsdk:"partition"`
}

type spreadModel struct {
	Label       types.String `tfsdk:"label"`
	MaxPerValue types.Int64  `tfsdk:"max_per_value"`
}

func poolSchema(ctx context.Context) schema.Schema {
	positive := []validator.Int64{int64validator.Between(1, maxReplicas)}
	count := []validator.Int64{int64validator.Between(0, maxReplicas)}
	serverNames := append(eachOf(validName()), listvalidator.SizeAtMost(maxReplicas))
	return schema.Schema{
		MarkdownDescription: "Reserves a group of registered servers, called members, and provisions them in parallel. A pool gets all the servers that it needs or none of them. " +
			"It can spread its members across racks, and reinstall them with a rolling update.",
		Attributes: mergeAttributes(baseClaimAttributes(ctx), attributes{
			"replicas": schema.Int64Attribute{
				MarkdownDescription: "The number of servers, from 0 to 4,000. No server is changed until all of them are reserved. " +
					"Lowering it releases the members in `scale_down_first`, and then those with the highest indexes.",
				Required: true, Validators: count,
			},
			"spread": schema.SingleNestedAttribute{
				MarkdownDescription: "Spreads new members across the values of a label, such as racks, as evenly as the available servers allow. Existing members are never moved.",
				Optional:            true,
				Attributes: attributes{
					"label": schema.StringAttribute{
						MarkdownDescription: "The key of the label to spread across, such as `rack`. Servers without this label are not chosen.", Required: true, Validators: validLabelKey(),
					},
					"max_per_value": schema.Int64Attribute{MarkdownDescription: "The maximum number of members that can have the same value of the label. " +
						"By default, there is no limit.", Optional: true, Validators: positive},
				},
			},
			"max_unavailable": schema.Int64Attribute{
				MarkdownDescription: "The maximum number of members that can be down at the same time during a rollout or replacement, from 1 to 4,000. Defaults to `1`.",
				Optional:            true, Computed: true, Default: int64default.StaticInt64(1), Validators: positive,
			},
			"replace_unhealthy": boolAttribute("Whether to replace members whose BMC reports critical health. " +
				"The new server is brought up first, and the old one is then quarantined. " +
				"A member is not replaced just because its BMC is unreachable, and none is replaced if more than half of the members are critical."),
			"exclude": schema.ListAttribute{
				MarkdownDescription: "The names of servers that the pool must not use. If you list a current member, another server replaces it at the same index.",
				Optional:            true, ElementType: types.StringType, Validators: serverNames,
			},
			"min_ready_replicas": schema.Int64Attribute{
				MarkdownDescription: "The number of members that must be ready for the apply to succeed. " +
					"If some servers fail to come up but this many are ready, the apply succeeds with a warning. The others stay in the pool with `ready = false`. " +
					"Defaults to all members.",
				Optional: true, Validators: count,
			},
			"rollout": schema.SingleNestedAttribute{
				MarkdownDescription: "Limits a rollout to some of the members, for example to try a new revision on a canary.",
				Optional:            true,
				Attributes: attributes{
					"partition": schema.Int64Attribute{
						MarkdownDescription: "Only members with this index or a higher one get a new revision, firmware or BIOS settings, as in a Kubernetes StatefulSet. " +
							"Indexes start at 0. Lower the value to continue the rollout.", Required: true, Validators: count,
					},
				},
			},
			"scale_down_first": schema.ListAttribute{
				MarkdownDescription: "The names of the members to release first when `replicas` is lowered, in order. " +
					"The members with the highest indexes take over the freed indexes, without being restarted or reinstalled.",
				Optional: true, ElementType: types.StringType, Validators: serverNames,
			},
			"power_on_interval": durationAttribute("The delay between powering on one server and the next, to limit the inrush current in a rack.", 0, 0),

			"members": computedList("The servers in the pool. The length of the list is known at plan time. "+
				"Each member keeps its index, unless `scale_down_first` moves it.", memberAttributes()),
			"ready_replicas":   computedNumber("The number of members that were `ready` at the last refresh. Lost members are not counted."),
			"updated_replicas": computedNumber("The number of members that have the configured `boot.revision` or `install.revision`."),
		}),
	}
}

func (m *serverPoolModel) isPool() bool { return true }

func (m *serverPoolModel) settings() store.Settings {
	s := m.sharedSettings()
	s.Replicas, s.MaxUnavailable = int(m.Replicas.ValueInt64()), int(m.MaxUnavailable.ValueInt64())
	s.ReplaceUnhealthy, s.Exclude, s.PowerOnInterval = m.ReplaceUnhealthy.ValueBool(), m.Exclude, duration(m.PowerOnInterval)
	s.MinReadyReplicas, s.Partition, s.ScaleDownFirst = m.MinReadyReplicas, m.Rollout.partition(), m.ScaleDownFirst
	if m.Spread != nil {
		s.Spread = &store.Spread{Label: m.Spread.Label.ValueString(), MaxPerValue: int(m.Spread.MaxPerValue.ValueInt64())}
	}
	return s
}

func (m *serverPoolModel) fromSettings(s store.Settings) {
	m.fromSharedSettings(s)
	m.Replicas, m.MaxUnavailable = types.Int64Value(int64(s.Replicas)), types.Int64Value(int64(s.MaxUnavailable))
	m.ReplaceUnhealthy, m.Exclude, m.PowerOnInterval = types.BoolValue(s.ReplaceUnhealthy), s.Exclude, durationOf(s.PowerOnInterval)
	m.Spread, m.MinReadyReplicas, m.ScaleDownFirst = nil, s.MinReadyReplicas, s.ScaleDownFirst
	if m.Rollout.partition() != s.Partition {
		m.Rollout = &rolloutModel{Partition: types.Int64Value(int64(s.Partition))}
	}
	if s.Spread != nil {
		m.Spread = &spreadModel{Label: text(s.Spread.Label), MaxPerValue: optionalNumber(s.Spread.MaxPerValue)}
	}
}

func (m *rolloutModel) partition() int {
	if m == nil {
		return 0
	}
	return int(m.Partition.ValueInt64())
}

func (m *serverPoolModel) configured(object) {}

func (m *serverPoolModel) status(ctx context.Context) plan.ClaimStatus {
	return m.statusWith(m.settings(), protocol.MembersFrom[memberModel](ctx).Prior)
}

func (m *serverPoolModel) fromAPI(ctx context.Context, h plan.ClaimStatus) {
	m.fromSharedStatus(h)
	list, members := protocol.MembersFrom[memberModel](ctx), make([]memberModel, len(h.Members))
	copy(members, list.Prior)
	for i, member := range h.Members {
		members[i] = memberOf(member, members[i])
	}
	list.Set(members)
	m.ReadyReplicas, m.UpdatedReplicas = types.Int64Value(int64(h.ReadyReplicas())), types.Int64Value(int64(h.UpdatedReplicas()))
}
