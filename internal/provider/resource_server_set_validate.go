package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
)

// validateSetServers runs the schema's own validators on each server. It stops after a few errors, since one mistake is often in every row.
func validateSetServers(ctx context.Context, diags *diag.Diagnostics) {
	values, root := setValues(ctx), path.Root("servers")
	if count := values.CountWanted(); count > inventory.MaxSetServers {
		diags.AddAttributeError(root, "Too many servers", fmt.Sprintf("The set has %d servers, and the limit is %d. Split it into several sets.", count, inventory.MaxSetServers))
		return
	}
	server := schema.SingleNestedAttribute{Required: true, Attributes: setServerAttributes()}
	name, typ := schema.StringAttribute{Validators: validName()}, server.GetType()
	report(diags, nil, values.EachWanted(typ.TerraformType(ctx), func(key string, raw tftypes.Value) bool {
		value, err := typ.ValueFromTerraform(ctx, raw)
		if report(diags, nil, err) {
			validateValue(ctx, name, types.StringValue(key), root.AtMapKey(key), diags)
			validateValue(ctx, server, value, root.AtMapKey(key), diags)
		}
		return diags.ErrorsCount() < maxErrors
	}))
}

// validateValue is the framework's validation, without its search from the root of the configuration for each attribute.
func validateValue(ctx context.Context, attribute schema.Attribute, value attr.Value, at path.Path, diags *diag.Diagnostics) {
	if value.IsNull() && attribute.IsRequired() {
		diags.AddAttributeError(at, "Null value", "It is required. Give it a value.")
	}
	if value.IsNull() || value.IsUnknown() {
		return
	}
	switch attribute := attribute.(type) {
	case schema.StringAttribute:
		for _, rule := range attribute.Validators {
			var resp validator.StringResponse
			rule.ValidateString(ctx, validator.StringRequest{Path: at, ConfigValue: value.(types.String)}, &resp)
			diags.Append(resp.Diagnostics...)
		}
	case schema.MapAttribute:
		for _, rule := range attribute.Validators {
			var resp validator.MapResponse
			rule.ValidateMap(ctx, validator.MapRequest{Path: at, ConfigValue: value.(types.Map)}, &resp)
			diags.Append(resp.Diagnostics...)
		}
	case schema.ListNestedAttribute:
		for _, rule := range attribute.Validators {
			var resp validator.ListResponse
			rule.ValidateList(ctx, validator.ListRequest{Path: at, ConfigValue: value.(types.List)}, &resp)
			diags.Append(resp.Diagnostics...)
		}
		for i, element := range value.(types.List).Elements() {
			validateValue(ctx, schema.SingleNestedAttribute{Attributes: attribute.NestedObject.Attributes}, element, at.AtListIndex(i), diags)
		}
	case schema.SingleNestedAttribute:
		for name, field := range value.(types.Object).Attributes() {
			validateValue(ctx, attribute.Attributes[name], field, at.AtName(name), diags)
		}
	}
}
