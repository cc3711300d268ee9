package inventory

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// rememberMachine keeps a server's quarantine and its need for a wipe for whichever name its machine gets next. It comes before the record
// loses the machine, so that an interruption can only keep a quarantine for too long.
func (inv Inventory) rememberMachine(ctx context.Context, server *store.Server) error {
	need := lifecycle.NeedsWipe(server)
	if server.Quarantine == nil && need == "" {
		return nil
	}
	for _, key := range lockKeys(server) {
		err := inv.DB.Machines.Upsert(ctx, key, func(m *store.Machine) error {
			m.Key, m.Address, m.SystemPath = key, server.Declared.Address, server.Facts.Profile.SystemPath
			m.Identity, m.Quarantine, m.Disks = server.Facts.Identity, ptr.Deref(server.Quarantine, store.Quarantine{}), server.Disks
			m.NeedsWipe = need
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inheritQuarantine gives server the quarantine and the need for a wipe that were kept for the machine found, if any.
// It returns the keys to forget once the record has been written.
func (inv Inventory) inheritQuarantine(ctx context.Context, found, server *store.Server) ([]string, error) {
	for _, key := range lockKeys(found) {
		m, err := inv.DB.Machines.Get(ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		known := &store.Server{Declared: store.Declared{Address: m.Address}, Facts: store.Facts{Identity: m.Identity}}
		if known.Facts.Profile.SystemPath = m.SystemPath; !sameMachine(known, found) {
			continue
		}
		if server.Binding != nil {
			return nil, problem.Errorf(problem.ServerQuarantined, "the machine at %s is quarantined (%s). Server %s is held by claim %s, "+
				"so it cannot be pointed at that machine. Register the machine under another name, and clear its quarantine there.",
				found.Declared.Address, cmp.Or(m.Quarantine.Reason, "it needs a wipe"), server.Name, server.Binding.ClaimName)
		}
		if server.Merge(m.Disks); m.Quarantine.Reason == "" {
			return lockKeys(known), nil
		}
		return lockKeys(known), lifecycle.Quarantine(server, m.Quarantine, inv.Env.Actor())
	}
	return nil, nil
}

func (inv Inventory) forgetMachine(ctx context.Context, keys []string) error {
	for _, key := range keys {
		_, err := inv.DB.Machines.Change(context.WithoutCancel(ctx), key, func(*store.Machine) error { return store.ErrDeleteRecord })
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
