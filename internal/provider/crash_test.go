package provider_test

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestCrash_NextApplyFinishesAfterAKillAtEachWrite(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newCrashRig(t, place, slices.Collect(maps.Keys(crashCases))...)
		apply, gate := r.applyUntilCrashPoints()
		apply.Kill()
		gate.Open()

		r.Apply(crashParallelism).OK()
		r.wantFinished()
		r.Plan(crashParallelism).Empty().Quiet()
	})
}

func TestCrash_CtrlCHandsBackNewServersAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newCrashRig(t, place, "create", "update", "delete", "power-create")
		held := r.Holders()
		apply, gate := r.applyUntilCrashPoints()
		apply.Signal(syscall.SIGINT)
		if result := apply.Wait().Fails("interrupted", "Server create-2", "same command again"); strings.Contains(result.String(), "context canceled") {
			t.Errorf("the errors speak Go:\n%s", result)
		}
		gate.Open()

		r.wantHolders(held)
		for _, claim := range r.claims() {
			if held[claim.Name] == "" || claim.Operation != nil {
				t.Errorf("the store is left with the claim %+v", claim)
			}
		}
		for _, p := range r.points {
			if p.before == nil {
				r.wantPower(p.BMC, bmcsim.Off)
				r.wantClean(p.BMC)
				// It was handed back, so the next claim owes it a boot of its own.
				p.ResetRecord()
			}
		}

		r.Apply(crashParallelism).OK()
		r.wantFinished()
	})
}

func TestCrash_OtherSettingsAfterAKillStartAfresh(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.settings = []string{acctest.LongRequestTimeout}
	armed, booted, same := r.Add("armed", bmcsim.Machine{}), r.Add("booted", bmcsim.Machine{}), r.Add("same", bmcsim.Machine{})
	others := r.AddMany(2)
	on := func(claim, server, revision string) string {
		return r.claim(claim, `server_name = "`+server+`"`, bootRevision(revision))
	}
	gate := r.Gate().Hold(armed, 1).Hold(booted, 2).Hold(same, 2)
	apply := r.configureWithServers(on("a", "armed", "1"), on("b", "booted", "1"), on("c", "same", "1")).StartApply()
	gate.Await()
	apply.Kill()
	gate.Open()

	r.configureWithServers(on("a", "n1", "1"), on("b", "n2", "1"), on("c", "same", "2")).Apply().Quiet()
	r.wantHolders(map[string]string{"n1": "a", "n2": "b", "same": "c"})
	wantWrites(t, armed, writeDisarm)
	wantWrites(t, booted, writeShutDown)
	wantWrites(t, same, writeShutDown, writeArm, writeOn)
	for _, b := range others {
		wantBoots(t, b, "Pxe")
	}
	for _, b := range r.Sim.BMCs() {
		r.wantClean(b)
	}
}
