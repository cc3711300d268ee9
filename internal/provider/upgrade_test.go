package provider_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const (
	upgradesStore = "This change upgrades the store"
	newerStore    = "The store is of a newer format"
)

// wantFormat checks the store's own number, and that of every server and claim.
func (r *testRig) wantFormat(want int) {
	r.t.Helper()
	for key, record := range r.RawRecords() {
		var header struct{ Format int }
		err := json.Unmarshal(record.Data, &header)
		if slices.Contains([]store.Kind{store.KindMeta, store.KindServer, store.KindClaim}, record.Kind) && header.Format != want {
			r.t.Errorf("%s is in format %d (%v), want %d", key, header.Format, err, want)
		}
	}
}

func (r *testRig) firstBaremetalctl(args ...string) (string, error) {
	out, err := r.Command(filepath.Join(acctest.FirstRelease(r.t), "baremetalctl"), args...).CombinedOutput()
	return string(out), err
}

func TestUpgrade_KeepsWhatTheFirstReleaseAppliedAndStopsIt(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
		r.On(place)
		for _, name := range []string{"db", "web1", "web2", "held", "free", "moved"} {
			r.Add(name, bmcsim.Machine{})
			r.declared[name] = []string{`labels = { name = "` + name + `" }`}
		}
		resources := func(revision string) []string {
			return []string{
				r.claimByName("db", bootFrom("cd", revision), r.readyCheck("1m"), `on_release = "quarantine"`),
				pool("web", 2, r.DependsOnServers(), selectServers("web1", "web2"), bootRevision(revision), `kubernetes = { version = "1.33.0", role = "control_plane", cluster = "prod" }`),
				r.claimByName("held", powerIgnore), powerStateForClaim("held", "held", powerOn, bootRevision(revision)),
				acctest.Resource("power_state", "free", "server_name = baremetal_server.free.name", powerOn),
			}
		}
		applied := append(resources("A"), r.claimByName("moved", powerIgnore))
		r.configureWithServers(applied...).UseFirstRelease().Apply().OK()
		moved := func(power string) string {
			return r.Provider() + namedClaim("moved", powerIgnore) + powerStateForClaim("moved", "moved", power) + importBlock(claimAddress("moved"), "moved")
		}
		importer := acctest.NewWorkspace(t).UseFirstRelease().Config(moved(powerOn))
		importer.Apply().OK()
		stale := r.Copy("main.tf", stateFile).UseFirstRelease()
		stale.File("main.tf", strings.ReplaceAll(r.Read("main.tf"), `revision = "A"`, `revision = "B"`)).Plan().Plans(webPool, "update")

		export := filepath.Join(t.TempDir(), "fleet.json")
		r.declared["db"] = append(r.declared["db"], `metadata = { note = "new" }`)
		r.WritesNothing(func() {
			r.UseThisRelease().Apply().Empty().QuietExcept("Another workspace owns the claim")
			r.configureWithServers(applied...).Plan().Warns(upgradesStore)
			for _, command := range [][]string{{"servers"}, {"claims"}, {"events", "db"}, {"clear", "db"}, {"export", export}} {
				r.Baremetalctl(command...)
			}
		})
		r.wantFormat(1)

		r.Apply("tfplan").OK()
		r.wantFormat(store.Format)
		r.wantNoWrites(r.Sim.BMCs()...)
		r.WritesNothing(func() {
			r.Plan().Empty().QuietExcept("Another workspace owns the claim")
			importer.UseThisRelease().Plan().Empty().Quiet()
			stale.Apply("tfplan").Fails(newerStore, "Upgrade the provider")
			stale.Plan().Fails(newerStore)
			stale.Destroy("-refresh=false").Fails(newerStore)
			if out, err := r.firstBaremetalctl("release", "db", "--yes"); err == nil || !strings.Contains(out, "the store is in format 2") {
				t.Errorf("the first release's baremetalctl ended with %v: %s", err, out)
			}
		})

		// Each resource still has its right to its servers.
		importer.Config(moved(powerOff)).Apply().OK()
		wantWrites(t, r.Sim.BMCs()[5], writeShutDown)
		r.configureWithServers(resources("B")...).Apply().OK()
		for i, boots := range [][]string{{"Cd"}, {"Pxe"}, {"Pxe"}, {"Pxe"}, nil, nil} {
			wantBoots(t, r.Sim.BMCs()[i], boots...)
		}
		holders := r.Holders()

		// The way back is the export from before the upgrade.
		r.On(teststores.SQLite(t))
		if out, err := r.firstBaremetalctl("import", export); err != nil {
			t.Fatalf("the first release cannot import the export: %v: %s", err, out)
		}
		r.wantFormat(1)
		r.wantHolders(holders)

		// That export is also a backup, which lacks revision B.
		r.configureWithServers(resources("B")...).Plan().Fails(olderStore)
		r.Baremetalctl("recover", filepath.Join(r.Dir, stateFile))
		r.Plan().Empty().Quiet()
	})
}

func TestUpgrade_WaitsForALiveApplyOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.settings = []string{acctest.LongRequestTimeout}
	n1 := r.Add("n1", bmcsim.Machine{})
	gate := r.Gate().HoldOverride(n1)
	live := r.configureClaim(bootPXE).UseFirstRelease().StartApply()
	gate.Await()

	other := r.newWorkspace(acctest.Server(r.Add("n2", bmcsim.Machine{}), `timeouts = { create = "1s" }`))
	other.Apply().Fails("upgrade", "claim db", r.Dir)

	other.Config(r.Provider(), acctest.Server(r.Sim.BMCs()[1])).Env = append(other.Env, "TF_LOG_PROVIDER=DEBUG", "TF_LOG_PATH=log")
	upgrade := other.File("log", "").StartApply()
	r.waitFor("the upgrade waits", func() bool { return strings.Contains(other.Read("log"), "waits for the apply of claim db") })
	timers, heartbeat := timing.Default(), func() int64 { return r.claims()[0].Operation.Heartbeat }
	longerThanALease := heartbeat() + int64(timers.LeaseDuration/timers.HeartbeatInterval) + 2
	r.waitFor("a killed apply would have been passed over", func() bool { return heartbeat() >= longerThanALease })
	r.wantFormat(1)

	gate.Open()
	live.Wait().OK()
	upgrade.Wait().OK()
	r.wantFormat(store.Format)
	wantWrites(t, n1, writeArm, writeOn)
}
