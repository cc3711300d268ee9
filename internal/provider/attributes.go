package provider

import (
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// attributes is part of a schema. A resource's attribute types serve data sources as well.
type attributes = map[string]schema.Attribute

func mergeAttributes(parts ...attributes) attributes {
	all := attributes{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Computed: true}
}

func computedBool(description string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: description, Computed: true}
}

func computedNumber(description string) schema.Attribute {
	return schema.Int64Attribute{MarkdownDescription: description, Computed: true}
}

func computedStrings(description string) schema.Attribute {
	return schema.ListAttribute{MarkdownDescription: description, Computed: true, ElementType: types.StringType}
}

func computedMap(description string) schema.Attribute {
	return schema.MapAttribute{MarkdownDescription: description, Computed: true, ElementType: types.StringType}
}

func computedList(description string, of attributes) schema.Attribute {
	return schema.ListNestedAttribute{MarkdownDescription: description, Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: of}}
}

// enumAttribute is one of some values, of which the first is the default.
func enumAttribute[T ~string](description string, values ...T) schema.Attribute {
	return schema.StringAttribute{
		MarkdownDescription: description + " Defaults to `" + string(values[0]) + "`.",
		Optional:            true,
		Computed:            true,
		Default:             stringdefault.StaticString(string(values[0])),
		Validators:          oneOf(values...),
	}
}

func boolAttribute(description string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: description + " Defaults to `false`.", Optional: true, Computed: true, Default: booldefault.StaticBool(false)}
}

func durationAttribute(description string, byDefault, least time.Duration) schema.Attribute {
	fallback := durationOf(byDefault).ValueString()
	return schema.StringAttribute{
		MarkdownDescription: description + " Defaults to `" + fallback + "`.",
		CustomType:          timetypes.GoDurationType{},
		Optional:            true,
		Computed:            true,
		Default:             stringdefault.StaticString(fallback),
		Validators:          durationOfAtLeast(least),
	}
}

func nameAttribute(description string) schema.Attribute {
	return schema.StringAttribute{
		MarkdownDescription: description + " Up to 253 lower-case letters, digits, `-` and `.`, in the form of a DNS name. Changing it replaces the resource.",
		Required:            true,
		Validators:          validName(),
		PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
}

func storeIDAttribute() schema.Attribute {
	return computedString("The ID of the store that holds this resource's record. If the provider is later pointed at a different or empty store, it reports an error.")
}
