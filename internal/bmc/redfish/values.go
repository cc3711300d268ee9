package redfish

import (
	"math"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// maxQuantity is above any real count or size. BMCs write all ones for "unknown".
	maxQuantity = 1 << 53
	// maxCount is above any real number of sockets or cores, and below all ones in 16 bits.
	maxCount = 1<<16 - 2
)

// optionalString returns a text, or nil if it is missing or a placeholder.
func optionalString(resource object, path ...string) *string {
	return nilIfZero(hardware.NewIdentity("", resource.text(path...)).Serial)
}

// quantity returns a count or a size, or zero if the BMC tells none that can be true.
func quantity(resource object, path ...string) float64 {
	if number, _ := resource.number(path...); number > 0 && number < maxQuantity {
		return number
	}
	return 0
}

func countOf(resource object, path ...string) int64 {
	if number := quantity(resource, path...); number <= maxCount {
		return int64(number)
	}
	return 0
}

func roundedQuantity(number float64) *int64 {
	if number >= maxQuantity {
		return nil
	}
	return nilIfZero(int64(math.Round(number)))
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func nilIfEmpty[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return items
}
