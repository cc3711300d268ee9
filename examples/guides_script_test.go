package examples_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// The script runs as the guide prints it: with the real simulator, and a provider that `terraform init` installs.
func TestGuides_TerraformTestRunsAModuleOnTheSimulator(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.13")
	w, tools := acctest.NewWorkspace(t), t.TempDir()
	terraform, err := exec.LookPath(acctest.Terraform())
	plugin := filepath.Join(tools, "registry.terraform.io/baremetal-tf/baremetal/0.0.1", runtime.GOOS+"_"+runtime.GOARCH)
	if err := errors.Join(err,
		os.CopyFS(w.Dir, os.DirFS("guides/testing-modules")), os.MkdirAll(plugin, 0o700),
		os.Symlink(terraform, filepath.Join(tools, "terraform")),
		os.Symlink(acctest.Build(t, "./tools/bmcsim", "bmcsim"), filepath.Join(tools, "bmcsim")),
		os.Symlink(acctest.Build(t, ".", "terraform-provider-baremetal"), filepath.Join(plugin, "terraform-provider-baremetal_v0.0.1")),
	); err != nil {
		t.Fatal(err)
	}
	w.File("terraformrc", acctest.Block("provider_installation", fmt.Sprintf("filesystem_mirror { path = %q }", tools)))

	script := exec.CommandContext(t.Context(), "bash", "test.sh", "-no-color")
	script.Dir = w.Dir
	script.Env = append(w.Env, "PATH="+tools+":"+os.Getenv("PATH"), "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "terraformrc"))
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }
	out, err := script.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "3 passed, 0 failed") || strings.Contains(string(out), "deprecated") {
		t.Fatalf("test.sh: %v\n%s", err, out)
	}
	if log, want := w.Read("bmcsim.log"), "boots: 3 (not from disk: 3), failed logins: 0, open sessions: 0, machines left on: 0"; !strings.Contains(log, want) {
		t.Errorf("the simulator's log lacks %q:\n%s", want, log)
	}
}
