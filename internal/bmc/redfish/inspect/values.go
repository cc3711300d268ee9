package inspect

import (
	"math"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// maxCount is above any real number of sockets or cores, and below all ones in 16 bits.
const maxCount = 1<<16 - 2

// optionalString returns a text, or nil if it is missing or a placeholder.
func optionalString(doc resource.Object, path ...string) *string {
	return nilIfZero(hardware.NewIdentity("", doc.Text(path...)).Serial)
}

func countOf(doc resource.Object, path ...string) int64 {
	if number := resource.Quantity(doc, path...); number <= maxCount {
		return int64(number)
	}
	return 0
}

func roundedQuantity(number float64) *int64 {
	if number >= resource.MaxQuantity {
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
