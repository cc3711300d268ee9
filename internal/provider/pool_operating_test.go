package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// The hook fails while the workspace has a file named fail.
const hookScript = `echo "$1 $BAREMETAL_CLAIM $BAREMETAL_INDEX $BAREMETAL_SERVER_NAME $BAREMETAL_REASON$BAREMETAL_PASSWORD" >>calls
[ ! -e fail ] || { echo "cannot evict pod"; exit 1; }
`

const hooks = `hooks = { before_shutdown = ["sh", "hook.sh", "before"], after_ready = ["sh", "hook.sh", "after"] }`

func (r *testRig) remove(name string) {
	if err := os.Remove(filepath.Join(r.Dir, name)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *testRig) wantHookCalls(want ...string) {
	r.t.Helper()
	if got := strings.TrimSpace(r.Read("calls")); got != strings.Join(want, "\n") {
		r.t.Errorf("the hooks were:\n%s\nwant %q", got, want)
	}
	r.File("calls", "")
}

func TestPool_HooksRunThroughACanaryAFailureAndADestroy(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 2, 1)
	r.configurePool(2, bootRevision("1"), hooks).File("hook.sh", hookScript).Apply().Quiet()
	m := r.members("web")
	call := func(hook string, index int, reason string) string {
		return fmt.Sprint(hook, " web ", index, " ", m[index].Name(), " ", reason)
	}
	r.File("calls", "").File("fail", "")
	canary := []string{bootRevision("2"), hooks, `rollout = { partition = 1 }`}
	r.configurePool(2, canary...).Apply().Fails("A hook failed", m[1].Name(), "cannot evict pod")
	r.wantNoWrites(m...)
	r.remove("fail")
	r.Apply().OK().Warns("reinstalls servers", "In web: "+m[1].Name()+".")
	r.wantHookCalls(call("before", 1, "reinstall"), call("before", 1, "reinstall"), call("after", 1, "reinstall"))
	r.wantNoWrites(m[0])
	r.wantState(poolAddress("web"), map[string]any{"updated_replicas": 1.0, "ready_replicas": 2.0})
	r.Plan().Empty().Quiet()

	r.Destroy().OK().Warns("before_shutdown hook runs first")
	r.wantHookCalls(call("before", 0, "destroy"), call("before", 1, "destroy"))
}

func TestPool_PlanWarnsOfHooksAndFirmwareThatAreMissing(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1)
	r.File("not-executable.sh", "#!/bin/sh\n")
	const mistyped = `hooks = { before_shutdown = ["kubeclt", "drain"], after_ready = ["./not-executable.sh"] }`
	const update = `firmware = { updates = [{ component = "bios", version = "3.1", image = "bios.bin" }] }`
	r.configurePool(1, mistyped, update).Plan().OK().Warns("A hook cannot be run", "kubeclt", "permission denied", "A firmware image cannot be read", "bios.bin")

	r.File("bios.bin", string(bmcsim.FirmwareImage("bios", "3.1")))
	r.configurePool(1, update).Apply().Quiet()
	// No server needs the image any more.
	r.remove("bios.bin")
	r.configurePool(1, mistyped, update).Plan().OK().Warns("kubeclt").QuietExcept("A hook cannot be run")
}

func TestPool_PlanWarnsOfAMissingHookWithUnknownArgumentsAndBeforeADestroy(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1)
	const node = `resource "terraform_data" "node" { input = "n1" }`
	r.configure(pool("web", 1, `hooks = { before_shutdown = ["kubeclt", terraform_data.node.output] }`), node).Plan().OK().Warns("A hook cannot be run", "kubeclt")
	r.Apply("tfplan").OK()
	r.configure(node).Plan().OK().Warns("A hook cannot be run", "kubeclt")
}

func TestPool_PlanSaysThatMaintenanceBlocksARolloutOnlyIfItKnows(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.AddMany(2)
	configure := func(lines ...string) *acctest.Workspace {
		return r.configureWithServers(pool("web", 2, append(lines, r.DependsOnServers())...))
	}
	const first, second = `boot = { device = "pxe", revision = "1" }`, `boot = { device = "pxe", revision = "2" }`
	configure(first).Apply().Quiet()
	r.declared = map[string][]string{"n1": {`maintenance = "new fans"`}}
	configure(first).Apply().OK()

	configure(second).Plan().OK().Warns("Maintenance blocks the rollout")
	configure(second, `max_unavailable = timestamp() == "" ? 3 : 2`).Plan().OK().WantNoWarning("Maintenance blocks the rollout")
	configure(second, `exclude = [timestamp() == "" ? "n2" : "n1"]`).Plan().OK().WantNoWarning("Maintenance blocks the rollout")
}

func TestPool_DoesNotBlameANewServerForChangedUserData(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 3)
	const soon = `phone_home = { timeout = "15s" }`
	r.configurePool(1, bootFile("1"), userData, soon).Apply().Quiet()
	for _, b := range bmcs {
		b.SetFaults(bmcsim.Faults{NeverPhonesHome: true})
	}
	r.configurePool(2, bootFile("1"), `user_data = "#cloud-config\nbootcmd: [poweroff]\n"`, soon).Apply().Fails("configuration is the likely cause")
	for _, b := range bmcs {
		r.wantQuarantined(b.Name(), false)
	}
}

func TestPool_AHookInTheStoreNeverRuns(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1)
	r.configurePool(1, hooks).File("hook.sh", hookScript).Apply().Quiet()
	raw, err := storeurl.Open(r.Store, storeurl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Close()
	record, err := raw.Get(t.Context(), store.KindClaim, "web")
	if err != nil || strings.Contains(string(record.Data), "hook.sh") {
		t.Fatalf("the store has %s (%v)", record.Data, err)
	}
	planted := `{"before_shutdown":["touch","planted"],"BeforeShutdown":["touch","planted"]}`
	record.Data = []byte(strings.Replace(string(record.Data), `"settings":{`, `"settings":{"hooks":`+planted+`,"Hooks":`+planted+`,"-":`+planted+",", 1))
	if _, err := raw.Update(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	other := r.newWorkspace(pool("web", 1), `import {`+"\nto = baremetal_server_pool.web\nid = \"web\"\n}").File("hook.sh", hookScript)
	other.Apply().OK()
	other.Config(r.Provider()).Apply().OK()
	r.wantNoClaims()
	for _, file := range []string{"planted", "calls"} {
		if _, err := os.Stat(filepath.Join(other.Dir, file)); err == nil {
			t.Errorf("a hook ran, and left the file %s", file)
		}
	}
}

func TestPool_ScaleDownFirstWritesToNoOtherBMCEvenWhenKilled(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.configurePool(3).Apply().Quiet()
	m := r.members("web")
	m[0].SetFaults(bmcsim.Faults{IgnoresGracefulShutdown: true})
	smaller := r.configurePool(2, fmt.Sprintf(`scale_down_first = [%q, "typo"]`, m[0].Name()))
	smaller.Plan().Warns("moves members", m[2].Name()+" from 2 to 0").Warns("unknown servers", "typo")
	apply := smaller.StartApply()
	r.waitFor("the shutdown", func() bool { return len(m[0].Writes()) > 0 })
	apply.Kill()

	m[0].SetFaults(bmcsim.Faults{})
	r.Apply().OK()
	r.wantMembers(nil, m[2], m[1])
	r.wantPower(m[0], bmcsim.Off)
	r.wantNoWrites(m[1:]...)

	// The plan knows the moved member's attributes, and the apply keeps to them.
	r.configurePool(1, fmt.Sprintf(`scale_down_first = [%q]`, m[2].Name())).Apply().OK()
	r.wantMembers(nil, m[1])
	r.wantNoWrites(m[1])
}

func TestPool_AnUnknownScaleDownFirstBlamesNoMemberInParticular(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 2, 1)
	r.configurePool(2).Apply().Quiet()
	m := r.members("web")
	r.configurePool(1, `scale_down_first = [timestamp()]`).Plan().OK().
		Warns("may release members", "any of "+m[0].Name()+", "+m[1].Name(), "each is powered off").WantNoWarning("This change releases servers")
}

func TestPool_DeletionProtectionStopsEveryWayToLoseIt(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1)
	const protection, refusal = `deletion_protection = true`, "has deletion protection"
	r.configurePool(1, protection).Apply().Quiet()
	m := r.members("web")
	m[0].ResetRecord()
	r.Plan("-destroy").Fails(refusal)
	r.Plan("-replace=" + poolAddress("web")).Fails(refusal)
	r.Config(r.Provider(), pool("web", 0, protection)).Plan().Fails(refusal, "scaled to zero")
	r.Config(r.Provider(), pool("web", 1, protection)).Run("taint", poolAddress("web")).OK()
	r.Apply().Fails(refusal, "terraform untaint")
	r.wantNoWrites(m...)
	r.wantMembers(nil, m...)
}

func TestPool_PlanNamesTheClaimsThatHoldTheServersItLacks(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.configure(pool("db", 2)).Apply().Quiet()
	r.configure(pool("db", 2), pool("web", 2)).Plan().OK().Warns("Too few free servers fit (web)", "needs 2 servers", "only 1 that fit were free", "db (2)")
	r.Plan("-replace="+poolAddress("db"), "-target="+poolAddress("db")).OK().WantNoWarning("Too few")
}

func TestServer_InMaintenanceIsLeftAloneByItsClaim(t *testing.T) {
	t.Parallel()
	r, b := newSingleServerRig(t)
	r.configureClaim().Apply().Quiet()
	claim := acctest.Claim("db", "depends_on = [baremetal_server.n1]")
	r.Config(r.Provider(), acctest.Server(b, `maintenance = "new fans"`), claim).Apply().OK()
	b.SetPower(bmcsim.Off)
	b.ResetRecord()
	r.Plan().Empty().Warns("in maintenance are left alone", "n1")
	r.RefreshBeforeRemoval()
	r.Config(r.Provider(), acctest.Server(b, `maintenance = "new fans"`)).Apply().OK().Warns("quarantines servers in maintenance")
	r.wantNoWrites(b)
	r.wantQuarantined("n1", true)
}
