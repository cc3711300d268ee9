package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// PlanSet returns what an apply of a set will do. It reads nothing.
func (f *Fleet) PlanSet(prior inventory.Set, name string, wanted map[string]store.Declared, warnings *problem.Warnings) (inventory.SetChanges, error) {
	changes, err := inventory.PlanSet(prior, name, wanted, warnings)
	for _, server := range slices.Concat(changes.Added, changes.Reread, changes.Redeclared) {
		f.NotePlannedServer(server)
	}
	return changes, err
}

// PlanSetRemoval is PlanUnregister for a whole set.
func (f *Fleet) PlanSetRemoval(prior inventory.Set, warnings *problem.Warnings) {
	inventory.PlanSetRemoval(prior, f.releases, warnings)
}

// ApplySet creates or updates a set. With no wanted servers it destroys it. See inventory.Inventory.ApplySet.
func (f *Fleet) ApplySet(ctx context.Context, prior inventory.Set, name string, wanted map[string]store.Declared, warnings *problem.Warnings) (inventory.Set, error) {
	var s session
	var err error
	if prior.StoreID == "" {
		s, err = f.create(ctx)
	} else {
		s, err = f.write(ctx, prior.StoreID)
	}
	if err != nil {
		return prior, err
	}
	for _, server := range inventory.ChangesOf(prior, name, wanted).Added {
		f.registered.Store(server, true)
	}
	return inventory.Inventory(s).ApplySet(ctx, prior, name, wanted, f.hasRegistered, warnings)
}

// ObserveSet refreshes a set.
func (f *Fleet) ObserveSet(ctx context.Context, prior inventory.Set, wait time.Duration, warnings *problem.Warnings) (inventory.Set, error) {
	s, err := f.read(ctx, prior.StoreID)
	if err != nil {
		return inventory.Set{}, err
	}
	return inventory.Inventory(s).ObserveSet(ctx, prior, wait, warnings)
}

// FindSet looks a set up for an import.
func (f *Fleet) FindSet(ctx context.Context, name string) (inventory.Set, error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return inventory.Set{}, err
	}
	return inventory.Inventory(s).FindSet(ctx, name)
}
