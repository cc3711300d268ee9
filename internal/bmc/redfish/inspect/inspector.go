// Package inspect reads a Redfish system's inventory and health, and captures a BMC's replies.
//
// It never writes. A reading follows links from the system in parallel, within fixed limits. What
// the BMC does not report is left unknown, but a failed request fails the reading, so that a fault
// never looks like a smaller or healthier machine. A list that cannot be read is nil, and an empty
// one means that the BMC lists none. Only the event log and a capture go on after a fault.
package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// inspector reads the parts of one system.
type inspector struct{ *resource.Walker }

func newInspector(r resource.Reader, system resource.Object) *inspector {
	return &inspector{resource.NewWalker(r, system)}
}

// parallel runs independent branches of a reading and stops at the first failure.
func parallel(ctx context.Context, branches ...func(context.Context) error) error {
	_, err := resource.ParallelMap(ctx, branches, func(ctx context.Context, branch func(context.Context) error) (struct{}, error) {
		return struct{}{}, branch(ctx)
	})
	return err
}

// isAbsent reports an empty slot, which many BMCs list like a part.
func isAbsent(part resource.Object) bool {
	return strings.EqualFold(part.Text("Status", "State"), "Absent")
}

func withoutAbsent(parts []resource.Object) []resource.Object {
	return slices.DeleteFunc(slices.Clone(parts), isAbsent)
}

// descriptiveText joins the texts in which a BMC says what a part is.
func descriptiveText(part resource.Object) string {
	return strings.Join([]string{part.Text("Id"), part.Text("Name"), part.Text("Description"), part.Text("Manufacturer"), part.Text("Model")}, " ")
}

// isShared reports a chassis that holds other systems too, so that its parts may be theirs.
func isShared(chassis resource.Object) bool {
	return len(chassis.Links("Links", "ComputerSystems")) > 1
}

// isDenied reports a resource that the BMC will not give to this account, which may read the rest.
func isDenied(err error) bool {
	fault := bmc.FaultOf(err)
	return fault == bmc.Refused || fault == bmc.Unsupported || fault == bmc.LoginRefused
}

func ignoreDenied(err error) error {
	if isDenied(err) {
		return nil
	}
	return err
}
