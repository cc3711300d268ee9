package fleet

import (
	"context"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// RegisterServer reads a machine's hardware and records it. See inventory.Inventory.Register.
func (f *Fleet) RegisterServer(ctx context.Context, name string, declared store.Declared) (inventory.Registration, error) {
	s, err := f.create(ctx)
	if err != nil {
		return inventory.Registration{}, err
	}
	f.registered.Store(name, true)
	return inventory.Inventory(s).Register(ctx, name, declared)
}

// ObserveServer refreshes a registration. It returns problem.ErrGone if the server was unregistered.
func (f *Fleet) ObserveServer(ctx context.Context, ref inventory.ServerRef, wait time.Duration, warnings *problem.Warnings) (inventory.Registration, error) {
	s, err := f.read(ctx, ref.StoreID)
	if err != nil {
		return inventory.Registration{}, err
	}
	return inventory.Inventory(s).Observe(ctx, ref, wait, warnings)
}

// UpdateServer writes what users declare of a server.
func (f *Fleet) UpdateServer(ctx context.Context, ref inventory.ServerRef, before, after store.Declared, hardwareChanged bool, warnings *problem.Warnings) (inventory.Registration, error) {
	s, err := f.write(ctx, ref.StoreID)
	if err != nil {
		return inventory.Registration{}, err
	}
	return inventory.Inventory(s).Update(ctx, ref, before, after, hardwareChanged, warnings)
}

// UnregisterServer removes a server's record, unless a later registration has taken it over. That needs no warning
// if this run made it, as under create_before_destroy.
func (f *Fleet) UnregisterServer(ctx context.Context, ref inventory.ServerRef, warnings *problem.Warnings) error {
	s, err := f.write(ctx, ref.StoreID)
	if err != nil {
		return err
	}
	takenOver, err := inventory.Inventory(s).Unregister(ctx, ref)
	if takenOver && !f.hasRegistered(ref.Name) {
		warnings.Add("The server stays registered ("+ref.Name+")", "Server %s was registered again after this resource was created, "+
			"so its record has another `id` and was left in the store. Claims can still take it. If no other resource manages it, import it and destroy it again.", ref.Name)
	}
	return err
}

func (f *Fleet) hasRegistered(name string) bool {
	_, registered := f.registered.Load(name)
	return registered
}

// FindServer looks a server up for an import, in the store alone.
func (f *Fleet) FindServer(ctx context.Context, name string) (inventory.ServerRef, error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return inventory.ServerRef{}, err
	}
	h, err := power.Controller(s).Host(ctx, power.Subject{ServerName: name})
	if err != nil {
		return inventory.ServerRef{}, err
	}
	return inventory.Inventory(s).Stored(h.Server()).Ref, nil
}

// Servers lists, from the store alone and sorted by name, the servers that match. An empty phase matches all.
func (f *Fleet) Servers(ctx context.Context, selector store.Selector, phase lifecycle.Phase) (found []inventory.Registration, err error) {
	wanted, err := scheduler.NewMatcher(selector)
	if err != nil {
		return nil, err
	}
	s, err := f.read(ctx, "")
	if err != nil {
		return nil, err
	}
	servers, err := s.DB.Servers.List(ctx, store.Filter{Labels: selector.MatchLabels})
	for _, server := range servers {
		if (phase == "" || lifecycle.PhaseOf(server) == phase) && wanted.Mismatch(server.Declared.Labels, server.Facts.Hardware) == nil {
			found = append(found, inventory.Inventory(s).Stored(server))
		}
	}
	return found, err
}

// PlanUnregister returns the warnings for removing or renaming a server. A destroy plans a claim before
// the servers that it depends on, and releases it first too, so those need no warning.
func (f *Fleet) PlanUnregister(name, holder string, renamed bool) []problem.Warning {
	if f.releases(holder) {
		return nil
	}
	return inventory.PlanRemoval(name, holder, renamed)
}

// releases reports whether this plan has come to the destroy of a claim.
func (f *Fleet) releases(claim string) (released bool) {
	if f != nil {
		_, released = f.released.Load(claim)
	}
	return released
}
