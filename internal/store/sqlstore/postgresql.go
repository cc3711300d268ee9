package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// A server's connections are shared by every workspace, so a process takes a second one
// only while two calls overlap, and soon gives back what it does not use.
const (
	maxConnections    = 2
	maxIdleTime       = 2 * time.Second
	idleCheckInterval = maxIdleTime / 4
	connectTimeout    = 10 * time.Second
)

// PostgreSQL is a store.Store in a PostgreSQL database, to which it connects on first use.
type PostgreSQL struct {
	location string
	pool     *pgxpool.Pool
	// closeCtx ends at Close.
	closeCtx context.Context
	cancel   context.CancelFunc
	// hasTables is set once they have been seen, in a format that this build understands.
	hasTables atomic.Bool
	// listSlots allows one list at a time, so that a heartbeat never queues behind long lists.
	listSlots chan struct{}
	writes    *queue[change]
}

var _ store.Store = (*PostgreSQL)(nil)

// NewPostgreSQL returns the store at a postgres:// URL, whose gaps are filled from the PG* variables.
// The first write creates the tables.
func NewPostgreSQL(rawURL string) (*PostgreSQL, error) {
	config, err := parsePostgreSQL(rawURL)
	if err != nil {
		return nil, err
	}
	config.MaxConns, config.MaxConnIdleTime, config.HealthCheckPeriod = maxConnections, maxIdleTime, idleCheckInterval
	// A connection is dropped before it can go stale, so a ping would only add a round trip.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "terraform-provider-baremetal")
	// A prepared statement would keep a plan that was made while the table was small.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe

	s := &PostgreSQL{location: publicURL(conn), listSlots: make(chan struct{}, 1)}
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, s.wrapError(err)
	}
	s.closeCtx, s.cancel = context.WithCancel(context.Background())
	s.writes = newQueue(s.closeCtx, s.commitBatch)
	return s, nil
}

// publicURL is built from the settings in force, so it shows what the PG* variables added.
func publicURL(config *pgx.ConnConfig) string {
	location := url.URL{
		Scheme: "postgres",
		User:   url.User(config.User),
		Host:   net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
		Path:   "/" + cmp.Or(config.Database, config.User),
	}
	if path := config.RuntimeParams["search_path"]; path != "" {
		location.RawQuery = "search_path=" + url.PathEscape(path)
	}
	return location.String()
}

// Get returns one record, or store.ErrNotFound.
func (s *PostgreSQL) Get(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	records, err := s.query(ctx, kind, selectRecords+` AND name = $2`, string(kind), name)
	if err != nil {
		return store.Record{}, s.wrapError(err)
	}
	if len(records) == 0 {
		return store.Record{}, store.ErrNotFound
	}
	return records[0], nil
}

// List returns the records that match, sorted by name.
func (s *PostgreSQL) List(ctx context.Context, kind store.Kind, filter store.Filter) ([]store.Record, error) {
	select {
	case s.listSlots <- struct{}{}:
		defer func() { <-s.listSlots }()
	case <-ctx.Done():
		return nil, s.wrapError(ctx.Err())
	}
	query, args := selectRecords, []any{string(kind)}
	if filter.Holder != nil {
		args = append(args, *filter.Holder)
		query += fmt.Sprintf(` AND holder = $%d`, len(args))
	}
	if len(filter.Labels) > 0 {
		args = append(args, labelTerms(filter.Labels))
		query += fmt.Sprintf(` AND label_terms @> $%d`, len(args))
	}
	records, err := s.query(ctx, kind, query+` ORDER BY name`, args...)
	return records, s.wrapError(err)
}

func (s *PostgreSQL) query(ctx context.Context, kind store.Kind, query string, args ...any) ([]store.Record, error) {
	if s.closeCtx.Err() != nil {
		return nil, errClosed
	}
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	if found, err := s.findTables(ctx, conn); !found {
		return nil, err
	}
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (store.Record, error) { return scanRecord(kind, row.Scan) })
}

// Close lets the commit in progress finish, fails the writes that wait, and disconnects.
func (s *PostgreSQL) Close() error {
	s.cancel()
	s.writes.wait()
	s.pool.Close()
	return nil
}

// String says where the store is, without the password.
func (s *PostgreSQL) String() string { return s.location }

// wrapError names the store in a failure.
func (s *PostgreSQL) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		err = classifyPostgreSQLError(err)
	}
	return fmt.Errorf("store %s: %w", s, err)
}
