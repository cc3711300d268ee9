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
		MarkdownDescription: description + " Every part must match, and a minimum never matches what the BMC does not tell. Omitted: any server.",
		Optional:            true,
		Attributes: attributes{
			"match_labels": schema.MapAttribute{
				MarkdownDescription: "Labels that the server must have.", Optional: true, ElementType: types.StringType, Validators: validLabels(),
			},
			"label_query": schema.StringAttribute{
				MarkdownDescription: "A label selector as in Kubernetes, such as `rack in (r1,r2),!gpu`.",
				Optional:            true,
				Validators: stringValidators("Invalid label query", func(query string) error {
					_, err := scheduler.NewMatcher(store.Selector{LabelQuery: query})
					return err
				}),
			},
			"min_cpu_cores":  minimum("The fewest physical cores."),
			"min_memory_gib": minimum("The least memory, in GiB."),
			"min_drives":     minimum("The fewest drives. With `min_drive_gib`, only drives of that size count."),
			"min_drive_gib":  minimum("The least size of a drive, in GiB. Without `min_drives`, one such drive is enough."),
			"min_gpus":       minimum("The fewest GPUs."),
			"manufacturer":   words("Whole words of the manufacturer, in any case: `dell` matches `Dell Inc.`."),
			"model":          words("Whole words of the model, in any case: `R750` matches `PowerEdge R750`, but not `PowerEdge R750xa`."),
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
