// Package acctest supports acceptance tests, which run the real Terraform against simulated BMCs and real stores.
//
// A Lab is one test's BMCs and store, and a Workspace is a Terraform working directory that uses them. A Gate pauses an
// apply at a chosen BMC write, so that a test can kill it or race it with another at a known step.
package acctest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Root returns the checkout's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Require skips an acceptance test unless TF_ACC is set. In CI it fails instead.
func Require(t testing.TB) {
	t.Helper()
	if os.Getenv("TF_ACC") != "" {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatal("TF_ACC is not set; run `make test`")
	}
	t.Skip("acceptance tests run under `make test`")
}

// Terraform returns the program under test.
func Terraform() string { return cmp.Or(os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform") }

var builds sync.Map

// Build compiles a package of this module, once for each test binary, and returns the program's path.
// It is built as users get it: the race detector would slow each of a provider's many starts.
func Build(t testing.TB, pkg, name string) string {
	t.Helper()
	build, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		program := filepath.Join(Root(), ".tools", "test", filepath.Base(os.Args[0]), name)
		cmd := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", program, pkg)
		cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
		}
		return program, nil
	}))
	program, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return program
}
