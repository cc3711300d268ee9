package sqlstore

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storetest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// route is a line for PgBouncer's [databases] section that leads to the database's server.
func (d database) route(name, options string) string {
	return fmt.Sprintf("%s = host=%s port=%s %s", name, d.url.Hostname(), d.url.Port(), options)
}

// at returns the database as it is reached at an endpoint, over verified TLS.
func (d database) at(e teststores.Endpoint) database {
	d.url.Host, d.url.RawQuery = e.Address, "sslmode=verify-full&sslrootcert="+e.CertFile
	return d
}

func wantUnavailable(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want one that is retried and says %q", err, want)
	}
}

func TestPgBouncer(t *testing.T) {
	t.Parallel()
	// In transaction mode, the clients outnumber the server connections and so must share them.
	for mode, poolSize := range map[string]string{"transaction": "2", "session": "20"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			pooler := teststores.PgBouncer(t, []string{newDatabase(t).route("*", "")},
				"pool_mode = "+mode, "default_pool_size = "+poolSize, "client_tls_sslmode = require")
			storetest.Run(t, func(t *testing.T) storetest.Connect {
				d := newDatabase(t).at(pooler)
				return func() (store.Store, error) { return NewPostgreSQL(d.url.String()) }
			})
		})
	}
}

func TestPgBouncer_PermanentFailuresAreNotRetried(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	password, _ := d.url.User.Password()
	for _, mode := range []string{"transaction", "session"} {
		pooler := teststores.PgBouncer(t, []string{
			d.route(d.name, ""), d.route("dropped", ""), d.route("stale", "dbname="+d.name+" user=postgres password=hunter2"),
		}, "pool_mode = "+mode, "client_tls_sslmode = require")
		fill := strings.NewReplacer("HOST", pooler.Address, "DB", d.name, "PASSWORD", password, "CERT", pooler.CertFile)
		for location, want := range map[string]string{
			"fleet:hunter2@HOST/DB": "password was refused",
			"fleet:hunter2@HOST/DB?sslmode=verify-full&sslrootcert=CERT": "password was refused",
			"stranger:hunter2@HOST/DB":                                   "password was refused",
			"fleet:PASSWORD@HOST/missing":                                "[databases]",
			"fleet:PASSWORD@HOST/dropped":                                "CREATE DATABASE",
			"fleet:PASSWORD@HOST/stale":                                  "password was refused",
			"fleet:PASSWORD@HOST/DB?sslmode=disable":                     "requires TLS",
			"fleet:PASSWORD@HOST/DB?sslmode=verify-full":                 "TLS failed",
			"fleet:PASSWORD@HOST/DB?search_path=east":                    "ALTER ROLE",
		} {
			t.Run(mode+"/"+location, func(t *testing.T) {
				// This goes through the retry loop, which would turn a transient error into an outage.
				err := store.NewDB(openPostgreSQL(t, "postgres://"+fill.Replace(location))).Servers.Create(t.Context(), &store.Server{Name: "n1"})
				wantPermanentError(t, err, want)
				if text := fmt.Sprint(err); strings.Contains(text, "hunter2") || strings.Contains(text, password) {
					t.Errorf("the password is in %v", err)
				}
			})
		}
	}
}

func TestPgBouncer_TransientFailuresAreRetried(t *testing.T) {
	t.Parallel()
	t.Run("too many clients", func(t *testing.T) {
		t.Parallel()
		d := newDatabase(t)
		d = d.at(teststores.PgBouncer(t, []string{d.route(d.name, "")}, "max_client_conn = 1"))
		other, s := d.open(), d.open()
		must(t, store.NewDB(other).Servers.Create(t.Context(), &store.Server{Name: "n0"}))
		held, err := other.pool.Acquire(t.Context())
		must(t, err)
		wantUnavailable(t, put(t.Context(), s, "n1"), "no free connections")
		held.Release()
		must(t, other.Close())
		must(t, store.NewDB(s).Servers.Create(t.Context(), &store.Server{Name: "n1"}))
	})
	t.Run("the server is full", func(t *testing.T) {
		t.Parallel()
		d := newDatabase(t)
		d.run(`ALTER DATABASE ` + d.name + ` CONNECTION LIMIT 0`)
		s := d.at(teststores.PgBouncer(t, []string{d.route(d.name, "")}, "server_login_retry = 0.2")).open()
		wantUnavailable(t, put(t.Context(), s, "n1"), "too many connections")
		wantUnavailable(t, put(t.Context(), s, "n1"), "")
		d.run(`ALTER DATABASE ` + d.name + ` CONNECTION LIMIT -1`)
		must(t, store.NewDB(s).Servers.Create(t.Context(), &store.Server{Name: "n1"}))
	})
	t.Run("the server's reply is lost", func(t *testing.T) {
		t.Parallel()
		d, proxy := newDatabase(t).behindProxy()
		s := d.at(teststores.PgBouncer(t, []string{d.route(d.name, "")}, "pool_mode = transaction")).open()
		proxy.LoseReplyTo("lost-reply")
		wantUnavailable(t, put(t.Context(), s, "lost-reply"), "08P01")
		must(t, listAll(t.Context(), s))
	})
}

// These messages are from PgBouncer's source. The release that the other tests run sends none of them.
func TestPgBouncer_MessagesOfLaterReleases(t *testing.T) {
	t.Parallel()
	classify := func(message string) error {
		return classifyPostgreSQLError(&pgconn.PgError{Code: "08P01", Message: message})
	}
	const cached = "server login has been failing, cached error: %s (server_login_retry)"
	wantPermanentError(t, classify(fmt.Sprintf(cached, `database "fleet" does not exist`)), "CREATE DATABASE")
	wantPermanentError(t, classify("unsupported startup parameter in options: search_path"), "ALTER ROLE")
	wantUnavailable(t, classify(fmt.Sprintf(cached, "the database system is starting up")), "starting up")
	wantUnavailable(t, classify("client connections exceeded (max_db_client_connections)"), "no free connections")
	wantUnavailable(t, classify("pooler is shutting down"), "shutting down")
}
