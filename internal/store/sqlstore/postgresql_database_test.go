package sqlstore

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// database is a new database, with a session of its owner from which to look at it.
type database struct {
	t     *testing.T
	url   url.URL
	name  string
	owner *pgx.Conn
}

func newDatabase(t *testing.T) database {
	t.Helper()
	location, err := url.Parse(teststores.PostgreSQL(t).URL)
	must(t, err)
	owner, err := pgx.Connect(t.Context(), location.String())
	must(t, err)
	t.Cleanup(func() { must(t, owner.Close(context.Background())) })
	return database{t: t, url: *location, name: location.Path[1:], owner: owner}
}

func (d database) open() *PostgreSQL {
	d.t.Helper()
	return openPostgreSQL(d.t, d.url.String())
}

func openPostgreSQL(t *testing.T, location string) *PostgreSQL {
	t.Helper()
	s, err := NewPostgreSQL(location)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (d database) run(statements string) {
	d.t.Helper()
	_, err := d.owner.Exec(d.t.Context(), statements)
	must(d.t, err)
}

func (d database) count(query string) (n int) {
	d.t.Helper()
	must(d.t, d.owner.QueryRow(d.t.Context(), query).Scan(&n))
	return n
}

func (d database) waitFor(query string, want int) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); d.count(query) != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("%s never gave %d", query, want)
		}
	}
}

const (
	countTables   = `SELECT count(*) FROM pg_tables WHERE tablename LIKE 'baremetal%'`
	countRecords  = `SELECT count(*) FROM baremetal_records`
	countSessions = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'terraform-provider-baremetal'`
)

func parallel(n int, call func(i int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = call(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func put(ctx context.Context, s store.Store, name string) error {
	_, err := s.Create(ctx, server(name))
	return err
}

func listAll(ctx context.Context, s store.Store) error {
	_, err := s.List(ctx, store.KindServer, store.Filter{})
	return err
}

func wantPermanentError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want one that is not retried and says %q", err, want)
	}
}
