package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// object is a Terraform object opened for editing. Models hold known values only; what is unknown is handled here.
type object struct {
	typ    tftypes.Object
	fields map[string]tftypes.Value
}

// openObject gives a null or unknown object null fields.
func openObject(value tftypes.Value) object {
	o := object{typ: value.Type().(tftypes.Object), fields: map[string]tftypes.Value{}}
	if value.IsKnown() && !value.IsNull() {
		o.fields = entries(value)
		return o
	}
	for name, typ := range o.typ.AttributeTypes {
		o.fields[name] = tftypes.NewValue(typ, nil)
	}
	return o
}

// entries copies what a map or object holds. One that is unknown holds nothing.
func entries(value tftypes.Value) (all map[string]tftypes.Value) {
	_ = value.As(&all) // callers pass no other type
	return maps.Clone(all)
}

func (o object) value() tftypes.Value { return tftypes.NewValue(o.typ, o.fields) }

// setUnknown plans the fields as unknown.
func (o object) setUnknown(names ...string) {
	for _, name := range names {
		o.fields[name] = tftypes.NewValue(o.typ.AttributeTypes[name], tftypes.UnknownValue)
	}
}

// keep plans the fields as they are in prior.
func (o object) keep(prior object, names ...string) {
	for _, name := range names {
		o.fields[name] = prior.fields[name]
	}
}

func (o object) known(names ...string) bool {
	for _, name := range names {
		if field, has := o.fields[name]; has && !field.IsFullyKnown() {
			return false
		}
	}
	return true
}

// has reports whether a field is known not to be null.
func (o object) has(name string) bool { return o.fields[name].IsKnown() && o.mayHave(name) }

// mayHave reports whether any of the fields is set, or is not known yet.
func (o object) mayHave(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		field, exists := o.fields[name]
		return exists && !field.IsNull()
	})
}

// text returns a string field, or "" if it is null or unknown.
func (o object) text(name string) (text string) {
	_ = o.fields[name].As(&text)
	return text
}

func (o object) same(other object, name string) bool { return o.fields[name].Equal(other.fields[name]) }

// fillUnknown replaces what is unknown in value by what prior has in its place.
func fillUnknown(value, prior tftypes.Value) tftypes.Value {
	if value.IsFullyKnown() {
		return value
	}
	if !value.IsKnown() || !value.Type().Is(tftypes.Object{}) {
		return prior
	}
	o, earlier := openObject(value), openObject(prior)
	for name, field := range o.fields {
		o.fields[name] = fillUnknown(field, earlier.fields[name])
	}
	return o.value()
}

// fillFromResult returns planned with its unknowns taken from result: an apply must return every known planned value unchanged.
func fillFromResult(planned, result tftypes.Value) tftypes.Value {
	switch {
	case planned.IsFullyKnown():
		return planned
	case !planned.IsKnown():
		return result
	}
	filled, found := entries(planned), entries(result)
	for name, value := range filled {
		filled[name] = fillFromResult(value, found[name])
	}
	return tftypes.NewValue(planned.Type(), filled)
}

// readPlan reads a plan into a model, with prior values, or else nulls, for what is unknown.
func readPlan(ctx context.Context, plan tfsdk.Plan, prior tftypes.Value, model any, diags *diag.Diagnostics) bool {
	plan.Raw = fillUnknown(plan.Raw, prior)
	diags.Append(plan.Get(ctx, model)...)
	return !diags.HasError()
}

func readState(ctx context.Context, state tfsdk.State, model any, diags *diag.Diagnostics) bool {
	diags.Append(state.Get(ctx, model)...)
	return !diags.HasError()
}

// saveApplied writes a model as the outcome of a plan.
func saveApplied(ctx context.Context, plan tfsdk.Plan, model any, state *tfsdk.State, diags *diag.Diagnostics) {
	if diags.Append(state.Set(ctx, model)...); !diags.HasError() {
		state.Raw = fillFromResult(plan.Raw, state.Raw)
	}
}
