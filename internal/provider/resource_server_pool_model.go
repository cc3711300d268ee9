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
		MarkdownDescription: "Claims a number of servers at once, all or nothing, spreads them over racks, and rolls a new image through them.",
		Attributes: mergeAttributes(baseClaimAttributes(ctx), attributes{
			"replicas": schema.Int64Attribute{
				MarkdownDescription: "How many servers, from 0 to 4,000. No BMC is written to until the whole set is bound. Scaling down releases those in `scale_down_first`, and then the highest indexes.",
				Required:            true, Validators: count,
			},
			"spread": schema.SingleNestedAttribute{
				MarkdownDescription: "Shares new members out over a label's values, as evenly as the free servers allow. It never moves a member.",
				Optional:            true,
				Attributes: attributes{
					"label": schema.StringAttribute{
						MarkdownDescription: "The label, such as `rack`. A server without it is not taken.", Required: true, Validators: validLabelKey(),
					},
					"max_per_value": schema.Int64Attribute{MarkdownDescription: "The most members with one value.", Optional: true, Validators: positive},
				},
			},
			"max_unavailable": schema.Int64Attribute{
				MarkdownDescription: "How many members a rollout or replacement may have down at once. Defaults to 1.",
				Optional:            true, Computed: true, Default: int64default.StaticInt64(1), Validators: positive,
			},
			"replace_unhealthy": boolAttribute("Swaps members whose BMC reports critical health: the new one is brought up before the old is quarantined. " +
				"Never for a BMC that is only unreachable, nor when over half are critical."),
			"exclude": schema.ListAttribute{
				MarkdownDescription: "The names of servers that it must not hold. A member named here is swapped at its index.",
				Optional:            true, ElementType: types.StringType, Validators: serverNames,
			},
			"min_ready_replicas": schema.Int64Attribute{
				MarkdownDescription: "An apply in which servers fail to come up still succeeds, with a warning, if this many members are ready. " +
					"The others stay held, with `ready = false`. Defaults to all.",
				Optional: true, Validators: count,
			},
			"rollout": schema.SingleNestedAttribute{
				MarkdownDescription: "Limits which members get a new revision.",
				Optional:            true,
				Attributes: attributes{
					"partition": schema.Int64Attribute{
						MarkdownDescription: "Only members from this index up are reinstalled, as in a StatefulSet. Lower it to go on.", Required: true, Validators: count,
					},
				},
			},
			"scale_down_first": schema.ListAttribute{
				MarkdownDescription: "The names of the members to release first when `replicas` goes down, in order. The highest members move into their indexes, and are not touched.",
				Optional:            true, ElementType: types.StringType, Validators: serverNames,
			},
			"power_on_interval": durationAttribute("A pause between power-ons, for racks that cannot take the inrush.", 0, 0),

			"members":          computedList("The servers. Its length is known at plan time, and a member keeps its index, unless `scale_down_first` moves it.", memberAttributes()),
			"ready_replicas":   computedNumber("How many members the store gives to this pool and were `ready` at the last refresh."),
			"updated_replicas": computedNumber("How many members have the configured `boot.revision` or `install.revision`."),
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
