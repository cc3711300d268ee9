package sqlstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// The server gives up on a lock before the client gives up on the server, so that
// abandoned statements do not pile up behind it.
const (
	serverLockTimeout = 10 * time.Second
	commitTimeout     = 15 * time.Second
)

// acquireTimeout bounds getting a connection to write on, and creating the tables.
const acquireTimeout = 15 * time.Second

// commitSQL makes a whole batch's writes, and returns the format and the new versions of those that applied.
// As one statement it costs one round trip, and holds no lock while the server waits for a client,
// which may be frozen. Of several writes to one row, the server applies one.
var commitSQL = fmt.Sprintf(`
WITH timeout AS MATERIALIZED (
	SELECT set_config('lock_timeout', '%d', true)
), locked AS MATERIALIZED (
	SELECT (%s) AS format, pg_advisory_xact_lock(%d) FROM timeout
), w AS MATERIALIZED (
	SELECT *, string_to_array(terms, chr(10)) AS label_terms
	FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bytea[])
		AS w (verb, kind, name, expected, version, holder, labels, terms, data)
	WHERE (SELECT format FROM locked) = %d
), created AS (
	INSERT INTO baremetal_records (kind, name, version, holder, labels, label_terms, data)
	SELECT kind, name, version, holder, labels, label_terms, data FROM w WHERE verb = 'create'
	ON CONFLICT (kind, name) DO NOTHING RETURNING version
), updated AS (
	UPDATE baremetal_records r
	SET version = w.version, holder = w.holder, labels = w.labels, label_terms = w.label_terms, data = w.data
	FROM w WHERE verb = 'update' AND r.kind = w.kind AND r.name = w.name AND r.version = w.expected RETURNING w.version
), deleted AS (
	DELETE FROM baremetal_records r
	USING w WHERE verb = 'delete' AND r.kind = w.kind AND r.name = w.name AND r.version = w.expected RETURNING w.version
)
SELECT format, ARRAY(SELECT version COLLATE "default" FROM created UNION ALL TABLE updated UNION ALL TABLE deleted) FROM locked`,
	serverLockTimeout.Milliseconds(), selectFormat, writeLock, schemaVersion)

// change is one row of commitSQL's input.
type change struct {
	verb   string
	record store.Record
	// version is the record's next one. It also tells the changes of a batch apart, so a delete has one too.
	version string
}

// Create stores a new record and returns its version, or store.ErrExists.
func (s *PostgreSQL) Create(ctx context.Context, record store.Record) (string, error) {
	return s.submit(ctx, "create", record, store.ErrExists)
}

// Update replaces a record and returns its new version, or store.ErrConflict.
func (s *PostgreSQL) Update(ctx context.Context, record store.Record) (string, error) {
	return s.submit(ctx, "update", record, store.ErrConflict)
}

// Delete removes a record, or returns store.ErrConflict.
func (s *PostgreSQL) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	_, err := s.submit(ctx, "delete", store.Record{Kind: kind, Name: name, Version: version}, store.ErrConflict)
	return err
}

func (s *PostgreSQL) submit(ctx context.Context, verb string, record store.Record, errNotApplied error) (string, error) {
	version := rand.Text()
	applied, err := s.writes.submit(ctx, change{verb: verb, record: record, version: version})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == readOnlySQLState {
		s.pool.Reset() // The primary may have moved, and only a new connection looks for it.
	}
	if err != nil {
		return "", s.wrapError(err)
	}
	if !applied {
		return "", errNotApplied
	}
	return version, nil
}

func (s *PostgreSQL) commitBatch(first *write[change]) ([]*write[change], error) {
	conn, err := s.connectToWrite()
	if err != nil {
		return s.writes.failAll(first, err)
	}
	defer conn.Release()
	batch := s.writes.nextBatch(first, maxBatchSize)
	return batch, commit(conn, batch)
}

func commit(conn *pgxpool.Conn, batch []*write[change]) error {
	var text [8][]string
	var data [][]byte
	for _, w := range batch {
		if !w.tryStart() {
			continue
		}
		r := w.change.record
		terms := strings.Join(labelTerms(r.Labels), "\n")
		for i, value := range [len(text)]string{w.change.verb, string(r.Kind), r.Name, r.Version, w.change.version, r.Holder, encodeLabels(r.Labels), terms} {
			text[i] = append(text[i], value)
		}
		data = append(data, r.Data)
	}
	var columns []any
	for _, column := range text {
		columns = append(columns, column)
	}

	// The statement is shared, so neither a caller nor Close may interrupt it.
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var format int
	var applied []string
	if err := conn.QueryRow(ctx, commitSQL, append(columns, data)...).Scan(&format, &applied); err != nil {
		return err
	}
	for _, w := range batch {
		w.applied = slices.Contains(applied, w.change.version)
	}
	return checkFormat(format)
}

func (s *PostgreSQL) connectToWrite() (*pgxpool.Conn, error) {
	ctx, cancel := context.WithTimeout(s.closeCtx, acquireTimeout)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.ensureTables(ctx, conn); err != nil {
		conn.Release()
		return nil, err
	}
	return conn, nil
}

// labelTerms are sorted, so that a write that keeps the labels leaves their index alone.
func labelTerms(labels map[string]string) []string {
	terms := make([]string, 0, len(labels))
	for key, value := range labels {
		terms = append(terms, labelTerm(key, value))
	}
	slices.Sort(terms)
	return terms
}
