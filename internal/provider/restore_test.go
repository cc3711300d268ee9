package provider_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const (
	olderStore = "The store is older than the state"
	stateFile  = "terraform.tfstate"
)

// backUpByExport returns the function that restores the backup, into a new store.
func backUpByExport(r *testRig) (restore func()) {
	r.t.Helper()
	export := filepath.Join(r.t.TempDir(), "fleet.json")
	r.Baremetalctl("export", export)
	return func() { r.On(teststores.SQLite(r.t)).Baremetalctl("import", export) }
}

// backUpByCopy returns the function that copies the SQLite files back.
func backUpByCopy(r *testRig) (restore func()) {
	r.t.Helper()
	live, backup := filepath.Dir(strings.TrimPrefix(r.Store, "sqlite:")), r.t.TempDir()
	replace := func(to, from string) {
		if err := errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err != nil {
			r.t.Fatal(err)
		}
	}
	replace(backup, live)
	return func() { replace(live, backup) }
}

// restoreCase is a workspace whose store is restored to an earlier point.
type restoreCase struct {
	backUp func(*testRig) func()
	// before is applied before the backup, and after one by one after it. next is a change that is still to come.
	before, next string
	after        []string
	holders      map[string]string
	quarantined  bool
}

// Each case has a store of its own, so that one missing write cannot give away another.
var restoreCases = map[string]func(*testRig, []*bmcsim.BMC) restoreCase{
	"rollout": func(r *testRig, _ []*bmcsim.BMC) restoreCase {
		r.Register()
		web := func(revision string) string { return pool("web", 2, bootRevision(revision)) }
		return restoreCase{backUp: backUpByExport, before: web("A"), after: []string{web("B")}, next: web("C"), holders: map[string]string{"n1": "web", "n2": "web"}}
	},
	"power state": func(r *testRig, _ []*bmcsim.BMC) restoreCase {
		r.Register()
		boot := func(revision string) string {
			return namedPowerState("n1", powerOn, bootFrom("cd", revision), `on_destroy = "power_off"`)
		}
		return restoreCase{backUp: backUpByCopy, before: boot("A"), after: []string{boot("B")}, next: boot("C"), holders: map[string]string{"n1": "n1"}}
	},
	"claim": func(r *testRig, _ []*bmcsim.BMC) restoreCase {
		r.Register()
		both := func(revision string) string {
			return namedClaim("n1", bootRevision(revision), claimNoWait) + namedPool("n2", bootRevision(revision), claimNoWait)
		}
		return restoreCase{backUp: backUpByExport, after: []string{both("A")}, next: both("B"), holders: map[string]string{"n1": "n1", "n2": "n2"}}
	},
	"server": func(_ *testRig, bmcs []*bmcsim.BMC) restoreCase {
		n1 := acctest.Server(bmcs[0])
		return restoreCase{backUp: backUpByCopy, before: n1, after: []string{n1 + acctest.Server(bmcs[1])}, next: n1 + acctest.Server(bmcs[1], `cordoned = true`)}
	},
	"quarantine": func(_ *testRig, bmcs []*bmcsim.BMC) restoreCase {
		n1, claim := acctest.Server(bmcs[0]), acctest.Claim("db", `server_name = baremetal_server.n1.name`, `on_release = "quarantine"`)
		// The last apply only refreshes, which brings the quarantine into the state.
		return restoreCase{backUp: backUpByExport, before: n1, after: []string{n1 + claim, n1, n1}, next: acctest.Server(bmcs[0], `cordoned = true`), quarantined: true}
	},
}

func TestRestore_OlderStoreIsAnErrorUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	for name, setUp := range restoreCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bmcsim.Options{})
			bmcs := r.AddMany(2)
			c := setUp(r, bmcs)
			if c.before != "" {
				r.configure(c.before).Apply().OK()
			}
			restore := c.backUp(r)
			for _, config := range c.after {
				r.configure(config).Apply().OK()
			}
			restore()

			current := c.after[len(c.after)-1]
			refused := func(result acctest.Result) {
				t.Helper()
				r.wantNoWrites(bmcs...)
				result.Fails(olderStore)
			}
			refused(r.configure(current).Apply())
			refused(r.Plan())
			refused(r.Destroy())
			if c.holders != nil {
				refused(r.Destroy("-refresh=false"))
			}
			refused(r.configure(c.next).Apply("-refresh=false"))

			r.configure(current)
			r.Baremetalctl("recover", filepath.Join(r.Dir, stateFile))
			for _, b := range bmcs {
				if b.Connections() != 0 {
					t.Errorf("the recovery contacted %s: %v", b.Name(), b.Requests())
				}
			}
			r.wantHolders(c.holders)
			r.wantQuarantined("n1", c.quarantined)
			r.Plan().Empty()

			r.configure(c.next).Apply().OK()
			for _, b := range bmcs {
				if booted, held := len(b.Boots()) == 1, c.holders[b.Name()] != ""; booted != held {
					t.Errorf("after the recovery, the next change gave %s the boots %v", b.Name(), b.Boots())
				}
			}
		})
	}
}

func TestRestore_ClaimThatWasReleasedIsNotTakenForAnOlderStore(t *testing.T) {
	t.Parallel()
	r, _ := newNamedRig(t, "db", "web")
	r.configure(namedClaim("db", bootPXE), namedPool("web", bootPXE)).Apply().OK()
	r.Copy("main.tf", stateFile).Destroy("-target=" + webPool).OK()
	r.File("ca.pem", r.Sim.CACertPEM())
	r.Baremetalctl("release", "db", "--yes", "--ca-file", filepath.Join(r.Dir, "ca.pem"))

	plan := r.Plan().Plans(dbClaim, "create").Plans(webPool, "create")
	plan.WantWarning("has been released", "db")
	plan.WantWarning("has been released", "web")
}

func TestRestore_OlderStateIsDestroyedAsLastApplied(t *testing.T) {
	t.Parallel()
	r, _ := newNamedRig(t, "db", "web", "cache", "queue")
	configure := func(lines ...string) *acctest.Workspace {
		return r.configure(namedClaim("db", lines...), namedPool("web", lines...), namedClaim("cache", lines...), namedPool("queue", lines...))
	}
	configure().Apply().OK()
	older := r.Read(stateFile)
	configure(`on_release = "keep_running"`).Apply().OK()
	r.File(stateFile, older)

	refreshed := r.Copy("main.tf", stateFile)
	refreshed.Apply("-refresh-only").OK()
	wantFields(t, refreshed, dbClaim, fields{"on_release": "keep_running"})
	wantFields(t, refreshed, webPool, fields{"on_release": "keep_running"})

	r.Destroy("-refresh=false", "-target="+claimAddress("cache"), "-target="+poolAddress("queue")).OK()
	r.Destroy().OK()
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantHolders(nil)
}

func TestImport_StalePlanLeavesTheClaimWithItsOwner(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.configurePool(2).Apply().OK()
	importer := r.newWorkspace(pool("web", 2), importBlock(webPool, "web"))
	importer.Plan().Plans(webPool, "update")
	r.configurePool(3).Apply().OK()

	r.Sim.ResetRecord()
	importer.Apply("tfplan").Fails("nothing was done")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.Plan().Empty().Quiet()
	r.configurePool(3, powerOff).Apply().OK()
	for _, b := range r.Sim.BMCs() {
		r.wantPower(b, bmcsim.Off)
	}
}
