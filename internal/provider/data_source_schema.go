package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource/schema"

func dataSourceSchema(description string, parts ...attributes) schema.Schema {
	s := schema.Schema{MarkdownDescription: description, Attributes: map[string]schema.Attribute{}}
	for name, attribute := range mergeAttributes(parts...) {
		s.Attributes[name] = attribute
	}
	return s
}
