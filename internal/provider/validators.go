package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fieldrules"
)

// noDescription serves validators whose rule is in the attribute's own description.
type noDescription struct{}

func (noDescription) Description(context.Context) string         { return "" }
func (noDescription) MarkdownDescription(context.Context) string { return "" }

// stringCheck never repeats the value itself, which may hold a password.
type stringCheck struct {
	noDescription
	heading string
	check   func(string) error
}

func stringValidators(heading string, check func(string) error) []validator.String {
	return []validator.String{stringCheck{heading: heading, check: check}}
}

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := c.check(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, c.heading, sentence(err.Error()))
	}
}

const invalidCombination = "Invalid attribute combination"

// objectRule checks an object's attributes together. It returns the one at fault and what is wrong, or "".
type objectRule func(objectFields) (attribute, problem string)

func (objectRule) Description(context.Context) string         { return "" }
func (objectRule) MarkdownDescription(context.Context) string { return "" }

func (rule objectRule) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if attribute, problem := rule(req.ConfigValue.Attributes()); problem != "" {
		resp.Diagnostics.AddAttributeError(req.Path.AtName(attribute), invalidCombination, problem)
	}
}

// notNull is for an element. The library's check of the whole collection would hide the errors in the others.
type notNull struct{ noDescription }

func (notNull) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsNull() {
		resp.Diagnostics.AddAttributeError(req.Path, "Null value", "It is null. Give it a value, or leave it out.")
	}
}

// objectFields answers no to every question about a value that is still unknown.
type objectFields map[string]attr.Value

func (f objectFields) given(name string) bool   { return !f[name].IsNull() && !f[name].IsUnknown() }
func (f objectFields) missing(name string) bool { return f[name].IsNull() }
func (f objectFields) isTrue(name string) bool  { return f[name].Equal(types.BoolValue(true)) }
func (f objectFields) is(name, value string) bool {
	return f[name].Equal(types.StringValue(value))
}

func (f objectFields) text(name string) string {
	value, _ := f[name].(types.String)
	return value.ValueString()
}

func oneOf[T ~string](values ...T) []validator.String {
	return []validator.String{stringvalidator.OneOf(mapEach(values, func(v T) string { return string(v) })...)}
}

func notEmpty() []validator.String {
	return []validator.String{stringvalidator.LengthBetween(1, 1024)}
}

// durationOfAtLeast leaves the form to the attribute's type.
func durationOfAtLeast(least time.Duration) []validator.String {
	return stringValidators("Invalid duration", func(text string) error {
		if d, err := time.ParseDuration(text); err == nil && d < least {
			return fmt.Errorf("%q is too short: the minimum is %s", text, least)
		}
		return nil
	})
}

// ruleValidators puts the value before a rule's error.
func ruleValidators(heading string, rule func(string) error) []validator.String {
	return stringValidators(heading, func(value string) error {
		if err := rule(value); err != nil {
			return fmt.Errorf("%q %w", value, err)
		}
		return nil
	})
}

func validName() []validator.String { return ruleValidators("Invalid name", fieldrules.Name) }
func validHost() []validator.String { return ruleValidators("Invalid host", fieldrules.Host) }
func validLabelKey() []validator.String {
	return ruleValidators("Invalid label key", fieldrules.LabelKey)
}

const maxLabels = fieldrules.MaxEntries

func validLabels() []validator.Map {
	values := ruleValidators("Invalid label value", fieldrules.LabelValue)
	return []validator.Map{
		mapvalidator.NoNullValues(), mapvalidator.SizeAtMost(maxLabels),
		mapvalidator.KeysAre(validLabelKey()...), mapvalidator.ValueStringsAre(values...),
	}
}

func validMetadata() []validator.Map {
	return []validator.Map{
		mapvalidator.NoNullValues(), mapvalidator.SizeAtMost(maxLabels),
		mapvalidator.KeysAre(stringvalidator.LengthAtMost(fieldrules.MaxMetadataKeyBytes)),
		mapvalidator.ValueStringsAre(stringvalidator.LengthAtMost(fieldrules.MaxMetadataBytes)),
	}
}

func eachOf(each []validator.String) []validator.List {
	return []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(each...)}
}
