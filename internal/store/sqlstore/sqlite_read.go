package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const (
	maxReaders = 4
	// maxLists leaves connections free, so that a heartbeat's Get never queues behind long lists.
	maxLists = 2
)

type readers struct {
	db  *sql.DB
	get *sql.Stmt
}

// Get returns one record, or store.ErrNotFound.
func (s *SQLite) Get(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	r, err := s.openReaders(ctx)
	if err != nil {
		return store.Record{}, s.wrapError(err)
	}
	if r == nil {
		return store.Record{}, store.ErrNotFound
	}
	record, err := scanRecord(kind, r.get.QueryRowContext(ctx, string(kind), name).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return store.Record{}, store.ErrNotFound
	}
	return record, s.wrapError(err)
}

// List returns the records that match, sorted by name.
func (s *SQLite) List(ctx context.Context, kind store.Kind, filter store.Filter) ([]store.Record, error) {
	r, err := s.openReaders(ctx)
	if r == nil {
		return nil, s.wrapError(err)
	}
	select {
	case s.listSlots <- struct{}{}:
		defer func() { <-s.listSlots }()
	case <-ctx.Done():
		return nil, s.wrapError(ctx.Err())
	}

	query, args := listQuery(kind, filter)
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, s.wrapError(err)
	}
	defer rows.Close()
	var records []store.Record
	for rows.Next() {
		record, err := scanRecord(kind, rows.Scan)
		if err != nil {
			return nil, s.wrapError(err)
		}
		records = append(records, record)
	}
	if err := rows.Err(); err != nil {
		return nil, s.wrapError(err)
	}
	return records, nil
}

func listQuery(kind store.Kind, filter store.Filter) (query string, args []any) {
	query, args = selectRecords, []any{string(kind)}
	if filter.Holder != nil {
		args = append(args, *filter.Holder)
		query += fmt.Sprintf(` AND holder = $%d`, len(args))
	}
	for key, value := range filter.Labels {
		args = append(args, labelTerm(key, value))
		query += fmt.Sprintf(` AND name IN (SELECT name FROM baremetal_labels WHERE kind = $1 AND label = $%d)`, len(args))
	}
	return query + ` ORDER BY name`, args
}

// openReaders returns nil while nothing has been written, and looks again at the next call.
func (s *SQLite) openReaders(ctx context.Context) (*readers, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.readersMu <- struct{}{}:
		defer func() { <-s.readersMu }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.closeCtx.Err() != nil {
		return nil, errClosed
	}
	if s.readers != nil {
		return s.readers, nil
	}

	db, err := s.connectToRead(ctx)
	if db == nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxReaders)
	db.SetMaxIdleConns(maxReaders)
	get, err := db.PrepareContext(ctx, selectRecords+` AND name = $2`)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.readers = &readers{db: db, get: get}
	return s.readers, nil
}
