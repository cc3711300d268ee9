//go:build lab

// Package lab_test boots real firmware and a real system behind the simulated BMCs. Run it with `make test-lab`.
package lab_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// bootTimeout is several times what the slowest boot takes, so that a loaded machine passes.
const bootTimeout = 10 * time.Minute

// image returns the path of a file that images.sh builds.
func image(t *testing.T, name string) string {
	t.Helper()
	return built(t, ".tools/lab/"+name)
}

func built(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(acctest.Root(), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make test-lab`, which builds the images: %v", err)
	}
	return path
}

// reservePort returns a port for the provider's file server.
func reservePort(t *testing.T) int {
	t.Helper()
	port, err := simtest.Start(t, bmcsim.Options{}).ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(bootTimeout); !done(); time.Sleep(100 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
