package acctest

import (
	"context"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// release is the first line of `terraform version`, such as "Terraform v1.15.5" or "OpenTofu v1.11.5".
var release = sync.OnceValues(func() (string, error) {
	cmd := exec.CommandContext(context.Background(), Terraform(), "version")
	cmd.Env = []string{"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + os.DevNull}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s version: %w", Terraform(), err)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line, nil
})

// RequireTerraform skips a test on OpenTofu, and on a Terraform older than oldest, such as "1.14".
// In CI it fails instead, except in the runs of `make test-core`, which are meant for those programs.
func RequireTerraform(t testing.TB, oldest string) {
	t.Helper()
	Require(t)
	found, err := release()
	if err != nil {
		t.Fatal(err)
	}
	if isTerraformFrom(found, oldest) {
		return
	}
	if os.Getenv("CI") != "" && os.Getenv("ACCTEST_CORE") == "" {
		t.Fatalf("this test needs Terraform %s or later, and CI runs it on %s", oldest, found)
	}
	t.Skipf("this test needs Terraform %s or later, not %s", oldest, found)
}

// TerraformBefore reports whether the program under test is Terraform, and older than a version such as "1.11".
func TerraformBefore(t testing.TB, oldest string) bool {
	t.Helper()
	found, err := release()
	if err != nil {
		t.Fatal(err)
	}
	return strings.HasPrefix(found, "Terraform ") && !isTerraformFrom(found, oldest)
}

// RefreshBeforeRemoval saves a refreshed state where Terraform would otherwise plan a removed resource from the old one, as 1.9 to 1.11 do.
func (w *Workspace) RefreshBeforeRemoval() {
	w.t.Helper()
	if TerraformBefore(w.t, "1.12") && !TerraformBefore(w.t, "1.9") {
		w.Apply("-refresh-only").OK()
	}
}

// Terraform numbers its releases as Go does.
func isTerraformFrom(release, oldest string) bool {
	number, isTerraform := strings.CutPrefix(release, "Terraform v")
	return isTerraform && version.Compare("go"+number, "go"+oldest) >= 0
}
