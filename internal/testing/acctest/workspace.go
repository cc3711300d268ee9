package acctest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

// RequiredProviders names the provider's source. A Workspace adds it to every configuration.
const RequiredProviders = `terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}
`

// Workspace is a folder in which Terraform and the provider run as processes of their own.
type Workspace struct {
	t   testing.TB
	Dir string
	// Env is all that they see of an environment, so they find no kubeconfig, store or login but the test's.
	Env []string

	home string
}

// NewWorkspace makes an empty workspace.
func NewWorkspace(t testing.TB) *Workspace {
	t.Helper()
	Require(t)
	home := t.TempDir()
	w := &Workspace{t: t, Dir: t.TempDir(), home: home, Env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(home, "terraformrc"),
		// These processes are short-lived, and the suite starts hundreds. The keys for the plugin's socket would take half their time.
		"GOGC=400", "TF_DISABLE_PLUGIN_TLS=1",
	}}
	return w.UseThisRelease()
}

// UseThisRelease makes the next commands run the provider under test.
func (w *Workspace) UseThisRelease() *Workspace {
	w.t.Helper()
	return w.useProvider(filepath.Dir(Build(w.t, ".", "terraform-provider-baremetal")))
}

// UseFirstRelease makes the next commands run the first release's provider.
func (w *Workspace) UseFirstRelease() *Workspace {
	w.t.Helper()
	return w.useProvider(FirstRelease(w.t))
}

func (w *Workspace) useProvider(dir string) *Workspace {
	w.t.Helper()
	w.write(filepath.Join(w.home, "terraformrc"), fmt.Sprintf("provider_installation {\n  dev_overrides { \"baremetal-tf/baremetal\" = %q }\n}\n", dir))
	return w
}

func (w *Workspace) write(path, text string) {
	w.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		w.t.Fatal(err)
	}
}

// File writes a file in the workspace.
func (w *Workspace) File(name, text string) *Workspace {
	w.t.Helper()
	w.write(filepath.Join(w.Dir, name), text)
	return w
}

// Read returns a file of the workspace.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	text, err := fs.ReadFile(os.DirFS(w.Dir), name)
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}

// Copy makes a new workspace that has these files of this one, and nothing else of it.
func (w *Workspace) Copy(names ...string) *Workspace {
	w.t.Helper()
	other := NewWorkspace(w.t)
	for _, name := range names {
		other.File(name, w.Read(name))
	}
	return other
}

// Config replaces main.tf.
func (w *Workspace) Config(parts ...string) *Workspace {
	w.t.Helper()
	return w.File("main.tf", RequiredProviders+strings.Join(parts, "\n"))
}

// Apply runs `terraform apply`.
func (w *Workspace) Apply(args ...string) Result { return w.StartApply(args...).Wait() }

// StartApply starts `terraform apply`.
func (w *Workspace) StartApply(args ...string) *Process {
	return w.Start(slices.Concat([]string{"apply", "-auto-approve", "-json"}, args)...)
}

// Destroy runs `terraform destroy`.
func (w *Workspace) Destroy(args ...string) Result {
	return w.Apply(append([]string{"-destroy"}, args...)...)
}

// Plan runs `terraform plan`, and saves the plan as tfplan.
func (w *Workspace) Plan(args ...string) Result {
	return w.Run(slices.Concat([]string{"plan", "-json", "-out=tfplan"}, args)...)
}

// Run runs any Terraform command. With -json, the Result has its diagnostics and changes.
func (w *Workspace) Run(args ...string) Result { return w.Start(args...).Wait() }

// SavedPlan returns the plan that Plan saved last.
func (w *Workspace) SavedPlan() *tfjson.Plan {
	w.t.Helper()
	var plan tfjson.Plan
	if err := json.Unmarshal([]byte(w.Run("show", "-json", "tfplan").OK().Stdout), &plan); err != nil {
		w.t.Fatal(err)
	}
	return &plan
}

// State returns the attributes of a root-module resource, such as `baremetal_server.n1`,
// `baremetal_server.all["n1"]` or `data.baremetal_health.n1`, or nil if the state has none.
func (w *Workspace) State(address string) map[string]any {
	w.t.Helper()
	var state struct {
		Resources []struct {
			Mode, Type, Name string
			Instances        []struct {
				Key        json.RawMessage `json:"index_key"`
				Attributes map[string]any
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if errors.Is(err, os.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	}
	if err := errors.Join(err, json.Unmarshal(text, &state)); err != nil {
		w.t.Fatal(err)
	}
	for _, resource := range state.Resources {
		name := strings.TrimPrefix(resource.Mode+"."+resource.Type+"."+resource.Name, "managed.")
		for _, instance := range resource.Instances {
			if instance.Key == nil && address == name || address == fmt.Sprintf("%s[%s]", name, instance.Key) {
				return instance.Attributes
			}
		}
	}
	return nil
}
