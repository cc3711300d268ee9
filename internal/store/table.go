package store

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// What a decision may return to Change, besides nil (write it) and an error of its own.
var (
	ErrSkipWrite    = errors.New("leave the record as it is")
	ErrDeleteRecord = errors.New("delete the record")
)

// Table is the records of one kind.
type Table[T any, D document[T]] struct {
	db   *DB
	kind Kind
}

// Get reads one record, or returns ErrNotFound.
func (t Table[T, D]) Get(ctx context.Context, name string) (D, error) {
	record, err := t.db.store.Get(ctx, t.kind, name)
	if err != nil {
		return nil, err
	}
	return decode[T, D](t.db, record)
}

// List reads the records that match, sorted by name.
func (t Table[T, D]) List(ctx context.Context, filter Filter) ([]D, error) {
	return t.ListFirst(ctx, filter, math.MaxInt)
}

// ListFirst is List for only the first few.
func (t Table[T, D]) ListFirst(ctx context.Context, filter Filter, limit int) ([]D, error) {
	records, err := t.db.store.List(ctx, t.kind, filter)
	if err != nil {
		return nil, err
	}
	records = records[:min(limit, len(records))]
	// Decoding is most of the time that a bind in a large fleet takes.
	const batch = 256
	docs := make([]D, len(records))
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(records); first += batch {
		decoding.Go(func() (err error) {
			for i := first; i < min(first+batch, len(records)) && err == nil; i++ {
				docs[i], err = decode[T, D](t.db, records[i])
			}
			return err
		})
	}
	if err := decoding.Wait(); err != nil {
		return nil, err
	}
	return docs, nil
}

// Create adds a record, or returns ErrExists.
func (t Table[T, D]) Create(ctx context.Context, doc D) error {
	record, err := encode[T](doc)
	if err != nil {
		return err
	}
	if doc.head().version, err = t.db.store.Create(ctx, record); err != nil || t.kind == KindMeta {
		return err
	}
	// A move cannot seal a record that does not exist yet, and may have missed this one.
	ctx = context.WithoutCancel(ctx)
	_, err = t.db.ID(ctx)
	if _, moved := errors.AsType[*MovedError](err); moved {
		// If this fails, the move has sealed the record, or the store's own seal keeps new applies from it.
		_ = t.db.store.Delete(ctx, t.kind, record.Name, doc.head().version)
	}
	return err
}

// Change is the one way to alter a record: read it, let decide edit it, and write it if
// the version still matches. On a conflict it reads and decides again, so decide must
// judge by the record alone, and must recognise its own earlier work.
func (t Table[T, D]) Change(ctx context.Context, name string, decide func(D) error) (D, error) {
	for conflicts := 0; ; conflicts++ {
		doc, err := t.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		switch err = decide(doc); {
		case err == nil:
			err = t.update(ctx, doc)
		case errors.Is(err, ErrDeleteRecord):
			err = t.db.store.Delete(ctx, t.kind, name, doc.head().version)
		case errors.Is(err, ErrSkipWrite):
			return doc, nil
		default:
			return nil, err
		}
		if err == nil {
			return doc, nil
		}
		if !errors.Is(err, ErrConflict) {
			return nil, err
		}
		if t.db.OnConflict != nil {
			t.db.OnConflict(ctx, t.kind, name)
		}
		if err := backOff(ctx, conflicts, 2*time.Millisecond, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// ChangeFrom is Change for a record that was read or written lately. It first tries without reading it again: a write that
// succeeds proves that the copy was current. Any other outcome is decided afresh.
func (t Table[T, D]) ChangeFrom(ctx context.Context, known D, decide func(D) error) (D, error) {
	name, head := known.index().Name, known.head()
	if doc, err := decode[T, D](t.db, Record{Kind: t.kind, Name: name, Version: head.version, Data: head.data}); err == nil && decide(doc) == nil {
		if err := t.update(ctx, doc); err == nil {
			return doc, nil
		} else if !errors.Is(err, ErrConflict) {
			return nil, err
		}
	}
	return t.Change(ctx, name, decide)
}

// Upsert is Change for a record that may not exist. Then decide gets a zero one, and must give it this name.
func (t Table[T, D]) Upsert(ctx context.Context, name string, decide func(D) error) error {
	for {
		if _, err := t.Change(ctx, name, decide); !errors.Is(err, ErrNotFound) {
			return err
		}
		doc := D(new(T))
		if err := decide(doc); err != nil {
			return err
		}
		if err := t.Create(ctx, doc); !errors.Is(err, ErrExists) {
			return err
		}
	}
}

func (t Table[T, D]) update(ctx context.Context, doc D) error {
	record, err := encode[T](doc)
	if err != nil {
		return err
	}
	doc.head().data = record.Data
	doc.head().version, err = t.db.store.Update(ctx, record)
	return err
}

// backOff sleeps a random part of a span that doubles with each attempt.
func backOff(ctx context.Context, attempt int, first, longest time.Duration) error {
	span := min(first<<min(attempt, 16), longest)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(span/2 + rand.N(span/2)): //nolint:gosec // jitter
		return nil
	}
}
