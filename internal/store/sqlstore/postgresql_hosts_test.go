package sqlstore

import (
	"errors"
	"net/url"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestPostgreSQL_SeveralHostsLeadToTheOneThatAcceptsWrites(t *testing.T) {
	d, primary := newDatabase(t).behindProxy()
	standby := teststores.NewStandby(t, d.name)
	both := func(login *url.Userinfo, query string) *PostgreSQL {
		return openPostgreSQL(t, "postgres://"+login.String()+"@"+standby.Address+","+primary.Address+"/"+d.name+query)
	}
	// Only the primary has n1.
	wantStandby := func(s *PostgreSQL) {
		t.Helper()
		if _, err := s.Get(t.Context(), store.KindServer, "n1"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("reading from the standby: %v, want no such record", err)
		}
		wantUnavailable(t, put(t.Context(), s, "n2"), "the server is read-only")
	}

	must(t, put(t.Context(), both(d.url.User, ""), "n1"))
	if n := d.count(countRecords); n != 1 {
		t.Errorf("the primary has %d records, want 1", n)
	}
	wantStandby(d.at(standby.Endpoint).open())
	wantStandby(both(d.url.User, "?target_session_attrs=any"))
	t.Setenv("PGTARGETSESSIONATTRS", "any")
	wantStandby(both(d.url.User, ""))
	t.Setenv("PGTARGETSESSIONATTRS", "")

	// The standby's answer must not hide what the primary says.
	d.run(`REVOKE CONNECT ON DATABASE ` + d.name + ` FROM PUBLIC, fleet`)
	wantPermanentError(t, listAll(t.Context(), both(d.url.User, "")), "it needs CONNECT")

	primary.Down()
	s := both(d.url.User, "")
	wantUnavailable(t, listAll(t.Context(), s), "no host accepts writes")
	wantPermanentError(t, listAll(t.Context(), both(url.UserPassword("fleet", "hunter2"), "")), "password was refused")
	standby.Promote(t)
	must(t, put(t.Context(), s, "n2"))
	must(t, put(t.Context(), d.at(standby.Endpoint).open(), "n3"))
}

func TestPostgreSQL_ReconnectsWhenItsSessionBecomesReadOnly(t *testing.T) {
	t.Parallel()
	s := newDatabase(t).open()
	must(t, put(t.Context(), s, "n1"))
	_, err := s.pool.Exec(t.Context(), `SET default_transaction_read_only = on`)
	must(t, err)
	wantUnavailable(t, put(t.Context(), s, "n2"), "the server is read-only")
	must(t, put(t.Context(), s, "n2"))
}
