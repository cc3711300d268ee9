package provider

import (
	"context"
	"fmt"
	"iter"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

func listSchema(description string, filters attributes) schema.Schema {
	s := schema.Schema{
		MarkdownDescription: description + " It reads only the store, and does not contact any BMC.",
		Attributes:          map[string]schema.Attribute{},
	}
	for name, attribute := range filters {
		s.Attributes[name] = attribute
	}
	return s
}

// listing is how one type of resource is listed.
type listing[Record, Model any] struct {
	// filters is the model of the list block's config, which is read before find is called.
	filters any
	find    func() ([]Record, error)
	// describe returns a record's name, and a few words to show beside it.
	describe func(Record) (name, remark string)
	// fill writes a record into a model that starts with every attribute null.
	fill     func(Record, Model) error
	newModel func() Model
}

func (l listing[Record, Model]) results(ctx context.Context, r *fleetResource, req list.ListRequest) iter.Seq[list.ListResult] {
	var diags diag.Diagnostics
	if r.fleet == nil {
		diags.AddError(unknownConfiguration, "Nothing can be listed until the provider's configuration is known. In the provider block, "+
			"use only values that are known during a query, such as variables.")
		return list.ListResultsStreamDiagnostics(diags)
	}
	req.Config.Raw = openObject(req.Config.Raw).value()
	if diags = req.Config.Get(ctx, l.filters); diags.HasError() {
		return list.ListResultsStreamDiagnostics(diags)
	}
	found, err := l.find()
	if !report(&diags, nil, err) {
		return list.ListResultsStreamDiagnostics(diags)
	}
	return func(push func(list.ListResult) bool) {
		for i, record := range found {
			result, last := l.result(ctx, req, record), int64(i+1) == req.Limit
			// The warning goes with the last result, since Terraform reads no further.
			if last && i+1 < len(found) {
				result.Diagnostics.AddWarning("The list is truncated", fmt.Sprintf("Only the first %d of %d are listed. Raise the list block's `limit` for the rest.", i+1, len(found)))
			}
			if !push(result) || last {
				return
			}
		}
	}
}

func (l listing[Record, Model]) result(ctx context.Context, req list.ListRequest, record Record) list.ListResult {
	result := req.NewListResult(ctx)
	name, remark := l.describe(record)
	result.DisplayName = name + " (" + remark + ")"
	result.Diagnostics.Append(result.Identity.SetAttribute(ctx, path.Root("name"), name)...)
	if req.IncludeResource {
		model := l.newModel()
		result.Resource.Raw = openObject(result.Resource.Raw).value()
		if result.Diagnostics.Append(result.Resource.Get(ctx, model)...); report(&result.Diagnostics, nil, l.fill(record, model)) {
			result.Diagnostics.Append(result.Resource.Set(ctx, model)...)
		}
	}
	return result
}
