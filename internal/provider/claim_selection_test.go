package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestClaim_SkipsRunningServer(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{MemoryGiB: 256})
	r.configureWithServers().Apply().Quiet()
	// The store last saw n1 off, and it is the smaller: only a live look can rule it out.
	n1.SetPower(bmcsim.On)

	r.configureClaim(bootPXE).Apply().Quiet()
	wantWrites(t, n1)
	wantBoots(t, n2, "Pxe")
	r.wantHolders(map[string]string{"n2": "db"})
}

func TestClaim_TakesTheSmallestHealthyServerThatFits(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.Add("small", bmcsim.Machine{MemoryGiB: 64})
	r.Add("warning", bmcsim.Machine{MemoryGiB: 128, Health: bmcsim.Warning})
	r.Add("medium", bmcsim.Machine{MemoryGiB: 256})
	r.Add("large", bmcsim.Machine{MemoryGiB: 512})
	r.Add("gpu", bmcsim.Machine{MemoryGiB: 128, GPUs: []bmcsim.GPU{{Model: "L4", MemoryGiB: 24}}})
	r.configureClaim(`selector = { min_memory_gib = 128 }`).Apply().Quiet()
	r.wantHolders(map[string]string{"medium": "db"})
}

func TestClaim_StaysWhenItsServerNoLongerFits(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{})
	role := func(role string) string { return `selector = { match_labels = { role = "` + role + `" } }` }
	r.declared["n1"] = []string{`labels = { role = "db" }`}
	r.configureClaim(bootRevision("1"), role("db")).Apply().Quiet()
	id := r.State(dbClaim)["id"]
	stayed := func() {
		t.Helper()
		wantWrites(t, n1)
		wantWrites(t, n2)
		r.wantHolders(map[string]string{"n1": "db"})
		r.wantState(dbClaim, map[string]any{"id": id, "server_name": "n1", "provisioned": true})
		if r.Record("n1").State != store.StateProvisioned {
			t.Error("the store no longer has n1 as provisioned")
		}
	}

	r.declared["n1"] = []string{`labels = { role = "web" }`, `cordoned = true`}
	r.declared["n2"] = []string{`labels = { role = "db" }`}
	r.configureClaim(bootRevision("1"), role("db")).Apply().OK()
	r.Apply().Empty().Warns("n1 lacks role=db", "n1 is cordoned")
	stayed()

	r.declared["n1"] = []string{`labels = { role = "web" }`, `taints = [{ key = "repair" }]`}
	r.declared["n2"] = []string{`labels = { role = "cache" }`}
	r.configureClaim(bootRevision("1"), role("cache")).Apply().Plans(dbClaim, "update").Warns("n1 lacks role=cache")
	r.Plan().Empty().Warns("n1 has the taint repair")
	stayed()
}

func TestClaim_NeedsATolerationForEveryTaint(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	r.declared["n1"] = []string{`taints = [{ key = "gpu" }, { key = "team", value = "ml" }]`}
	r.configureClaim(claimNoWait, `tolerations = ["gpu"]`).Apply().Fails("1 has the taint team (n1)", "`tolerations`")
	wantWrites(t, n1)

	r.configureClaim(claimNoWait, `tolerations = ["gpu", "team"]`).Apply().Quiet()
	r.wantHolders(map[string]string{"n1": "db"})
}

func TestClaim_CountsTheReasonsWhenNothingFits(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.AddMany(2)
	for name, machine := range map[string]bmcsim.Machine{
		"held": {}, "cordoned": {}, "dead": {}, "small": {MemoryGiB: 64}, "running": {Power: bmcsim.On}, "critical": {Health: bmcsim.Critical},
	} {
		r.Add(name, machine)
		r.declared[name] = []string{`labels = { role = "gpu" }`}
	}
	r.declared["cordoned"] = append(r.declared["cordoned"], `cordoned = true`)
	r.configureWithServers(r.claimByName("held")).Apply().Quiet()
	r.Sim.ResetRecord()
	for _, b := range r.Sim.BMCs() {
		b.SetFaults(bmcsim.Faults{Dead: b.Name() == "dead"})
	}

	other := r.newWorkspace(
		acctest.Claim("db", bootPXE, `wait_for_capacity = "6s"`, `selector = { match_labels = { role = "gpu" }, min_memory_gib = 128 }`),
		acctest.Claim("named", claimNoWait, `server_name = "held"`),
		acctest.Claim("typo", claimNoWait, `server_name = "n3"`),
		acctest.Claim("hurried", `timeouts = { create = "3s" }`, `selector = { min_gpus = 1 }`),
	)
	other.Apply().Fails(
		"8 servers: 2 lack role=gpu", "1 is held", "1 is cordoned (cordoned)", "1 lacks 128 GiB of memory",
		"1 is running (running)", "1 is in critical health (critical)", "1 is unreachable (dead)", "if_running",
		"held by claim held", "no server n3 is registered", "`timeouts` ran out", "8 lack 1 GPU",
	)
	for _, b := range r.Sim.BMCs() {
		wantWrites(t, b)
	}
	r.wantHolders(map[string]string{"held": "held"})
	if events := r.Record("running").Events; len(events) != 2 {
		t.Errorf("the running server has the events %v, want it bound and handed back just once", events)
	}
	if claims := r.claims(); len(claims) != 1 {
		t.Errorf("the store has %d claims, want only the one that was met", len(claims))
	}
}

func TestClaim_WaitsForCapacity(t *testing.T) {
	t.Parallel()
	fits := []string{`labels = { role = "db" }`}
	tests := map[string]struct {
		before, provide func(*testRig, *bmcsim.BMC)
	}{
		"relabelled": {
			func(r *testRig, _ *bmcsim.BMC) { r.declared["n1"] = nil; r.configureWithServers().Apply().OK() },
			func(r *testRig, _ *bmcsim.BMC) { r.declared["n1"] = fits; r.configureWithServers().Apply().OK() },
		},
		"added": {
			func(*testRig, *bmcsim.BMC) {},
			func(r *testRig, _ *bmcsim.BMC) { r.configureWithServers().Apply().OK() },
		},
		"released": {
			func(r *testRig, _ *bmcsim.BMC) { r.configureWithServers(r.claim("old")).Apply().OK() },
			func(r *testRig, _ *bmcsim.BMC) { r.configureWithServers().Apply().OK() },
		},
		"switched off by hand": {
			func(r *testRig, n1 *bmcsim.BMC) { n1.SetPower(bmcsim.On); r.configureWithServers().Apply().OK() },
			func(r *testRig, n1 *bmcsim.BMC) {
				r.waitFor("n1 is handed back", func() bool { return len(r.Record("n1").Events) == 2 })
				n1.ResetRecord()
				n1.SetPower(bmcsim.Off)
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, n1 := newSingleServerRig(t)
			r.declared["n1"] = fits
			test.before(r, n1)
			waiting := r.newWorkspace(acctest.Claim("db", bootPXE, `selector = { label_query = "role in (db)" }`, `wait_for_capacity = "3m"`)).StartApply()
			r.waitForAllocation("db")

			test.provide(r, n1)
			waiting.Wait().QuietExcept("Too few free servers fit")
			wantBoots(t, n1, "Pxe")
			r.wantHolders(map[string]string{"n1": "db"})
		})
	}
}
