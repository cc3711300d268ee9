package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxConcurrentWrites lets a store commit many records together, and hides a distant one's latency.
const maxConcurrentWrites = 16

func forEachRecord(ctx context.Context, records []Record, write func(context.Context, Record) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentWrites)
	for _, record := range records {
		group.Go(func() error { return write(ctx, record) })
	}
	return group.Wait()
}

// requireNoRecords guards a store that has lost its own record and kept the others.
func (db *DB) requireNoRecords(ctx context.Context) error {
	records, err := db.snapshot(ctx)
	if err == nil && len(records) > 0 {
		return fmt.Errorf("%s has records but no identity, so nothing was changed. Name an empty store", db)
	}
	return err
}

// fill makes an incoming store hold exactly these records, verifies that, and opens it for use.
func (db *DB) fill(ctx context.Context, incoming metaRecord, records snapshot) error {
	found, err := db.snapshot(ctx)
	if err != nil {
		return err
	}
	// Another run may have finished. If none has yet, every version just read is from before any use of the store.
	current, err := db.readMeta(ctx)
	if err != nil {
		return err
	}
	if current.Version() != incoming.Version() {
		return db.explainConflict(ErrConflict)
	}

	stored := found.byKey()
	err = forEachRecord(ctx, records, func(ctx context.Context, record Record) (err error) {
		if old := stored[keyOf(record)]; !sameContent(old, record) {
			_, err = db.put(ctx, record, old.Version)
		}
		return err
	})
	if err != nil {
		return db.explainConflict(err)
	}
	for _, record := range records {
		delete(stored, keyOf(record))
	}
	err = forEachRecord(ctx, slices.Collect(maps.Values(stored)), func(ctx context.Context, stale Record) error {
		return db.store.Delete(ctx, stale.Kind, stale.Name, stale.Version)
	})
	if err != nil {
		return db.explainConflict(err)
	}

	same, err := db.matchesSnapshot(ctx, records)
	if err != nil {
		return err
	}
	if !same {
		return fmt.Errorf("the records read back from %s differ from those that were written, so the store is not usable yet. Run this again", db)
	}
	_, err = db.writeMeta(ctx, incoming, incoming, fields{"incoming": nil})
	return err
}

func (db *DB) matchesSnapshot(ctx context.Context, records snapshot) (bool, error) {
	found, err := db.snapshot(ctx)
	return maps.EqualFunc(found.byKey(), records.byKey(), sameContent), err
}
