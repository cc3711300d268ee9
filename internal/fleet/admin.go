package fleet

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// AllServers lists every server by name. Unlike Servers, it fails on an empty store.
func (f *Fleet) AllServers(ctx context.Context) ([]*store.Server, error) {
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	return s.DB.Servers.List(ctx, store.Filter{})
}

// Server returns one server's record.
func (f *Fleet) Server(ctx context.Context, name string) (*store.Server, error) {
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	server, err := s.DB.Servers.Get(ctx, name)
	if err != nil {
		return nil, unlisted(err, s.DB, name)
	}
	return server, nil
}

// Events returns a server's latest events, the oldest first.
func (f *Fleet) Events(ctx context.Context, name string) ([]store.Event, error) {
	server, err := f.Server(ctx, name)
	if err != nil {
		return nil, err
	}
	return server.Events, nil
}

// FailedChecks returns the latest checks that failed while a claim of that name was applied, the oldest first.
func (f *Fleet) FailedChecks(ctx context.Context, claim string) ([]store.Event, error) {
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	history, err := s.DB.Histories.Get(ctx, claim)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return history.Events, nil
}

// Clear lifts a server's quarantine. See inventory.Inventory.ClearQuarantine.
func (f *Fleet) Clear(ctx context.Context, name string, assumeWiped bool) (*store.Server, error) {
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	// Nothing is upgraded for a mistyped name, or a server that is not quarantined.
	server, err := s.DB.Servers.Get(ctx, name)
	if err != nil || !inventory.Clears(server, assumeWiped) {
		return server, unlisted(err, s.DB, name)
	}
	if s, err = f.write(ctx, s.StoreID); err != nil {
		return nil, err
	}
	before, err := inventory.Inventory(s).ClearQuarantine(ctx, name, assumeWiped)
	return &before, unlisted(err, s.DB, name)
}

// Wipe wipes a server that no claim holds. See pool.Manager.Wipe.
func (f *Fleet) Wipe(ctx context.Context, request pool.WipeRequest, warnings *problem.Warnings) (string, error) {
	if _, err := f.Server(ctx, request.Server); err != nil {
		return "", err
	}
	s, err := f.write(ctx, "")
	if err != nil {
		return "", err
	}
	wiped, err := pool.Manager(s).Wipe(ctx, request, warnings)
	return wiped, unlisted(err, s.DB, request.Server)
}

// CheckAgentImage fails unless the agent's ISO can be served. A nil Fleet cannot tell.
func (f *Fleet) CheckAgentImage() error {
	if f == nil {
		return nil
	}
	return f.env.CheckAgentImage()
}

// CheckDiskImage reads a whole image, and fails unless it can be installed. A nil Fleet cannot tell.
func (f *Fleet) CheckDiskImage(ctx context.Context, install store.DiskImage, withSeed bool) error {
	if f == nil {
		return nil
	}
	_, err := f.env.DiskImage(ctx, install, withSeed)
	return err
}

// Holders lists every claim by name, from the store alone.
func (f *Fleet) Holders(ctx context.Context) ([]pool.Holder, error) {
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	return pool.Manager(s).Holders(ctx)
}

// Evict releases a claim for a workspace that is gone. See pool.Manager.Evict.
func (f *Fleet) Evict(ctx context.Context, shown pool.Holder, warnings *problem.Warnings) error {
	s, err := f.write(ctx, shown.StoreID)
	if err != nil {
		return err
	}
	return pool.Manager(s).Evict(ctx, shown, warnings)
}

func unlisted(err error, db *store.DB, name string) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.Errorf(problem.NoSuchServer, "no server %q is registered in %s. `baremetalctl servers` lists the registered servers.", name, db)
	}
	return err
}

// Where says where the store is, without any password.
func (f *Fleet) Where() (string, error) {
	db, err := f.db()
	if err != nil {
		return "", err
	}
	return db.String(), nil
}

// MoveTo copies the fleet to another's store, and seals its own.
func (f *Fleet) MoveTo(ctx context.Context, other *Fleet) (store.Contents, error) {
	from, err := f.db()
	if err != nil {
		return store.Contents{}, err
	}
	to, err := other.db()
	if err != nil {
		return store.Contents{}, err
	}
	return from.MoveTo(ctx, to)
}

// Export reads the whole store.
func (f *Fleet) Export(ctx context.Context) (*store.Export, store.Contents, error) {
	db, err := f.db()
	if err != nil {
		return nil, store.Contents{}, err
	}
	return db.Export(ctx)
}

// Restore fills an empty store from an export.
func (f *Fleet) Restore(ctx context.Context, export *store.Export) (store.Contents, error) {
	db, err := f.db()
	if err != nil {
		return store.Contents{}, err
	}
	return db.Import(ctx, export)
}
