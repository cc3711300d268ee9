package acctest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// firstReleaseCommit is the release that wrote store format 1.
const firstReleaseCommit = "b1f27e9e09c4c95f104c7dde4fb1c99b2cf4efdf"

// FirstRelease returns the folder that has the first release's provider and baremetalctl. They are built from git history,
// once for each checkout. Without that history the test is skipped, or fails in CI.
func FirstRelease(t testing.TB) string {
	t.Helper()
	Require(t)
	dir := filepath.Join(Root(), ".tools", "releases", firstReleaseCommit)
	firstReleaseBuild.Lock()
	defer firstReleaseBuild.Unlock()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	if err := runIn(Root(), "git", "cat-file", "-e", firstReleaseCommit); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this test builds commit %.7s, which this checkout lacks; run `git fetch --unshallow` (%v)", firstReleaseCommit, err)
	}
	if err := buildCommit(firstReleaseCommit, t.TempDir(), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

var firstReleaseBuild sync.Mutex

// buildCommit moves the programs into place in one step, since other test binaries may be building them too.
func buildCommit(commit, source, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), "building-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := runIn(Root(), "git", "archive", "--output", filepath.Join(source, "source.tar"), commit); err != nil {
		return err
	}
	if err := runIn(source, "tar", "-xf", "source.tar"); err != nil {
		return err
	}
	if err := runIn(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", staging, ".", "./tools/baremetalctl"); err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !os.IsExist(err) {
		return err
	}
	return nil
}

func runIn(dir, program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
