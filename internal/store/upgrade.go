package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// Outdated reports whether the store is in an earlier format, so that older releases can still use it.
func (db *DB) Outdated(ctx context.Context) (bool, error) {
	m, err := db.meta.Get(ctx, metaName)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && m.Format < Format, err
}

// Upgrade brings the store to this release's format. It raises the store's own number first, which stops older releases.
// Records of either format can be read meanwhile, so it is safe to interrupt, and to run in several processes at once.
func (db *DB) Upgrade(ctx context.Context) error {
	m, err := db.meta.Change(ctx, metaName, func(m *meta) error {
		if m.Format == Format {
			return ErrSkipWrite
		}
		m.Upgrading = true
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil || !m.Upgrading {
		return err
	}
	// An older release that is already at work no longer reads the store's number, but stops at these records.
	if err := db.Claims.rewriteOutdated(ctx); err != nil {
		return err
	}
	if err := db.Servers.rewriteOutdated(ctx); err != nil {
		return err
	}
	_, err = db.meta.Change(ctx, metaName, func(m *meta) error { m.Upgrading = false; return nil })
	return err
}

func (t Table[T, D]) rewriteOutdated(ctx context.Context) error {
	docs, err := t.List(ctx, Filter{})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentWrites)
	for _, doc := range docs {
		group.Go(func() error {
			_, err := t.Change(ctx, doc.index().Name, func(doc D) error {
				if doc.head().Format == Format {
					return ErrSkipWrite
				}
				return nil
			})
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}
