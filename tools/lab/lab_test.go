//go:build lab

// Package lab_test boots real firmware and a real system behind the simulated BMCs. Run it with `make test-lab`.
package lab_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// bootTimeout is several times what the slowest boot takes, so that a loaded machine passes.
const bootTimeout = 6 * time.Minute

// image returns the path of a file that images.sh builds.
func image(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(acctest.Root(), ".tools", "lab", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make test-lab`, which builds the images: %v", err)
	}
	return path
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(bootTimeout); !done(); time.Sleep(100 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
