package sqlstore

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) storetest.Connect {
		location := teststores.PostgreSQL(t)
		return func() (store.Store, error) { return NewPostgreSQL(location.URL) }
	})
}

func TestPostgreSQL_ReadsCreateNothingAndFirstWritersShareTheTables(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	clients := make([]*PostgreSQL, 10)
	for i := range clients {
		clients[i] = d.open()
		must(t, listAll(t.Context(), clients[i]))
	}
	if n := d.count(countTables); n != 0 {
		t.Fatalf("reads created %d tables", n)
	}
	must(t, parallel(len(clients), func(i int) error { return put(t.Context(), clients[i], fmt.Sprint("n", i)) }))
	if n := d.count(countRecords); n != len(clients) {
		t.Errorf("%d records, want %d", n, len(clients))
	}
}

func TestPostgreSQL_RefusesNewerFormatUntouched(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	running := d.open()
	must(t, put(t.Context(), running, "n1"))
	d.run(`UPDATE baremetal_format SET version = version + 1`)
	for _, err := range []error{put(t.Context(), running, "n2"), put(t.Context(), d.open(), "n3"), listAll(t.Context(), d.open())} {
		wantPermanentError(t, err, "upgrade the provider")
	}
	if n := d.count(countRecords); n != 1 {
		t.Errorf("%d records, want only the first", n)
	}
}

func TestPostgreSQL_WorksWithTheRightsThatItsErrorNames(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	role := d.name + "_user"
	d.run(`CREATE ROLE ` + role + ` LOGIN PASSWORD 'hunter2'`)
	limited := d
	limited.url.User = url.UserPassword(role, "hunter2")
	s := limited.open()

	wantPermanentError(t, put(t.Context(), s, "n1"), "CREATE on the schema")
	must(t, put(t.Context(), d.open(), "n1"))
	wantPermanentError(t, listAll(t.Context(), s), "SELECT on baremetal_format")

	d.run(`GRANT SELECT ON baremetal_format, baremetal_records TO ` + role)
	n1, err := s.Get(t.Context(), store.KindServer, "n1")
	must(t, err)
	wantPermanentError(t, put(t.Context(), s, "n2"), "INSERT, UPDATE and DELETE")

	d.run(`GRANT INSERT, UPDATE, DELETE ON baremetal_records TO ` + role)
	must(t, put(t.Context(), s, "n2"))
	n1.Version, err = s.Update(t.Context(), n1)
	must(t, err)
	must(t, s.Delete(t.Context(), n1.Kind, n1.Name, n1.Version))
}

func TestPostgreSQL_HonoursVariablesAndSearchPath(t *testing.T) {
	d := newDatabase(t)
	d.run(`CREATE SCHEMA east; CREATE SCHEMA west`)
	password, _ := d.url.User.Password()
	for name, value := range map[string]string{
		"PGHOST": d.url.Hostname(), "PGPORT": d.url.Port(), "PGUSER": d.url.User.Username(), "PGPASSWORD": password,
		"PGDATABASE": d.name, "PGSSLMODE": "disable", "PGOPTIONS": "-c search_path=east",
	} {
		t.Setenv(name, value)
	}
	must(t, put(t.Context(), openPostgreSQL(t, "postgres://"), "n1"))
	must(t, put(t.Context(), openPostgreSQL(t, "postgresql://?search_path=west"), "n1"))
	d.run(`SELECT FROM east.baremetal_records, west.baremetal_records`)
	if n := d.count(countTables); n != 4 {
		t.Errorf("%d tables, want two in each schema", n)
	}
	wantPermanentError(t, listAll(t.Context(), openPostgreSQL(t, "postgres://?search_path=north")), "create the schema")
}

func TestPostgreSQL_SortsBytewiseInAnyLocale(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	must(t, put(t.Context(), d.open(), "n1"))
	if d.count(`SELECT count(*) FROM information_schema.columns WHERE table_name = 'baremetal_records' AND column_name = 'name' AND collation_name = 'C'`) != 1 {
		t.Error("names follow the database's own collation")
	}
}

func TestPostgreSQL_BusyClientsShareCommitsOnFewConnections(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	const clients, names = 3, 300
	stores := [clients]*PostgreSQL{d.open(), d.open(), d.open()}
	done := make(chan error)
	go func() {
		// Every client wants every name, in an order of its own: row locks alone would deadlock.
		done <- parallel(clients*names, func(i int) error {
			s, name := stores[i%clients], fmt.Sprint("n", i/clients*[clients]int{1, 7, names - 1}[i%clients]%names)
			if err := put(t.Context(), s, name); err != nil && !errors.Is(err, store.ErrExists) {
				return err
			}
			_, err := s.Get(t.Context(), store.KindServer, name)
			return err
		})
	}()
	most := 0
	for busy := true; busy; most = max(most, d.count(countSessions)) {
		select {
		case err := <-done:
			must(t, err)
			busy = false
		case <-time.After(10 * time.Millisecond):
		}
	}
	if most == 0 || most > 2*clients {
		t.Errorf("%d clients had up to %d connections, want at most two each", clients, most)
	}
	if records, commits := d.count(countRecords), d.count(`SELECT count(DISTINCT xmin::text) FROM baremetal_records`); records != names || commits > names/2 {
		t.Errorf("%d records from %d commits, want %d from far fewer", records, commits, names)
	}
	d.waitFor(countSessions, 0)
	must(t, put(t.Context(), stores[0], "after-a-rest"))
}

func TestPostgreSQL_AppliesOneOfAGroupsWritesToARecord(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	s := d.open()
	must(t, put(t.Context(), s, "n1"))
	n1, err := s.Get(t.Context(), store.KindServer, "n1")
	must(t, err)

	var batch []*write[change]
	for i, verb := range []string{"delete", "update", "update", "delete"} {
		batch = append(batch, &write[change]{change: change{verb: verb, record: n1, version: fmt.Sprint("v", i)}})
	}
	conn, err := s.connectToWrite()
	must(t, err)
	defer conn.Release()
	must(t, commit(conn, batch))
	var winners []change
	for _, w := range batch {
		if w.applied {
			winners = append(winners, w.change)
		}
	}
	stored, err := s.Get(t.Context(), n1.Kind, n1.Name)
	if len(winners) != 1 || winners[0].verb == "delete" != errors.Is(err, store.ErrNotFound) || err == nil && stored.Version != winners[0].version {
		t.Errorf("applied %v, and the store has %q, %v", winners, stored, err)
	}
}
