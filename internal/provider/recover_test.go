package provider_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var writeStateFixture = flag.Bool("write-state-fixture", false, "write this format's files in tools/baremetalctl/testdata, if they are missing")

func TestRecover_CommandOfTheGuideRebuildsTheStore(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	r.Env = append(r.Env, "TFC_WORKSPACE_SLUG=example/prod")
	// A store gets its identity with its first record.
	r.Add("gone", bmcsim.Machine{})
	r.Register()
	r.Unregister("gone")
	backup, export := filepath.Join(t.TempDir(), "backup.json"), filepath.Join(t.TempDir(), "store.json")
	r.Baremetalctl("export", backup)

	db, web := r.Add("db", bmcsim.Machine{GPUs: []bmcsim.GPU{{Model: "L4", MemoryGiB: 24}}}), r.Add("web", bmcsim.Machine{})
	held, used := r.Add("held", bmcsim.Machine{}), r.Add("used", bmcsim.Machine{})
	claim := func(name string, lines ...string) string {
		return acctest.Claim(name, append(lines, "server_name = baremetal_server."+name+".name")...)
	}
	set := serverSet(entry(r.Add("racked", bmcsim.Machine{}), `host = "h"`, `labels = { rack = "r2" }`, `taints = [{ key = "spare" }]`, `require_wipe = true`, `maintenance = "fan"`))
	config := set + acctest.Server(db, `metadata = { note = "é \"<b>\"" }`, `taints = [{ key = "db", value = "only" }]`, `revision = "3"`) +
		acctest.Server(web, `labels = { rack = "r1" }`) + acctest.Server(held) +
		claim("db", `tolerations = ["db"]`, bootFrom("cd", "A"), `on_release = "quarantine"`) +
		pool("web", 1, "count = 1", `selector = { match_labels = baremetal_server.web.labels }`, bootRevision("A"), r.readyCheck("1m"),
			`kubernetes = { version = "1.33.0", role = "control_plane", cluster = "prod" }`) +
		claim("held", powerIgnore) + powerStateForClaim("held", "held", powerOn, bootRevision("B"))
	r.configure(config, acctest.Server(used), claim("used", `on_release = "quarantine"`)).Apply().OK()
	config += acctest.Server(used, `cordoned = true`)
	r.configure(config).Apply().OK()
	r.Apply("-refresh-only").OK()
	want := r.Recoverable()
	r.Baremetalctl("export", export)
	if *writeStateFixture {
		saveFixtures(t, map[string]string{"backup": backup, "store": export, "state": filepath.Join(r.Dir, stateFile)})
	}

	r.On(teststores.SQLite(t)).Baremetalctl("import", backup)
	r.configure(config).Plan().Fails(olderStore)
	r.Sim.ResetRecord()
	command := regexp.MustCompile("```shell\n(.*baremetalctl recover.*)\n```").FindStringSubmatch(fileText(t, "templates/guides/stores.md.tmpl"))[1]
	shell := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", `terraform() { command "$TERRAFORM" "$@"; }; baremetalctl() { "$BAREMETALCTL" "$@"; }; `+command)
	shell.Dir = r.Dir
	shell.Env = append(r.Env, "BAREMETAL_STORE="+r.Store, "TERRAFORM="+acctest.Terraform(), "BAREMETALCTL="+acctest.Build(t, "./tools/baremetalctl", "baremetalctl"))
	if out, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(out), "baremetal_server_pool.web[0]") {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	for _, b := range r.Sim.BMCs() {
		if b.RequestCount() != 0 {
			t.Errorf("the recovery contacted %s: %v", b.Name(), b.Requests())
		}
	}
	if got := r.Recoverable(); got != want {
		t.Errorf("the recovered store has\n%s\nand the lost one had\n%s", got, want)
	}
	r.Plan().Empty()
}

func saveFixtures(t *testing.T, sources map[string]string) {
	for name, source := range sources {
		target := filepath.Join(acctest.Root(), "tools", "baremetalctl", "testdata", fmt.Sprintf("%s-%d.json", name, store.Format))
		if _, err := os.Stat(target); err == nil {
			continue
		}
		if err := exec.CommandContext(t.Context(), "cp", source, target).Run(); err != nil {
			t.Fatal(err)
		}
	}
}
