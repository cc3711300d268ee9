package provider_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const (
	fleetSet   = "baremetal_server_set.fleet"
	afterFleet = "depends_on = [" + fleetSet + "]"
)

var entry = acctest.SetEntry

func serverSet(entries ...string) string { return acctest.Set("fleet", entries...) }

func (r *testRig) configureOnly(resources ...string) *acctest.Workspace {
	r.t.Helper()
	r.Sim.ResetRecord()
	return r.Config(append([]string{r.Provider(r.settings...)}, resources...)...)
}

func (r *testRig) wantRegistered(want ...string) {
	r.t.Helper()
	servers, err := r.DB().Servers.List(r.t.Context(), store.Filter{})
	var got []string
	for _, server := range servers {
		got = append(got, server.Name)
	}
	if err != nil || !slices.Equal(got, want) {
		r.t.Errorf("the store has the servers %v (%v), want %v", got, err, want)
	}
}

func (r *testRig) wantProblems(want map[string]string) {
	r.t.Helper()
	got := r.State(fleetSet)["problems"].(map[string]any)
	if !maps.EqualFunc(got, want, func(text any, phrase string) bool { return strings.Contains(text.(string), phrase) }) {
		r.t.Errorf("problems is %v, want %v", got, want)
	}
}

func TestAccServerSet_RegistersUpdatesImportsAndRenames(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	n1, n2, n3 := lab.Add("n1", bmcsim.Machine{Power: bmcsim.On, MemoryGiB: 256}), lab.Add("n2", bmcsim.Machine{}), lab.Add("n3", bmcsim.Machine{})
	everything := fmt.Sprintf(`n1 = { bmc = { address = %q, options = { keep_boot_timeout = true } }, host = "h1", labels = { rack = "r1" }, metadata = { note = "Größe \"ÇÈÉ\" ԀՀ" },
		cordoned = true, taints = [{ key = "gpu", value = "why" }], revision = "2", require_wipe = true, maintenance = "fan" }`, n1.Address())
	renamed := lab.Provider() + acctest.Resource("server_set", "fleet", `name = "site"`, "servers = {", everything, strings.Replace(entry(n2), "n2", "r1-n2", 1), "}")
	imported := importStep(fleetSet, "site")
	imported.ImportStateVerifyIdentifierAttribute = "name"
	runAccTest(t,
		resource.TestStep{
			Config: lab.Provider() + serverSet(entry(n1, `taints = []`, `require_wipe = false`), entry(n2), entry(n3)),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(fleetSet, tfjsonpath.New("power_states").AtMapKey("n1"), knownvalue.StringExact("on")),
				statecheck.ExpectKnownValue(fleetSet, tfjsonpath.New("power_states").AtMapKey("n2"), knownvalue.StringExact("off")),
				statecheck.ExpectKnownValue(fleetSet, tfjsonpath.New("problems"), knownvalue.MapSizeExact(0)),
			},
		},
		resource.TestStep{
			Config:           renamed,
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(fleetSet, plancheck.ResourceActionUpdate)}},
			PostApplyFunc: func() {
				want := store.Declared{
					Address: n1.Address(), Credentials: "default", Host: "h1", Labels: map[string]string{"rack": "r1"}, Metadata: map[string]string{"note": `Größe "ÇÈÉ" ԀՀ`},
					Cordoned: true, Taints: []store.Taint{{Key: "gpu", Value: "why"}}, Revision: "2", RequireWipe: true, Maintenance: "fan", Set: "site",
				}
				want.Options.KeepBootTimeout = true
				if got := lab.Record("n1"); !got.Declared.Equal(want) || *got.Facts.Hardware.MemoryGiB != 256 {
					t.Errorf("the store has %+v", got)
				}
				if lab.Record("n2") != nil || lab.Record("n3") != nil || lab.Record("r1-n2") == nil {
					t.Error("the store does not have just n1 and the renamed machine")
				}
			},
		},
		imported,
	)
	wantWrites(t, n1)
	if locks, err := lab.DB().Locks.List(t.Context(), store.Filter{}); err != nil || len(locks) != 0 || lab.Record("n1") != nil {
		t.Errorf("the destroy left the record %v and the locks %v (%v)", lab.Record("n1"), locks, err)
	}
}

func TestServerSet_ARelabelTouchesAndShowsOnlyThatServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(3)
	r.configureOnly(serverSet(entry(b[0]), entry(b[1], `labels = { rack = "r1" }`), entry(b[2]))).Apply().Quiet()
	before := r.RawRecords()
	w := r.configureOnly(serverSet(entry(b[0]), entry(b[1], `labels = { rack = "r2" }`), entry(b[2])))
	r.WritesNothing(func() { w.Plan().Plans(fleetSet, "update").Quiet() })
	shown := w.Run("show", "-no-color", "tfplan").OK().Stdout
	if !strings.Contains(shown, `"r1" -> "r2"`) || strings.Contains(shown, "known after apply") || strings.Contains(shown, `"n1"`) {
		t.Errorf("the plan shows more than the label:\n%s", shown)
	}
	r.Sim.ResetRecord()
	w.Run("apply", "-json", "tfplan").Quiet()
	for name, record := range r.RawRecords() {
		if written := record.Version != before[name].Version; written != (name == "server/n2") {
			t.Errorf("%s was written: %t", name, written)
		}
	}
	for _, machine := range b {
		if n := machine.RequestCount(); n > 0 {
			t.Errorf("%s got %d requests", machine.Name(), n)
		}
	}
}

func TestServerSet_GoesOnWithoutTheServersThatFailAndTriesThemAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.settings = []string{`request_timeout = "2s"`}
	b := r.AddMany(4)
	r.newWorkspace(acctest.Resource("server", "other", `name = "other"`, bmcAt(b[3].Address()))).Apply().OK()
	b[1].SetFaults(bmcsim.Faults{Hangs: true})
	w := r.configureOnly(serverSet(entry(b[0]), entry(b[1]), entry(b[2]), entry(b[3])))
	w.Apply().Warns("Some servers were not registered", "n2, n4")
	r.wantRegistered("n1", "n3", "other")
	r.wantProblems(map[string]string{"n2": b[1].Address()[len("redfish://"):], "n4": "already registered as other"})

	b[1].SetFaults(bmcsim.Faults{})
	w.Apply("-refresh=false").Warns("n4")
	r.wantRegistered("n1", "n2", "n3", "other")
	r.configureOnly(serverSet(entry(b[0]), entry(b[1]), entry(b[2]))).Apply().Quiet()
	r.wantProblems(nil)
	w.Plan().Empty()

	// A dead BMC blocks neither the refresh, nor the part of a change that needs no BMC, nor the destroy.
	b[0].SetFaults(bmcsim.Faults{Hangs: true})
	r.configureOnly(serverSet(entry(b[0], `revision = "2"`, `cordoned = true`), entry(b[1]), entry(b[2]))).Apply().Warns("The BMC is unreachable (n1)", "Some servers were not registered")
	if d := r.Record("n1").Declared; !d.Cordoned || d.Revision != "" {
		t.Errorf("the store has %+v, want it cordoned at its old revision", d)
	}
	w.Plan().Plans(fleetSet, "update")
	w.Destroy().OK()
	r.wantRegistered("other")
}

func TestServerSet_RefusesToRemoveAHeldServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(3)
	whole, without := serverSet(entry(b[0]), entry(b[1]), entry(b[2])), serverSet(entry(b[2]))
	w := r.configureOnly(whole)
	w.Apply().Quiet()
	r.configureOnly(without).Plan().Quiet()
	team := r.newWorkspace(acctest.Claim("db", `server_name = "n1"`, bootPXE))
	team.Apply().OK()
	// The server was free when that plan was saved.
	w.Run("apply", "-json", "tfplan").Fails("The server is held", "Claim db holds n1")
	w.Plan().Fails("The server is held", "Claim db holds n1")
	r.configureOnly(whole).Plan().Empty()
	w.Destroy().Warns("This change unregisters a held server").Fails("Claim db holds n1")
	r.wantRegistered("n1", "n2", "n3")
	r.wantPower(b[0], bmcsim.On)
	team.Destroy().OK()
	r.configureOnly(without).Apply().Quiet()
	r.wantRegistered("n3")
}

func TestServerSet_TakesOverHeldServersInOneApply(t *testing.T) {
	t.Parallel()
	// Terraform runs ten deletes at a time, and they wait for the set. With more held servers than that, it needs a removed block.
	for name, c := range map[string]struct {
		servers, held int
		removed       string
	}{
		"plainly":              {servers: 14, held: 3},
		"with a removed block": {servers: 14, held: 13, removed: "removed {\nfrom = baremetal_server.all\nlifecycle { destroy = false }\n}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bmcsim.Options{})
			var entries []string
			for _, b := range r.AddMany(c.servers) {
				entries = append(entries, entry(b))
			}
			separate := acctest.Resource("server", "all", "for_each = {", strings.Join(entries, "\n"), "}", "name = each.key", "bmc = each.value.bmc")
			r.configureOnly(separate, pool("web", c.held, bootPXE, "depends_on = [baremetal_server.all]")).Apply().OK()
			holders := r.Holders()
			w := r.configureOnly(serverSet(entries...), c.removed, pool("web", c.held, bootPXE, afterFleet))
			w.Apply().OK().WantNoWarning("stays registered")
			r.wantHolders(holders)
			for _, b := range r.Sim.BMCs() {
				wantWrites(t, b)
				if record := r.Record(b.Name()); record == nil || record.Declared.Set != "fleet" {
					t.Errorf("the store has %s as %+v", b.Name(), record)
				}
			}
			if locks, err := r.DB().Locks.List(t.Context(), store.Filter{}); err != nil || len(locks) != 4*c.servers {
				t.Errorf("the store has %d locks (%v), want four a server", len(locks), err)
			}
			w.Plan().Empty().Quiet()
			w.Destroy().Released()
			r.wantRegistered()
		})
	}
}

func TestServerSet_RepairsDriftAndLiftsAQuarantineWithAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(4)
	w := r.configureOnly(serverSet(entry(b[0]), entry(b[1]), entry(b[2]), entry(b[3])))
	w.Apply().Quiet()
	b[0].SetMemoryGiB(512)
	editRecord(t, r.Lab, "n2", func(s *store.Server) { s.Declared.Cordoned = true })
	r.Unregister("n3")
	team := r.newWorkspace(acctest.Claim("db", `server_name = "n4"`, `on_release = "quarantine"`))
	team.Apply().OK()
	team.Destroy().OK()
	r.wantQuarantined("n4", true)
	repaired := []string{entry(b[0]), entry(b[1]), entry(b[2]), entry(b[3], `revision = "2"`)}
	later := acctest.Block(`resource "terraform_data" "all"`, "input = {", strings.Join(repaired, "\n"), "}")
	r.configureOnly(later, acctest.Resource("server_set", "fleet", `name = "fleet"`, "servers = terraform_data.all.output")).Plan().Warns("This change lifts a quarantine (n4)")
	r.configureOnly(serverSet(repaired...)).Apply().Warns("This change lifts a quarantine (n4)")
	if *r.Record("n1").Facts.Hardware.MemoryGiB != 512 || r.Record("n2").Declared.Cordoned || r.Record("n3") == nil {
		t.Errorf("the store has %+v, %+v and %+v", r.Record("n1"), r.Record("n2"), r.Record("n3"))
	}
	r.wantQuarantined("n4", false)
	w.Plan().Empty().Quiet()
}

func TestServerSet_PlansValuesThatAreNotKnownYet(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(3)
	later := func(name, value string) string {
		return acctest.Block(`resource "terraform_data" "`+name+`"`, "input = "+value)
	}
	r.configureOnly(later("all", "{\n"+entry(b[0])+"\n}"), acctest.Resource("server_set", "fleet", `name = "fleet"`, "servers = terraform_data.all.output")).Apply().Quiet()
	w := r.configureOnly(later("rack", `"r7"`), later("address", fmt.Sprintf("%q", b[1].Address())), later("n3", fmt.Sprintf("{ bmc = { address = %q } }", b[2].Address())), serverSet(
		entry(b[0], "labels = { rack = terraform_data.rack.output }"), "n2 = { bmc = { address = terraform_data.address.output } }", "n3 = terraform_data.n3.output"))
	w.Apply().Quiet()
	r.wantRegistered("n1", "n2", "n3")
	if got := r.Record("n1").Declared.Labels["rack"]; got != "r7" {
		t.Errorf("n1 is in rack %q", got)
	}
	w.Plan().Empty()
}

func TestServerSet_ValidatesEachServerByName(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	result := r.configureOnly(serverSet(
		`Upper = { bmc = { address = "a" } }`, `a = { bmc = { address = "redfish://u:secret@h" } }`, `b = { bmc = { address = "b" }, labels = { "no good" = "x" } }`,
		`c = { bmc = { address = "c" }, taints = [{ key = "no good" }] }`, `d = null`, `e = { bmc = null }`, `f = { bmc = { address = "f", options = { cd_boot_target = "" } } }`,
	)).Plan()
	for _, at := range []string{`["Upper"]`, `["a"].bmc.address`, `["b"].labels`, `["c"].taints[0].key`, `["d"]`, `["e"].bmc`, `["f"].bmc.options.cd_boot_target`} {
		result.WantError("servers" + at)
	}
	r.configureOnly(acctest.Resource("server_set", "fleet", `name = "fleet"`, "servers = null")).Plan().Fails("servers")
}

func TestServerSet_FinishesAfterAKillAndNamesWhatTheStateLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(3)
	w := r.configureOnly(serverSet(entry(b[0])))
	w.Apply().Quiet()
	b[2].SetFaults(bmcsim.Faults{Hangs: true})
	whole := serverSet(entry(b[0]), entry(b[1]), entry(b[2]))
	apply := r.configureOnly(whole).StartApply()
	r.waitFor("n2 is registered", func() bool { return r.Record("n2") != nil })
	apply.Kill()
	b[2].SetFaults(bmcsim.Faults{})
	r.configureOnly(serverSet(entry(b[0]))).Plan().Empty().Warns("The store has more servers in the set", "n2")
	r.configureOnly(whole).Apply().OK()
	// A killed rename leaves this. No argument differs, and the plan must still repair it.
	editRecord(t, r.Lab, "n1", func(s *store.Server) { s.Declared.Set = "other" })
	w.Apply().Plans(fleetSet, "update").Quiet()
	r.wantProblems(nil)
	w.Plan().Empty().Quiet()
	w.Destroy().Quiet()
	r.wantRegistered()
}

func TestServerSet_NoticesARestoredStoreAndRecoversIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(2)
	w := r.configureOnly(serverSet(entry(b[0])))
	w.Apply().Quiet()
	restore := backUpByCopy(r)
	r.configureOnly(serverSet(entry(b[0], `cordoned = true`), entry(b[1]))).Apply().Quiet()
	want := r.Recoverable()
	restore()
	w.Plan().Fails(olderStore)
	r.Baremetalctl("recover", w.Dir+"/"+stateFile)
	if got := r.Recoverable(); got != want {
		t.Errorf("the recovered store has\n%s\nwant\n%s", got, want)
	}
	w.Plan().Empty().Quiet()
}

func TestServerSet_ImportsWithNoChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	b := r.AddMany(2)
	set := serverSet(entry(b[0], `labels = {}`, `cordoned = false`), fmt.Sprintf(`n2 = { bmc = { address = %q, credentials = "default" } }`, b[1].Address()))
	r.configureOnly(set).Apply().Quiet()
	other := r.newWorkspace(set)
	other.Run("import", "-no-color", fleetSet, "n1").Fails("No such server set")
	other.Run("import", fleetSet, "fleet").OK()
	other.Plan().Empty().Quiet()
	other.Destroy().Quiet()
	r.wantRegistered()
}
