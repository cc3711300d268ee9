package provider

import (
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

type selectorModel struct {
	MatchLabels  map[string]string `tfsdk:"match_labels"`
	LabelQuery   types.String      `tfsdk:"label_query"`
	MinCPUCores  types.Int64       `tfsdk:"min_cpu_cores"`
	MinMemoryGiB types.Int64       `tfsdk:"min_memory_gib"`
	MinDrives    types.Int64       `tfsdk:"min_drives"`
	MinDriveGiB  types.Int64       `tfsdk:"min_drive_gib"`
	MinGPUs      types.Int64       `tfsdk:"min_gpus"`
	Manufacturer types.String      `tfsdk:"manufacturer"`
	Model        types.String      `tfsdk:"model"`
}

func selectorAttribute(description string) schema.Attribute {
	minimum := func(description string) schema.Attribute {
		return schema.Int64Attribute{MarkdownDescription: description, Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)}}
	}
	words := func(description string) schema.Attribute {
		return schema.StringAttribute{MarkdownDescription: description, Optional: true, Validators: notEmpty()}
	}
	return schema.SingleNestedAttribute{
		MarkdownDescription: description + " A server must meet all the criteria, and does not meet a minimum if its BMC does not report that value. " +
			"By default, every server matches.",
		Optional: true,
		Attributes: attributes{
			"match_labels": schema.MapAttribute{
				MarkdownDescription: "Labels that the server must have, with exactly these values.", Optional: true, ElementType: types.StringType, Validators: validLabels(),
			},
			"label_query": schema.StringAttribute{
				MarkdownDescription: "A label selector in Kubernetes syntax, such as `rack in (r1,r2),!gpu`.",
				Optional:            true,
				Validators: stringValidators("Invalid label query", func(query string) error {
					_, err := scheduler.NewMatcher(store.Selector{LabelQuery: query})
					return err
				}),
			},
			"min_cpu_cores":  minimum("The minimum number of physical CPU cores."),
			"min_memory_gib": minimum("The minimum amount of memory, in GiB."),
			"min_drives":     minimum("The minimum number of drives. If `min_drive_gib` is set, only drives of at least that size are counted."),
			"min_drive_gib":  minimum("The minimum drive size, in GiB. Unless `min_drives` is set, one drive of that size is enough."),
			"min_gpus":       minimum("The minimum number of GPUs."),
			"manufacturer":   words("Whole words that the manufacturer's name must contain, ignoring case. For example, `dell` matches `Dell Inc.`."),
			"model":          words("Whole words that the model name must contain, ignoring case. For example, `R750` matches `PowerEdge R750`, but not `PowerEdge R750xa`."),
		},
	}
}

func (m *selectorModel) selector() store.Selector {
	if m == nil {
		return store.Selector{}
	}
	return store.Selector{
		MatchLabels: m.MatchLabels, LabelQuery: m.LabelQuery.ValueString(),
		MinCPUCores: m.MinCPUCores.ValueInt64(), MinMemoryGiB: m.MinMemoryGiB.ValueInt64(),
		MinDrives: m.MinDrives.ValueInt64(), MinDriveGiB: m.MinDriveGiB.ValueInt64(), MinGPUs: m.MinGPUs.ValueInt64(),
		Manufacturer: m.Manufacturer.ValueString(), Model: m.Model.ValueString(),
	}
}

func selectorOf(s store.Selector) *selectorModel {
	if reflect.ValueOf(s).IsZero() {
		return nil
	}
	return &selectorModel{
		MatchLabels: s.MatchLabels, LabelQuery: optionalString(s.LabelQuery),
		MinCPUCores: optionalNumber(s.MinCPUCores), MinMemoryGiB: optionalNumber(s.MinMemoryGiB),
		MinDrives: optionalNumber(s.MinDrives), MinDriveGiB: optionalNumber(s.MinDriveGiB), MinGPUs: optionalNumber(s.MinGPUs),
		Manufacturer: optionalString(s.Manufacturer), Model: optionalString(s.Model),
	}
}
