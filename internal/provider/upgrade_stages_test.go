package provider_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// stageCase is a change in which the first release is killed, and how it must end under this one.
type stageCase struct {
	// before and after configure the resources of a name. Nil means that there are none.
	before, after func(name string) string
	running       bool
	// faults hold for the killed apply only. It is stopped at the BMC's nth write, if that is not zero.
	faults bmcsim.Faults
	nth    int
	// record is what the first release must have written by then, and lacks is what it must not have.
	record []string
	lacks  string

	continued, reverted stageOutcome
}

// stageOutcome has every boot since the change began, by either release.
type stageOutcome struct {
	held  bool
	power bmcsim.PowerState
	boots []string
}

func heldOn(boots ...string) stageOutcome  { return stageOutcome{true, bmcsim.On, boots} }
func heldOff(boots ...string) stageOutcome { return stageOutcome{true, bmcsim.Off, boots} }
func freed(boots ...string) stageOutcome   { return stageOutcome{false, bmcsim.Off, boots} }

func stageCases(r *testRig, powerTimeout *string) map[string]stageCase {
	claim := func(lines ...string) func(string) string {
		return func(name string) string { return namedClaim(name, append(lines, *powerTimeout)...) }
	}
	powerState := func(revision string) func(string) string {
		return func(name string) string { return namedPowerState(name, powerOn, bootRevision(revision)) }
	}
	replicas := func(n int) func(string) string {
		return func(name string) string { return pool(name, n, selectServers(name), bootPXE) }
	}
	const (
		armed, resetSent, leaving = `"stage":"armed"`, `"stage":"reset_sent"`, `"leaving":"power_off"`
		adopt                     = `if_running = "adopt"`
	)
	pxeA, pxeB, ready := bootRevision("A"), bootRevision("B"), r.readyCheck("5m")
	cdA, cdB, ignored := bootFrom("cd", "A"), bootFrom("cd", "B"), bmcsim.Faults{IgnoresResets: true}
	return map[string]stageCase{
		"untouched": {
			after: claim(pxeA), faults: bmcsim.Faults{Hangs: true}, record: []string{`"binding"`}, lacks: `"touched"`,
			continued: heldOn("Pxe"), reverted: freed(),
		},
		"armed-new": {after: claim(pxeA), nth: 1, record: []string{armed}, continued: heldOn("Pxe"), reverted: freed()},
		"armed-pxe": {before: claim(pxeA), after: claim(pxeB), nth: 2, record: []string{armed}, continued: heldOn("Pxe"), reverted: heldOn("disk")},
		"armed-cd": {
			before: claim(cdA, ready), after: claim(cdB, ready), nth: 3, record: []string{armed, `"media":true`},
			continued: heldOn("Cd"), reverted: heldOn("disk"),
		},
		"armed-ignored-power": {
			before: claim(cdA, ready, powerIgnore), after: claim(cdB, ready, powerIgnore), nth: 3, record: []string{armed},
			continued: heldOn("Cd"), reverted: heldOff(),
		},
		"armed-power-state": {before: powerState("A"), after: powerState("B"), nth: 2, record: []string{armed}, continued: heldOn("Pxe"), reverted: heldOn("disk")},
		"reset-sent-new":    {after: claim(pxeA), nth: 2, record: []string{resetSent}, continued: heldOn("Pxe"), reverted: freed("Pxe")},
		// Once B has started, going back to A is a reinstall.
		"reset-sent-on": {before: claim(pxeA), after: claim(pxeB), nth: 3, record: []string{resetSent}, continued: heldOn("Pxe"), reverted: heldOn("Pxe", "Pxe")},
		"reset-sent-off": {
			before: claim(powerOff), after: claim(pxeB), faults: ignored, nth: 2, record: []string{resetSent},
			continued: heldOn("Pxe"), reverted: heldOff(),
		},
		"awaiting-ready": {
			before: claim(cdA, ready), after: claim(cdB, ready), faults: bmcsim.Faults{OSNeverUp: true}, record: []string{`"awaiting_ready":true`},
			continued: heldOn("Cd"), reverted: heldOn("Cd", "Cd"),
		},
		"power-on-arrived": {
			before: claim(powerOff), after: claim(powerOn), nth: 1, record: []string{`"power_on_sent":true`}, lacks: `"stage"`,
			continued: heldOn("disk"), reverted: heldOff("disk"),
		},
		"power-on-lost": {
			before: claim(powerOff), after: claim(powerOn), faults: ignored, nth: 1, record: []string{`"power_on_sent":true`}, lacks: `"stage"`,
			continued: heldOn("disk"), reverted: heldOff(),
		},
		// The rollback cut the first installation short, so it must not count.
		"handing-back": {
			after: claim(pxeA, r.readyCheck("5s")), faults: bmcsim.Faults{OSNeverUp: true}, nth: 3, record: []string{`"handing_back":true`},
			continued: heldOn("Pxe", "Pxe"), reverted: freed("Pxe"),
		},
		"member-leaving": {before: claim(pxeA), nth: 1, record: []string{leaving}, continued: freed(), reverted: heldOn("disk")},
		// It is no member any more, so the pool takes it as a new one.
		"former-member-leaving": {before: replicas(1), after: replicas(0), nth: 1, record: []string{leaving}, continued: freed(), reverted: heldOn("Pxe")},
		"adopted": {
			running: true, before: claim(adopt), after: claim(adopt), record: []string{`"provisioned":true`}, lacks: `"revision"`,
			continued: heldOn(), reverted: heldOn(),
		},
		"adopted-at-a-revision": {
			running: true, before: claim(adopt, pxeA), after: claim(adopt, pxeA), record: []string{`"provisioned":true,"revision":"A"`},
			continued: heldOn(), reverted: heldOn(),
		},
	}
}

// stagePoint is a case on a server of its own, whose configuration is either continued or reverted after the kill.
type stagePoint struct {
	stageCase
	*bmcsim.BMC
	next func(string) string
	want stageOutcome
}

func (p stagePoint) reached(record store.Record) bool {
	has := func(part string) bool { return strings.Contains(string(record.Data), part) }
	return len(p.Writes()) >= p.nth && (p.lacks == "" || !has(p.lacks)) && !slices.ContainsFunc(p.record, func(part string) bool { return !has(part) })
}

func TestUpgrade_FinishesOrRevertsWhatTheFirstReleaseWasKilledIn(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{PlainHTTP: true, OS: bmcsim.OSSharedPort})
		r.On(place)
		r.settings = []string{acctest.LongRequestTimeout}
		var points []stagePoint
		var powerTimeout string
		cases := stageCases(r, &powerTimeout)
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			c := cases[name]
			points = append(points,
				stagePoint{c, r.Add(name+"-continued", bmcsim.Machine{}), c.after, c.continued},
				stagePoint{c, r.Add(name+"-reverted", bmcsim.Machine{}), c.before, c.reverted})
		}
		configure := func(which func(stagePoint) func(string) string, more ...string) *acctest.Workspace {
			for _, p := range points {
				if resources := which(p); resources != nil {
					more = append(more, resources(p.Name()))
				}
			}
			return r.Config(append(more, r.Provider(r.settings...))...)
		}
		quarantined := r.Add("quarantined", bmcsim.Machine{})
		inventory := r.Provider()
		for _, b := range r.Sim.BMCs() {
			inventory += acctest.Server(b, `labels = { name = "`+b.Name()+`" }`)
		}
		acctest.NewWorkspace(t).UseFirstRelease().Config(inventory).Apply(crashParallelism).OK()

		for _, p := range points {
			if p.running {
				p.SetPower(bmcsim.On)
			}
		}
		r.UseFirstRelease()
		configure(func(p stagePoint) func(string) string { return p.before }, namedClaim("quarantined", bootFrom("cd", "A"))).Apply(crashParallelism).OK()
		r.Sim.ResetRecord()

		gate := r.Gate()
		killed := configure(func(p stagePoint) func(string) string { return p.after })
		for _, p := range points {
			if p.SetFaults(p.faults); p.nth > 0 && !p.faults.IgnoresResets {
				gate.Hold(p.BMC, p.nth)
			}
		}
		quarantined.SetFaults(bmcsim.Faults{Dead: true})
		apply := killed.StartApply(crashParallelism)
		gate.Await()
		r.waitFor("the first release has written every stage", func() bool {
			records := r.RawRecords()
			_, releasing := records["claim/quarantined"]
			return !releasing && !slices.ContainsFunc(points, func(p stagePoint) bool { return !p.reached(records["server/"+p.Name()]) })
		})
		apply.Kill()
		gate.Open()
		for _, b := range r.Sim.BMCs() {
			b.SetFaults(bmcsim.Faults{})
		}
		r.wantFormat(1)

		// A power-on that had no effect is watched for half of this.
		powerTimeout = `power_timeout = "10s"`
		// No state has a claim whose creation was killed, so it takes baremetalctl to revert one. All these processes upgrade at once.
		var releases errgroup.Group
		for _, p := range points {
			if p.before == nil && p.next == nil {
				releases.Go(r.Command(acctest.Build(t, "./tools/baremetalctl", "baremetalctl"), "release", p.Name(), "--yes").Run)
			}
		}
		configure(func(p stagePoint) func(string) string { return p.next }).UseThisRelease().Apply(crashParallelism).OK()
		if err := releases.Wait(); err != nil {
			t.Fatal("baremetalctl release: ", err)
		}
		r.wantFormat(store.Format)
		r.wantQuarantined("quarantined", true)
		wantMedia(t, quarantined, true)

		r.Baremetalctl("clear", "quarantined")
		next := configure(func(p stagePoint) func(string) string { return p.next }, namedClaim("quarantined", bootPXE, `if_running = "power_off"`))
		if changes := next.Apply(crashParallelism).OK().Changes; len(changes) != 1 {
			t.Errorf("the next plan has the changes %v, want only the new claim", changes)
		}
		wantBoots(t, quarantined, "Pxe")
		holders := map[string]string{"quarantined": "quarantined"}
		for _, p := range points {
			if p.want.held {
				holders[p.Name()] = p.Name()
			}
			wantBoots(t, p.BMC, p.want.boots...)
			r.wantPower(p.BMC, p.want.power)
		}
		r.wantHolders(holders)
		for _, b := range r.Sim.BMCs() {
			r.wantClean(b)
			wantMedia(t, b, false)
			if s := r.Record(b.Name()); s.Step != nil || s.State == store.StateProvisioning || s.State == store.StateDeprovisioning {
				t.Errorf("%s is left %s, in the step %+v", s.Name, s.State, s.Step)
			}
		}
	})
}
