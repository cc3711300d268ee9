package redfish

import (
	"context"
	"slices"
	"strings"
)

// inspector reads the parts of one system.
type inspector struct{ *walker }

func newInspector(r reader, system object) *inspector { return &inspector{newWalker(r, system)} }

// parallel runs independent branches of a reading and stops at the first failure.
func parallel(ctx context.Context, branches ...func(context.Context) error) error {
	_, err := parallelMap(ctx, branches, func(ctx context.Context, branch func(context.Context) error) (struct{}, error) {
		return struct{}{}, branch(ctx)
	})
	return err
}

// isAbsent reports an empty slot, which many BMCs list like a part.
func isAbsent(part object) bool { return strings.EqualFold(part.text("Status", "State"), "Absent") }

func withoutAbsent(parts []object) []object { return slices.DeleteFunc(slices.Clone(parts), isAbsent) }

// descriptiveText joins the texts in which a BMC says what a part is.
func descriptiveText(part object) string {
	return strings.Join([]string{part.text("Id"), part.text("Name"), part.text("Description"), part.text("Manufacturer"), part.text("Model")}, " ")
}
