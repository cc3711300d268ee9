// Package teststores gives tests real, empty stores. A server is started on loopback by the
// first test that needs it, is shared by the test binary, and ends with it.
package teststores

import (
	"path/filepath"
	"testing"
)

// Place is where one test's store is.
type Place struct {
	URL        string
	Kubeconfig string
}

// Kinds is every kind of store, by name.
var Kinds = map[string]func(testing.TB) Place{"sqlite": SQLite, "postgresql": PostgreSQL, "kubernetes": Kubernetes}

// Each runs a test on a new store of every kind, in parallel.
func Each(t *testing.T, test func(*testing.T, Place)) {
	t.Helper()
	for name, place := range Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, place(t))
		})
	}
}

// SQLite returns a file that does not exist yet.
func SQLite(t testing.TB) Place {
	return Place{URL: "sqlite:" + filepath.Join(t.TempDir(), "fleet.db")}
}
