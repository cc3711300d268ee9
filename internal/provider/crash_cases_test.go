package provider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const (
	writeShutDown = "reset GracefulShutdown"
	writeForceOff = "reset ForceOff"
	writeArm      = "override set Pxe"
	writeOn       = "reset On"
	writeDisarm   = "override cleared"
)

// crashCase is a change to one claim, and the writes that it makes when nothing stops it.
type crashCase struct {
	// before and after configure the claim of a name. Nil means that there is none.
	before, after func(name string) string
	prepare       func(*bmcsim.BMC)
	writes        []string
}

var crashCases = map[string]crashCase{
	"create": {after: crashClaim(bootPXE), writes: []string{writeArm, writeOn}},
	"create-slow": {
		after: crashClaim(bootPXE), writes: []string{writeArm, writeOn},
		// It is still powering on when it is taken over.
		prepare: func(b *bmcsim.BMC) { b.SetTransition(crashSlowStart) },
	},
	"create-running": {
		after: func(name string) string {
			return acctest.Claim(name, fmt.Sprintf("server_name = %q", name), bootPXE, `if_running = "power_off"`)
		},
		prepare: func(b *bmcsim.BMC) { b.SetPower(bmcsim.On) }, writes: []string{writeShutDown, writeArm, writeOn},
	},
	"update": {before: crashClaim(bootRevision("1")), after: crashClaim(bootRevision("2")), writes: []string{writeShutDown, writeArm, writeOn}},
	"update-forced": {
		before: crashClaim(bootRevision("1")), after: crashClaim(bootRevision("2"), `graceful_shutdown_timeout = "0s"`),
		writes: []string{writeForceOff, writeArm, writeOn},
	},
	"delete": {
		before: crashClaim(bootPXE), writes: []string{writeShutDown, writeDisarm},
		prepare: func(b *bmcsim.BMC) { b.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Pxe"}) },
	},
	"delete-forced": {before: crashClaim(bootPXE, `graceful_shutdown_timeout = "0s"`), writes: []string{writeForceOff}},
	"power-create":  {before: crashClaim(`power = "ignore"`), after: crashPowerState("1"), writes: []string{writeArm, writeOn}},
	"power-update":  {before: crashPowerState("1"), after: crashPowerState("2"), writes: []string{writeShutDown, writeArm, writeOn}},
}

const crashSlowStart = 15 * time.Second

// crashClaim prefers the server of its own name, which is the smaller. A claim that lost track of it would take the spare.
func crashClaim(lines ...string) func(string) string {
	return func(name string) string {
		return acctest.Claim(name, append([]string{fmt.Sprintf(`selector = { label_query = "name in (%s,spare)" }`, name)}, lines...)...)
	}
}

func crashPowerState(revision string) func(string) string {
	return func(name string) string {
		claim := "baremetal_server_claim." + name
		return crashClaim(`power = "ignore"`)(name) + acctest.Resource("power_state", name,
			"server_name = "+claim+".server_name", "claim_id = "+claim+".id", `power = "on"`, bootRevision(revision))
	}
}

// crashPoint is a case on a server of its own, to be stopped after its nth write.
type crashPoint struct {
	crashCase
	*bmcsim.BMC
	nth int
}

// crashRig is one workspace that has each case once for each of its writes, so that one signal tries them all.
type crashRig struct {
	*testRig
	points []crashPoint
	spare  *bmcsim.BMC
}

const crashParallelism = "-parallelism=64"

// newCrashRig applies what comes before, and configures what comes after.
func newCrashRig(t *testing.T, place teststores.Place, cases ...string) *crashRig {
	t.Helper()
	r := &crashRig{testRig: newRig(t, bmcsim.Options{PlainHTTP: true})}
	r.On(place)
	r.spare = r.Add("spare", bmcsim.Machine{MemoryGiB: 512})
	for _, name := range cases {
		for i := range crashCases[name].writes {
			r.points = append(r.points, crashPoint{crashCases[name], r.Add(fmt.Sprintf("%s-%d", name, i+1), bmcsim.Machine{MemoryGiB: 64}), i + 1})
		}
	}
	r.Register()

	before, after := r.Provider(acctest.LongRequestTimeout), r.Provider(acctest.LongRequestTimeout)
	for _, p := range r.points {
		if p.before != nil {
			before += p.before(p.Name())
		}
		if p.after != nil {
			after += p.after(p.Name())
		}
	}
	r.Config(before).Apply(crashParallelism).OK()
	r.Config(after)
	for _, p := range r.points {
		if p.prepare != nil {
			p.prepare(p.BMC)
		}
	}
	r.Sim.ResetRecord()
	return r
}

// applyUntilCrashPoints starts an apply, and returns when every server has had its nth write and no reply to it.
func (r *crashRig) applyUntilCrashPoints() (*acctest.Process, *acctest.Gate) {
	r.t.Helper()
	gate := r.Gate()
	for _, p := range r.points {
		gate.Hold(p.BMC, p.nth)
	}
	apply := r.StartApply(crashParallelism)
	gate.Await()
	for _, p := range r.points {
		wantWrites(r.t, p.BMC, p.writes[:p.nth]...)
	}
	return apply, gate
}

// wantFinished checks that every case has ended as if nothing had stopped it.
func (r *crashRig) wantFinished() {
	r.t.Helper()
	holders := map[string]string{}
	for _, p := range r.points {
		if p.after == nil {
			wantBoots(r.t, p.BMC)
			r.wantPower(p.BMC, bmcsim.Off)
		} else {
			holders[p.Name()] = p.Name()
			wantBoots(r.t, p.BMC, "Pxe")
			r.wantPower(p.BMC, bmcsim.On)
		}
		r.wantClean(p.BMC)
	}
	r.wantHolders(holders)
	wantWrites(r.t, r.spare)
	for _, claim := range r.claims() {
		if holders[claim.Name] == "" || !claim.Finished || claim.Operation != nil {
			r.t.Errorf("the store is left with the claim %+v", claim)
		}
	}
}

// wantClean checks that a server's next boot is from its disk, and that it is not withheld.
func (r *testRig) wantClean(b *bmcsim.BMC) {
	r.t.Helper()
	if b.Override().Armed() {
		r.t.Errorf("%s is left with the override %+v", b.Name(), b.Override())
	}
	r.wantArmedOnlyWhileOff(b)
	r.wantQuarantined(b.Name(), false)
}
