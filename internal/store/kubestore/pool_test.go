package kubestore_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// One pool serves every check, as its thousand writes are most of this package's cost.
func TestPoolOfAThousand(t *testing.T) {
	t.Parallel()
	const size, writeSlots = 1000, 8
	location := teststores.Kubernetes(t)
	direct := open(t, location)
	claim := create(t, direct, store.Record{Kind: store.KindClaim, Name: "pool", Data: []byte(`{}`)})

	var writes, pages atomic.Int64
	var betweenPages atomic.Pointer[func(http.ResponseWriter) (answered bool)]
	full, gate := make(chan struct{}), make(chan struct{})
	p := newProxy(t, location, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.Method == http.MethodPost {
			if writes.Add(1) == writeSlots {
				close(full)
			}
			<-gate
		}
		if r.URL.Query().Has("limit") {
			pages.Add(1)
		}
		if r.URL.Query().Has("continue") {
			if hook := betweenPages.Swap(nil); hook != nil && (*hook)(w) {
				return
			}
		}
		apiServer.ServeHTTP(w, r)
	})
	s := open(t, p.Place)
	release := sync.OnceFunc(func() { close(gate) })
	defer release()

	records := make([]store.Record, size)
	var group errgroup.Group
	for i := range records {
		group.Go(func() (err error) {
			records[i] = server(fmt.Sprintf("n%04d", i))
			records[i].Holder, records[i].Labels = fmt.Sprint("claim-", i%10), map[string]string{"rack": fmt.Sprint(i % 20)}
			records[i].Version, err = s.Create(t.Context(), records[i])
			return err
		})
	}

	t.Run("a heartbeat passes the waiting writes", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		select {
		case <-full:
		case <-ctx.Done():
			t.Fatalf("%d writes in flight, want %d", writes.Load(), writeSlots)
		}
		_, err := s.Get(ctx, claim.Kind, claim.Name)
		check(t, err)
		_, err = s.Update(ctx, claim)
		check(t, err)
		_, err = s.List(ctx, store.KindServer, store.Filter{})
		check(t, err)
		if writes.Load() != writeSlots {
			t.Errorf("%d writes in flight, want %d", writes.Load(), writeSlots)
		}
	})
	release()
	check(t, group.Wait())
	if writes.Load() != size || p.connections.Load() != 1 {
		t.Errorf("%d writes over %d connections, want %d over one", writes.Load(), p.connections.Load(), size)
	}

	t.Run("the API server filters", func(t *testing.T) {
		for want, filter := range map[int]store.Filter{100: {Holder: new("claim-3")}, 50: {Labels: map[string]string{"rack": "3"}}} {
			pages.Store(0)
			if got, err := s.List(t.Context(), store.KindServer, filter); err != nil || len(got) != want || pages.Load() != 1 {
				t.Errorf("%d records in %d pages (%v), want %d in one", len(got), pages.Load(), err, want)
			}
		}
	})

	t.Run("pages are of one moment", func(t *testing.T) {
		last := records[size-1]
		betweenPages.Store(new(func(http.ResponseWriter) bool {
			if err := direct.Delete(t.Context(), last.Kind, last.Name, last.Version); err != nil {
				t.Error(err)
			}
			return false
		}))
		got, err := s.List(t.Context(), store.KindServer, store.Filter{})
		if err != nil || len(got) != size || betweenPages.Load() != nil {
			t.Errorf("%d records (%v), want %d in several pages", len(got), err, size)
		}
	})

	t.Run("an expired list starts again", func(t *testing.T) {
		betweenPages.Store(new(func(w http.ResponseWriter) bool {
			http.Error(w, `{"kind":"Status","reason":"Expired"}`, http.StatusGone)
			return true
		}))
		got, err := store.NewDB(s).Servers.List(t.Context(), store.Filter{})
		if err != nil || len(got) < size-1 || len(got) > size || betweenPages.Load() != nil {
			t.Errorf("%d records (%v), want each once", len(got), err)
		}
	})
}
