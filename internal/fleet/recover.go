package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Saved is what Terraform's state has of one resource.
type Saved struct {
	// Address is the resource's, for the report.
	Address    string
	StoreID    string
	Checkpoint store.Checkpoint
	// The rest is set for a server.
	Name, ID string
	Declared store.Declared
	Hardware hardware.Inventory
}

// order puts servers before the claims that hold them, and claims before the power states that act for them.
func (s Saved) order() int {
	switch {
	case s.Checkpoint.Registration != nil:
		return 0
	case s.Checkpoint.Claim != nil:
		return 1
	}
	return 2
}

// Recover brings the store up to date from resources' states, and returns the addresses of those that it was behind.
// It contacts no BMC. A resource that cannot be recovered does not stop the others.
func (f *Fleet) Recover(ctx context.Context, resources []Saved, force bool) (recovered []string, err error) {
	for _, resource := range resources {
		if _, err := f.read(ctx, resource.StoreID); err != nil {
			return nil, fmt.Errorf("%s: %w", resource.Address, err)
		}
	}
	s, err := f.write(ctx, "")
	if err != nil {
		return nil, err
	}
	r := recovery.Recovery{DB: s.DB, Actor: f.env.Actor(), Force: force}
	var failures []error
	for _, resource := range slices.SortedStableFunc(slices.Values(resources), func(a, b Saved) int { return a.order() - b.order() }) {
		var changed bool
		switch checkpoint := resource.Checkpoint; {
		case checkpoint.Registration != nil:
			ref := inventory.ServerRef{Name: resource.Name, ID: resource.ID, Checkpoint: checkpoint}
			changed, err = inventory.Inventory(s).Recover(ctx, ref, resource.Declared, resource.Hardware, force)
		case checkpoint.Claim != nil:
			changed, err = r.Claim(ctx, checkpoint)
		default:
			changed, err = r.Held(ctx, checkpoint)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", resource.Address, err))
		} else if changed {
			recovered = append(recovered, resource.Address)
		}
	}
	return recovered, errors.Join(failures...)
}
