// Package programs finds the external programs that tests need.
//
// If a program is missing, the test is skipped on a developer's machine but fails in CI, so that CI never passes by skipping
// tests.
package programs

import (
	"os"
	"os/exec"
	"testing"
)

// Find returns the path of a program that tools/setup/install.sh installs under this name. Without it the test skips, or fails in CI.
func Find(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not on the PATH: run `make test`, which installs it", name)
	}
	return path
}
