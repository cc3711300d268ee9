package provider_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// dataPerMember is a resource for each member, which any change of that member shows in.
func dataPerMember(replicas int) string {
	return acctest.Block(`resource "terraform_data" "node"`, fmt.Sprint("count = ", replicas), "triggers_replace = "+webPool+".members[count.index]")
}

func TestPool_ScalesWithoutTouchingTheMembersThatStay(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 6, 3)
	scale := func(replicas int) *acctest.Workspace {
		return r.configure(pool("web", replicas, bootPXE, `spread = { label = "rack" }`), dataPerMember(replicas))
	}
	scale(3).Apply().Quiet()
	first := r.members("web")
	racks := map[string]bool{}
	for _, b := range first {
		wantBoots(t, b, "Pxe")
		racks[r.Record(b.Name()).Declared.Labels["rack"]] = true
	}
	if len(racks) != 3 {
		t.Errorf("3 members are in the racks %v", racks)
	}

	scale(5).Plan().OK()
	for _, change := range r.SavedPlan().ResourceChanges {
		if after, _ := change.Change.After.(map[string]any); change.Address == webPool {
			wantCondition(t, after, preflightCondition, true, "Passed")
		}
	}
	if grown := scale(5).Apply().Quiet(); len(grown.Changes) != 3 {
		t.Errorf("want the pool and its 2 new nodes to change, got %v", grown.Changes)
	}
	all := r.wantMembers(first, first[0], first[1], first[2], nil, nil)
	r.wantNoWrites(first...)
	wantBoots(t, all[4], "Pxe")
	r.wantState(webPool, map[string]any{"ready_replicas": 5.0})

	if shrunk := scale(2).Apply().OK().Warns("releases servers", all[2].Name()+", "+all[3].Name()+", "+all[4].Name()); len(shrunk.Changes) != 4 {
		t.Errorf("want the pool and its 3 dropped nodes to change, got %v", shrunk.Changes)
	}
	r.wantMembers(nil, all[:2]...)
	r.wantNoWrites(all[:2]...)
	r.wantPower(all[2], bmcsim.Off)
	r.Plan().Empty().Quiet()

	scale(0).Apply().OK()
	r.wantHolders(nil)
	wantCondition(t, r.State(webPool), "Ready", true, "AllReady")
	r.Plan().Empty().Quiet()
	r.Destroy().Quiet()
	r.wantNoClaims()
}

func TestPool_CountsOnlyWhatIsReadyAndMakesUpForALostMember(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 6, 1)
	r.settings = []string{`request_timeout = "2s"`}
	r.configurePool(5, bootPXE, `power_timeout = "2s"`).Apply().Quiet()
	m := r.members("web")
	m[0].SetHealth(bmcsim.Critical)
	m[1].SetPower(bmcsim.Off)
	m[2].SetFaults(bmcsim.Faults{Dead: true})
	r.Sim.ResetRecord()
	r.Apply("-refresh-only").OK().Warns("unreachable", m[2].Name())
	r.wantState(webPool, map[string]any{"ready_replicas": 2.0})
	wantCondition(t, r.State(webPool), "Ready", false, "NotReady")

	r.reassign(m[3])
	m[3].SetPower(bmcsim.Off)
	r.Apply("-refresh-only").OK()
	r.wantState(webPool, map[string]any{"ready_replicas": 1.0})
	r.wantNoWrites(m...)

	r.Apply().OK().Warns("powers on servers (web)\nIn web: "+m[1].Name(), "replaces missing members (web)\nIn web: "+m[3].Name())
	now := r.wantMembers(m, m[0], m[1], m[2], nil, m[4])
	r.wantNoWrites(m[0], m[2], m[3], m[4])
	wantBoots(t, m[1], bmcsim.Disk)
	wantBoots(t, now[3], "Pxe")
	r.wantState(webPool, map[string]any{"ready_replicas": 3.0})

	r.Destroy().OK().Warns("quarantined")
	r.wantNoWrites(m[3])
	r.wantHolders(map[string]string{m[3].Name(): "other"})
}

func TestPool_OneOfTwoRacingPoolsWinsWhole(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		// The latency keeps each bound part in place long enough for the two to meet.
		r := newRig(t, bmcsim.Options{Latency: 100 * time.Millisecond})
		r.On(place)
		bmcs := r.AddMany(10)
		r.Register()
		result := r.newWorkspace(pool("a", 6, bootPXE, claimNoWait), pool("b", 6, bootPXE, claimNoWait)).Apply().Fails("needs 6 servers")

		won := slices.Concat(r.members("a"), r.members("b"))
		if claims := r.claims(); len(result.Errors) != 1 || len(claims) != 1 || len(r.members(claims[0].Name)) != 6 || len(won) != 6 {
			t.Fatalf("want one pool with 6 servers, got %v and:\n%s", r.Holders(), result)
		}
		for _, b := range bmcs {
			if slices.Contains(won, b) {
				wantBoots(t, b, "Pxe")
			} else {
				r.wantNoWrites(b)
			}
		}
	})
}

func TestPool_ThatCannotBeMetBootsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 5, 2)
	r.Sim.BMCs()[0].SetPower(bmcsim.On)
	r.configurePool(5, bootPXE, claimNoWait).Apply().Fails("needs 5 servers", "4 are free and fit", "1 is running (n1)")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.configure(pool("web", 3, bootPXE, claimNoWait, `spread = { label = "rack", max_per_value = 1 }`), pool("rows", 1, claimNoWait, `spread = { label = "row" }`)).
		Apply().Fails("2 are free and fit", "3 are beyond the spread's limit of 1 per rack", "5 lack the label row")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantNoClaims()

	r.configurePool(2, bootPXE, claimNoWait).Apply().OK()
	m := r.members("web")
	r.configurePool(5, bootPXE, claimNoWait).Apply().Fails("needs 3 more servers", "2 are already in this claim")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantMembers(nil, m...)
	r.configurePool(2, bootPXE, claimNoWait).Plan().Empty()
}

func TestPool_TakesValuesThatAreUnknownAtPlanTime(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	config := func(replicas int, exclude string) *acctest.Workspace {
		return r.configure(acctest.Block(`resource "terraform_data" "late"`, fmt.Sprintf("input = { replicas = %d, exclude = %q }", replicas, exclude)),
			pool("web", "terraform_data.late.output.replicas", bootPXE, "exclude = [terraform_data.late.output.exclude]"))
	}
	config(2, "none").Apply().QuietExcept("unknown servers")
	m := r.members("web")
	config(3, m[0].Name()).Apply().OK().Warns("may release members")
	r.wantMembers(m, nil, m[1], nil)
	r.wantNoWrites(m[1])
	r.Plan().Empty()
}

func TestPool_WarnsOfWhatNoMembersStepShows(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 2, 1)
	r.configurePool(2).Apply().Quiet()
	m := r.members("web")
	m[1].SetPassword("rotated")
	r.configurePool(1).Apply().Fails(m[1].Name())

	m[1].SetPassword(r.Sim.Password())
	r.configure(acctest.Block(`resource "terraform_data" "late"`, `input = "on"`), pool("web", 2, "power = terraform_data.late.output")).
		Plan().Warns("finishes an unfinished release (web)\nIn web: "+m[1].Name(), "may power off")
}

func TestPool_PausesBetweenPowerOns(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.configurePool(3, bootPXE, `power_on_interval = "700ms"`).Apply().Quiet()
	var times []time.Time
	for _, b := range r.members("web") {
		wantWrites(t, b, "override set Pxe", "reset On")
		times = append(times, b.Writes()[1].Time)
	}
	slices.SortFunc(times, time.Time.Compare)
	if gap := min(times[1].Sub(times[0]), times[2].Sub(times[1])); gap < 700*time.Millisecond {
		t.Errorf("two power-ons were only %s apart", gap)
	}
}

func TestPool_IsImportedWithItsSettings(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.10") // 1.8 and 1.9 generate "1.30" as jsonencode(1.3)
	r := newPoolRig(t, 3, 3)
	r.configurePool(2, bootRevision("4"), `spread = { label = "rack", max_per_value = 1 }`, `exclude = ["n2"]`, `max_unavailable = 2`, `replace_unhealthy = true`,
		`power_on_interval = "10ms"`, `firmware = { min_bmc_version = "0.1" }`,
		`kubernetes = { version = "1.30", control_plane_versions = ["1.30.2"], bootstrap = "kubeadm", cluster = "c", skip_checks = ["ControlPlaneIsStable"] }`,
	).Apply().Quiet()
	settings := toJSON(t, r.claims()[0].Settings)
	r.Sim.ResetRecord()

	r.newWorkspace(importBlock(dbClaim, "web")).Plan("-generate-config-out=generated.tf").Fails("web is a baremetal_server_pool")
	w := r.newWorkspace(importBlock(webPool, "web"))
	w.Plan("-generate-config-out=generated.tf").Plans(webPool, "update")
	w.Apply().Quiet()
	w.Plan().Empty().Quiet()
	if got := toJSON(t, r.claims()[0].Settings); got != settings {
		t.Errorf("the import changed the settings to %s, from %s", got, settings)
	}
	r.Destroy().OK().Warns("only removed from the state")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantHolders(map[string]string{"n1": "web", "n3": "web"})
}
