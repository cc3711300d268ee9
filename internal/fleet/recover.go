package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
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

// Recovered is the addresses of the resources that a recovery wrote, and of those that belong to another store.
type Recovered struct {
	Written, Elsewhere []string
}

// Recover brings the store up to date from resources' states. It contacts no BMC.
// A resource that conflicts with the store does not stop the others.
func (f *Fleet) Recover(ctx context.Context, resources []Saved, force bool) (result Recovered, err error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return result, err
	}
	var todo []Saved
	for _, resource := range resources {
		// With provider aliases, one state can use several stores.
		if resource.StoreID == s.StoreID {
			todo = append(todo, resource)
		} else {
			result.Elsewhere = append(result.Elsewhere, resource.Address)
		}
	}
	if todo == nil && resources != nil {
		return Recovered{}, &store.WrongStoreError{Where: s.DB.String(), Found: s.StoreID, Wanted: resources[0].StoreID}
	}
	if s, err = f.write(ctx, s.StoreID); err != nil {
		return result, err
	}
	slices.SortStableFunc(todo, func(a, b Saved) int { return a.order() - b.order() })
	// One claim may need a server that a later one gives up, so conflicts are tried again while others make progress.
	for {
		var blocked []Saved
		var conflicts []error
		for _, resource := range todo {
			switch changed, err := s.recover(ctx, resource, force); {
			case problem.Of(err) != "":
				blocked, conflicts = append(blocked, resource), append(conflicts, fmt.Errorf("%s: %w", resource.Address, err))
			case err != nil:
				// The store has failed, and each further resource would wait for it again.
				return result, fmt.Errorf("%s: %w", resource.Address, err)
			case changed:
				result.Written = append(result.Written, resource.Address)
			}
		}
		if len(blocked) == len(todo) {
			return result, errors.Join(conflicts...)
		}
		todo = blocked
	}
}

func (s session) recover(ctx context.Context, resource Saved, force bool) (changed bool, err error) {
	r := recovery.Recovery{DB: s.DB, Actor: s.Env.Actor(), Force: force}
	switch checkpoint := resource.Checkpoint; {
	case checkpoint.Registration != nil:
		ref := inventory.ServerRef{Name: resource.Name, ID: resource.ID, Checkpoint: checkpoint}
		return inventory.Inventory(s).Recover(ctx, ref, resource.Declared, resource.Hardware, force)
	case checkpoint.Claim != nil:
		return r.Claim(ctx, checkpoint)
	default:
		return r.Held(ctx, checkpoint)
	}
}
