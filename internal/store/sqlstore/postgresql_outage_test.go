package sqlstore

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// behindProxy returns the database as it is reached through a proxy.
func (d database) behindProxy() (database, *teststores.Proxy) {
	proxy := teststores.NewProxy(d.t, d.url.Host)
	d.url.Host = proxy.Address
	return d, proxy
}

func TestPostgreSQL_RidesOutAnOutage(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(database, *teststores.Proxy) (end func()){
		"network": func(_ database, proxy *teststores.Proxy) func() {
			proxy.Down()
			return proxy.Up
		},
		"too many connections": func(d database, _ *teststores.Proxy) func() {
			d.run(`ALTER DATABASE ` + d.name + ` CONNECTION LIMIT 0`)
			return func() { d.run(`ALTER DATABASE ` + d.name + ` CONNECTION LIMIT -1`) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, proxy := newDatabase(t).behindProxy()
			s := d.open()
			must(t, put(t.Context(), s, "n1"))
			end := begin(d, proxy)
			d.run(strings.Replace(countSessions, "count(*)", "pg_terminate_backend(pid, 60000)", 1))
			for range 2 { // First on the connection that was lost, then on a new one.
				for _, err := range []error{put(t.Context(), s, "n2"), listAll(t.Context(), s)} {
					if !errors.Is(err, store.ErrUnavailable) {
						t.Fatalf("during the outage: %v, want ErrUnavailable", err)
					}
				}
			}

			done := make(chan error)
			go func() { done <- store.NewDB(s).Servers.Create(t.Context(), &store.Server{Name: "n2"}) }()
			select {
			case err := <-done:
				t.Fatalf("the write did not wait: %v", err)
			case <-time.After(200 * time.Millisecond):
			}
			end()
			must(t, <-done)
			if n := d.count(countRecords); n != 2 {
				t.Errorf("%d records, want 2", n)
			}
		})
	}
}

func TestPostgreSQL_WriteWhoseReplyWasLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	d, proxy := newDatabase(t).behindProxy()
	db := store.NewDB(d.open())
	_, err := db.EnsureID(t.Context())
	must(t, err)
	d.run(`CREATE TABLE changes (verb text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO changes VALUES (TG_OP); RETURN NULL; END';
		CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON baremetal_records FOR EACH ROW EXECUTE FUNCTION note()`)

	n1 := &store.Server{Name: "n1"}
	change := func(decision error) error {
		_, err := db.Servers.Change(t.Context(), n1.Name, func(*store.Server) error { return decision })
		return err
	}
	for i, write := range []func() error{
		func() error { return db.Servers.Create(t.Context(), n1) },
		func() error { return change(nil) },
		func() error { return change(store.ErrDeleteRecord) },
	} {
		// The verb after its length is in a write's values, and not in the statement's text.
		lost := proxy.LoseReplyTo("\x00\x06" + []string{"create", "update", "delete"}[i])
		must(t, write())
		select {
		case <-lost:
		default:
			t.Fatalf("write %d lost no reply", i+1)
		}
		if n := d.count(`SELECT count(*) FROM changes`); n != i+1 {
			t.Fatalf("%d writes changed the table %d times", i+1, n)
		}
	}
}

func TestPostgreSQL_LastingOutageIsAClearError(t *testing.T) {
	t.Parallel()
	d, proxy := newDatabase(t).behindProxy()
	proxy.Down()
	synctest.Test(t, func(t *testing.T) {
		db := store.NewDB(openPostgreSQL(t, d.url.String()))
		err := db.Servers.Create(t.Context(), &store.Server{Name: "n1"})
		password, _ := d.url.User.Password()
		if !errors.As(err, new(*store.OutageError)) || !strings.Contains(err.Error(), proxy.Address+"/"+d.name+" did not answer") ||
			strings.Contains(err.Error(), password) {
			t.Errorf("error %v, want an outage that names the store without its password", err)
		}
	})
}

func TestPostgreSQL_FrozenClientBlocksNobody(t *testing.T) {
	t.Parallel()
	direct := newDatabase(t)
	d, proxy := direct.behindProxy()
	s, other := d.open(), direct.open()
	must(t, put(t.Context(), s, "n1"))
	n1, err := s.Get(t.Context(), store.KindServer, "n1")
	must(t, err)

	frozen, done := proxy.FreezeAt("halfway"), make(chan error)
	go func() {
		unsent := n1
		unsent.Data = []byte(`"halfway"`)
		_, err := s.Update(t.Context(), unsent)
		done <- err
	}()
	<-frozen
	version, err := other.Update(t.Context(), n1)
	must(t, err)
	proxy.Down()
	if err := <-done; !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("the frozen write: %v, want ErrUnavailable", err)
	}
	if stored, err := other.Get(t.Context(), n1.Kind, n1.Name); err != nil || stored.Version != version {
		t.Errorf("the store has %q, %v; want the other client's write", stored, err)
	}
}
