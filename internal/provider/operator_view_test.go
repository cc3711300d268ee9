package provider_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// Only the output for people folds warnings, so this does not read Terraform's JSON.
func TestWarnings_TerraformPrintsEveryUnreachableServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(4)
	for _, b := range bmcs {
		r.declared[b.Name()] = []string{fmt.Sprintf("labels = { name = %q }", b.Name())}
	}
	r.configureWithServers().Apply().Quiet()
	pools := r.newWorkspace(pool("web", 2, selectServers("n1", "n2")), pool("db", 2, selectServers("n3", "n4")))
	pools.Apply().Quiet()
	for _, b := range bmcs {
		b.SetFaults(bmcsim.Faults{Dead: true})
	}
	for w, want := range map[*acctest.Workspace]int{r.Workspace: len(bmcs), pools: 2} {
		printed := w.Run("plan", "-no-color").OK().Stdout
		if got := strings.Count(printed, "Warning: The BMC is unreachable"); got != want || strings.Contains(printed, "more similar warning") {
			t.Errorf("got %d warnings, want %d and none folded:\n%s", got, want, printed)
		}
		for _, b := range bmcs {
			if !strings.Contains(printed, b.Address()) {
				t.Errorf("%s is not named:\n%s", b.Name(), printed)
			}
		}
	}
}

func TestServer_AChangeLeavesUnrelatedAttributesKnown(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(4)
	r.configure(r.Servers()).Apply().Quiet()
	moved := bmcs[1].Address() + bmcsim.SystemPath

	r.configure(
		serverAt("n1", bmcs[0].Address(), `labels = { rack = "r9" }`, `cordoned = true`), serverAt("n2", moved),
		serverAt("n3", bmcs[2].Address(), `require_wipe = true`), serverAt("n4", bmcs[3].Address(), `revision = "repaired"`),
	).Plan().Quiet()
	want := map[string][]string{
		"n3": {"needs_wipe"},
		"n4": {"hardware", "hardware_changed", "health", "needs_wipe", "phase", "power_state", "quarantine_reason", "reachable", "state"},
	}
	for _, change := range r.SavedPlan().ResourceChanges {
		unknown := change.Change.AfterUnknown.(map[string]any)
		maps.DeleteFunc(unknown, func(_ string, value any) bool { return !strings.Contains(fmt.Sprint(value), "true") })
		if got := slices.Sorted(maps.Keys(unknown)); !change.Change.Actions.Update() || !slices.Equal(got, want[change.Name]) {
			t.Errorf("%s: got %v with %q unknown, want an update with %q", change.Name, change.Change.Actions, got, want[change.Name])
		}
	}

	// What changes after the plan must not make the apply inconsistent, and shows at the next refresh.
	bmcs[0].SetPower(bmcsim.On)
	r.Apply("tfplan").Quiet()
	if got := r.Record("n2").Declared.Address; got != moved {
		t.Errorf("the store has the address %s", got)
	}
	r.Apply().Empty()
	r.wantState("baremetal_server.n1", map[string]any{"power_state": "on"})
}

func TestLog_HasEveryStepOfEveryServer(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.Env = append(r.Env, "TF_LOG=info", "TF_LOG_PATH=info.log")
	r.configurePool(3, bootRevision("1"), r.readyCheck("1m")).Apply().OK()
	r.Destroy().OK()
	for _, b := range r.Sim.BMCs() {
		rest := r.Read("info.log")
		for _, step := range []string{"read_state", "check_boot", "check_host", "wait_turn", "set_override", "power_on", "wait_ready", "finish_boot", "power_off", "unbind"} {
			var found bool
			if _, rest, found = strings.Cut(rest, fmt.Sprintf(" %s: step %s", b.Name(), step)); !found {
				t.Fatalf("the log lacks step %s of %s, or has it too early:\n%s", step, b.Name(), r.Read("info.log"))
			}
		}
	}
}
