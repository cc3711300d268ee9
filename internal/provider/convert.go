package provider

import (
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timetypes/timetypes"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// duration reads a validated duration. Null is zero.
func duration(value timetypes.GoDuration) time.Duration {
	d, _ := value.ValueGoDuration()
	return d
}

var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)

// durationOf spells a duration as people do: 5m, not 5m0s.
func durationOf(d time.Duration) timetypes.GoDuration {
	return timetypes.NewGoDurationValueFromStringMust(zeroUnits.ReplaceAllString(d.String(), "$1"))
}

// optionalNumber is null for 0.
func optionalNumber[T int | int64](number T) types.Int64 {
	if number == 0 {
		return types.Int64Null()
	}
	return types.Int64Value(int64(number))
}

// optionalString is null for "".
func optionalString[T ~string](text T) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(string(text))
}

func text[T ~string](value T) types.String { return types.StringValue(string(value)) }

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// orNil is the reverse of orZero.
func orNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// orEmpty lets users index a computed map without first testing it for null.
func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}

func mapEach[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// listOf is mapEach for a computed list that is empty rather than null.
func listOf[From, To any](items []From, convert func(From) To) []To {
	return append([]To{}, mapEach(items, convert)...)
}
