package fleet

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// openExisting returns a store that has a fleet in it: to a person, an empty one means a wrong address.
func (f *Fleet) openExisting(ctx context.Context) (*store.DB, string, error) {
	db, storeID, err := f.open(ctx, "")
	if err == nil && storeID == "" {
		err = &store.EmptyError{Where: db.String()}
	}
	return db, storeID, err
}

// AllServers lists every server by name. Unlike Servers, it fails on an empty store.
func (f *Fleet) AllServers(ctx context.Context) ([]*store.Server, error) {
	db, _, err := f.openExisting(ctx)
	if err != nil {
		return nil, err
	}
	return db.Servers.List(ctx, store.Filter{})
}

// Events returns a server's latest events, the oldest first.
func (f *Fleet) Events(ctx context.Context, name string) ([]store.Event, error) {
	db, _, err := f.openExisting(ctx)
	if err != nil {
		return nil, err
	}
	server, err := db.Servers.Get(ctx, name)
	if err != nil {
		return nil, unlisted(err, db, name)
	}
	return server.Events, nil
}

// FailedChecks returns the latest checks that failed while a claim of that name was applied, the oldest first.
func (f *Fleet) FailedChecks(ctx context.Context, claim string) ([]store.Event, error) {
	db, _, err := f.openExisting(ctx)
	if err != nil {
		return nil, err
	}
	history, err := db.Histories.Get(ctx, claim)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return orZero(history).Events, err
}

// Clear lifts a server's quarantine, and returns it, or nil if there was none. It touches no BMC.
func (f *Fleet) Clear(ctx context.Context, name string) (*store.Quarantine, error) {
	db, _, err := f.openExisting(ctx)
	if err != nil {
		return nil, err
	}
	var lifted *store.Quarantine
	_, err = db.Servers.Change(ctx, name, func(s *store.Server) error {
		if lifted = s.Quarantine; lifted == nil {
			return store.ErrSkipWrite
		}
		f.liftQuarantine(s, "it was cleared by hand")
		return nil
	})
	return lifted, unlisted(err, db, name)
}

func unlisted(err error, db *store.DB, name string) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.Errorf(problem.NoSuchServer, "no server %q is registered in %s. `baremetalctl servers` lists those that are.", name, db)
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
