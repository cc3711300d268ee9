package examples_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// heldBy returns the names of a claim's servers, sorted.
func (r *room) heldBy(claim string) (names []string) {
	for server, holder := range r.Holders() {
		if holder == claim {
			names = append(names, server)
		}
	}
	slices.Sort(names)
	return names
}

func (r *room) wantUntouched(when string, but ...string) {
	r.t.Helper()
	for _, b := range r.Sim.BMCs() {
		if writes := simtest.Writes(b); writes != nil && !slices.Contains(but, b.Name()) {
			r.t.Errorf("%s, %s was sent %v", when, b.Name(), writes)
		}
	}
}

func (r *room) wantFailedLogins(when string, want map[string]int) {
	r.t.Helper()
	for _, b := range r.Sim.BMCs() {
		if got := b.FailedLogins(); got != want[b.Name()] {
			r.t.Errorf("%s, %s has had %d failed logins, want %d", when, b.Name(), got, want[b.Name()])
		}
	}
}

func withInstallDisks(t *testing.T, r *room) {
	db := r.DB()
	for _, b := range r.Sim.BMCs() {
		if _, err := db.Servers.Change(t.Context(), b.Name(), func(s *store.Server) error {
			s.Declared.Metadata = map[string]string{"install_disk": "/dev/disk-of-" + b.Name()}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func handsEachNodeToTalos(t *testing.T, r *room) {
	var handed string
	for _, key := range []string{"controlplane-0", "controlplane-1", "controlplane-2", "worker-0", "worker-1"} {
		handed += fmt.Sprintln(r.workspace.State(fmt.Sprintf("terraform_data.machine_configuration[%q]", key))["input"])
	}
	for name := range r.Holders() {
		b := r.machine(name)
		if _, inserted := b.Media(); inserted || b.Boots()[0].Image != "https://images.example.com/talos/"+name+".iso" {
			t.Errorf("%s booted %v, and its image is still inserted: %t", name, b.Boots(), inserted)
		}
		if want := fmt.Sprintf("/dev/disk-of-%s\"\n] node:%s]", name, b.Host()); !strings.Contains(handed, want) {
			t.Errorf("Talos was not handed %q, but:\n%s", want, handed)
		}
	}
}

// bootServiceIsDown shows the order of work: a server whose MAC was not handed over is held, and not booted.
func bootServiceIsDown(t *testing.T, r *room) {
	r.workspace.File("override.tf", acctest.Block(`resource "terraform_data" "boot_entry"`, `provisioner "local-exec" { command = "exit 1" }`))
	r.workspace.Apply().Fails("local-exec")
	r.wantUntouched("before its MAC was handed over")
	if held := r.heldBy("web"); len(held) != 1 {
		t.Errorf("the claim holds %v", held)
	}
	r.workspace.File("override.tf", "")
}

func reinstallsFromTheNetwork(t *testing.T, r *room) {
	name := r.heldBy("web")[0]
	first := r.workspace.State("terraform_data.boot_entry")["id"]
	r.workspace.Apply("-var=os_revision=2").OK().Warns("reinstalls servers", name)
	if r.workspace.State("terraform_data.boot_entry")["id"] == first {
		t.Error("the boot entry was updated in place, which does not run a finished Workflow again")
	}
	want := fmt.Sprintf("mac:%s profile:web-2", r.Record(name).Facts.Hardware.MACs[0])
	if entry := fmt.Sprint(r.workspace.State("terraform_data.boot_entry")["input"]); !strings.Contains(entry, want) {
		t.Errorf("the boot service was told %s, want %s", entry, want)
	}
	if boots := simtest.Boots(r.machine(name)); !slices.Equal(boots, []string{"Pxe", "Pxe"}) {
		t.Errorf("%s booted from %v", name, boots)
	}
}

// mostlyRunning leaves r3-n3 off, as which it must stay.
func mostlyRunning(t *testing.T, r *room) {
	for _, b := range r.Sim.BMCs()[:8] {
		b.SetPower(bmcsim.On)
	}
	r.Sim.ResetRecord()
	t.Cleanup(func() { r.wantUntouched("from the adoption to the destroy") })
}

func rotatesPasswords(t *testing.T, r *room) {
	if held := r.Holders(); len(held) != 9 {
		t.Errorf("only these were adopted: %v", held)
	}
	const password = "the-next-password"
	r.machine("r1-n1").SetPassword(password)
	r.machine("r1-n2").SetPassword(password)
	r.workspace.File("rotation.auto.tfvars", fmt.Sprintf("new_bmc_password = %q\nrotated = [\"r1-n1\", \"r1-n2\"]\n", password))

	// The guide warns of this: the refresh goes by the store, which still names the old set.
	r.workspace.Plan().OK().Warns("BMC login failed", "r1-n1", "r1-n2", `with the credential set "default", could not log in`)
	once := map[string]int{"r1-n1": 1, "r1-n2": 1}
	r.wantFailedLogins("after a plan with a refresh", once)
	r.workspace.Apply("-refresh=false").Quiet()
	r.wantFailedLogins("after the first batch", once)

	for _, b := range r.Sim.BMCs() {
		b.SetPassword(password)
	}
	r.workspace.File("rotation.auto.tfvars", fmt.Sprintf("bmc_password = %q\n", password))
	r.workspace.Apply().Quiet()
	r.wantFailedLogins("after the last batch", once)
}

func replacesAndRepairs(t *testing.T, r *room) {
	before := r.workspace.State("baremetal_server_pool.workers")["members"].([]any)
	member := func(members []any, i int) string { return members[i].(map[string]any)["server_name"].(string) }
	worker, db := r.machine(member(before, 0)), r.machine(r.heldBy("db")[0])
	// The worker's BMC is dead. The database's answers, so only the cordon keeps the new claim off it.
	worker.SetFaults(bmcsim.Faults{Dead: true})
	r.workspace.File("brief_override.tf", `resource "baremetal_server_pool" "workers" { power_timeout = "2s" }`)
	r.Sim.ResetRecord()

	r.workspace.Apply("-var=broken="+r.json([]string{worker.Name(), db.Name()}), "-replace=baremetal_server_claim.db").
		OK().Warns("This change swaps servers", "A server was quarantined")
	after := r.workspace.State("baremetal_server_pool.workers")["members"].([]any)
	successors := []string{member(after, 0), r.heldBy("db")[0]}
	for _, name := range successors {
		if boots := simtest.Boots(r.machine(name)); name == db.Name() || !slices.Equal(boots, []string{"Pxe"}) {
			t.Errorf("the successor %s booted from %v", name, boots)
		}
	}
	r.wantUntouched("while others were replaced", append(successors, db.Name())...)
	if member(after, 1) != member(before, 1) || db.Power() != bmcsim.Off || r.Record(worker.Name()).Quarantine == nil || r.Record(db.Name()).Quarantine != nil {
		t.Errorf("the pool has %v; the old database is %s; want it off, and only the dead worker quarantined", r.heldBy("workers"), db.Power())
	}

	worker.SetFaults(bmcsim.Faults{})
	worker.SetPower(bmcsim.Off)
	worker.SetIdentity("NEW-BOARD", "7c0f3a52-91d4-4e6b-8a37-5b2e9d41c680")
	r.Sim.ResetRecord()
	r.workspace.Apply("-var=repairs=" + r.json(map[string]string{worker.Name(): "ticket-4711"})).OK().Warns("NEW-BOARD")
	r.wantUntouched("after the repair")
	if s := r.Record(worker.Name()); s.Quarantine != nil || s.Declared.Cordoned || s.Binding != nil || s.Facts.Identity.Serial != "NEW-BOARD" {
		t.Errorf("the repaired server is not free with its new board: %+v", s)
	}
}

func mlHasItsOwnPassword(_ *testing.T, r *room) {
	for _, name := range []string{"r3-n1", "r3-n2", "r3-n3"} {
		r.machine(name).SetPassword("the-ml-password")
	}
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_ml_bmc_password=the-ml-password")
}

func teamsClaim(t *testing.T, r *room) {
	const atOnce = `wait_for_capacity = "0s"`
	acctest.NewWorkspace(t).Config(r.Provider(),
		acctest.Claim("polite", atOnce, `server_name = "r3-n1"`),
		acctest.Claim("tolerant", atOnce, `server_name = "r3-n2"`, `tolerations = ["team-ml"]`),
	).Apply().Fails("asks for server r3-n1, but it has the taint team-ml", "r3-n2, but it is impossible to log in to", `no credential set named "ml"`)
	r.wantUntouched("by another team")

	ml := &room{Lab: r.Lab, t: t, workspace: acctest.NewWorkspace(t)}
	ml.load(os.DirFS("guides/sharing/team"))
	mlHasItsOwnPassword(t, ml)
	withAgent(t, ml)
	ml.workspace.Apply().Quiet()
	held := r.heldBy("ml-training")
	for _, name := range held {
		if boots := simtest.Boots(r.machine(name)); !strings.HasPrefix(name, "r3-") || !slices.Equal(boots, []string{"Pxe"}) {
			t.Errorf("the ML team has %s, which booted from %v", name, boots)
		}
	}
	if len(held) != 2 {
		t.Errorf("the ML team has %v", held)
	}
	r.wantUntouched("by the ML team", held...)
	r.wantFailedLogins("with a set for each team", nil)
	ml.workspace.Destroy().OK()
	for _, name := range held {
		wantDisks(t, r.machine(name), bmcsim.Wiped, bmcsim.Wiped)
	}
}
