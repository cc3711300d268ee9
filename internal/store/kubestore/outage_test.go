package kubestore_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// failures are the ways in which a reply goes missing.
var failures = map[string]func(*proxy, http.ResponseWriter){
	"connection cut": func(p *proxy, _ http.ResponseWriter) { p.server.CloseClientConnections() },
	"half a reply": func(_ *proxy, w http.ResponseWriter) {
		_, _ = w.Write([]byte(`{"metadata":`))
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	},
	"429": retryAfter(http.StatusTooManyRequests),
	"500": retryAfter(http.StatusInternalServerError),
	"504": retryAfter(http.StatusGatewayTimeout),
}

func retryAfter(code int) func(*proxy, http.ResponseWriter) {
	return func(_ *proxy, w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
	}
}

func TestLostReply_IsSettledByReadingBack(t *testing.T) {
	t.Parallel()
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			location := teststores.Kubernetes(t)
			var lose atomic.Bool
			var p *proxy
			p = newProxy(t, location, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
				if r.Method == http.MethodGet || !lose.Swap(false) {
					apiServer.ServeHTTP(w, r)
					return
				}
				apiServer.ServeHTTP(httptest.NewRecorder(), r)
				fail(p, w)
			})
			db, direct := store.NewDB(open(t, p.Place)), open(t, location)
			wantSettled := func(version string) {
				t.Helper()
				stored, err := direct.Get(t.Context(), store.KindServer, "n1")
				if lose.Swap(true) || stored.Version != version || err != nil && !errors.Is(err, store.ErrNotFound) {
					t.Fatalf("stored version %q (%v), want %q after a lost reply", stored.Version, err, version)
				}
			}

			lose.Store(true)
			n1 := &store.Server{Name: "n1"}
			check(t, db.Servers.Create(t.Context(), n1))
			wantSettled(n1.Version())

			decisions := 0
			n1, err := db.Servers.Change(t.Context(), "n1", func(*store.Server) error { decisions++; return nil })
			check(t, err)
			wantSettled(n1.Version())
			if decisions != 1 {
				t.Errorf("the change was made %d times: its own write was taken for a conflict", decisions)
			}

			_, err = db.Servers.Change(t.Context(), "n1", func(*store.Server) error { return store.ErrDeleteRecord })
			check(t, err)
			wantSettled("")
		})
	}
}

func TestOutage_IsRiddenOut(t *testing.T) {
	t.Parallel()
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var toFail atomic.Int64
			var p *proxy
			p = newProxy(t, teststores.Kubernetes(t), func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
				if toFail.Add(-1) >= 0 {
					fail(p, w)
					return
				}
				apiServer.ServeHTTP(w, r)
			})
			db := store.NewDB(open(t, p.Place))
			toFail.Store(2) // Before the first contact.
			id, err := db.EnsureID(t.Context())
			check(t, err)
			toFail.Store(2)
			check(t, db.Expect(t.Context(), id))
		})
	}
}

func TestOutage_SilenceAndRefusedConnectionsAreUnavailable(t *testing.T) {
	t.Parallel()
	p := newProxy(t, teststores.Kubernetes(t), func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	s := open(t, p.Place)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := s.Create(ctx, server("n1")); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a silent server: %v, want unavailable", err)
	}
	p.server.CloseClientConnections()
	p.server.Close()
	if _, err := s.Create(t.Context(), server("n1")); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a stopped server: %v, want unavailable", err)
	}
}
