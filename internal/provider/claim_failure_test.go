package provider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestClaim_FailsAfterPowerTimeoutAndHoldsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	deaf := r.Add("deaf", bmcsim.Machine{Faults: bmcsim.Faults{IgnoresResets: true}})
	r.configureClaim(bootPXE, `power_timeout = "1s"`).Apply().Fails("deaf", deaf.Address(), "still reports off", "`power_timeout`")

	wantWrites(t, deaf, "override set Pxe", "reset On", "override cleared")
	r.wantNoClaims()
	r.wantQuarantined("deaf", false)
	if state := r.State(dbClaim); state != nil {
		t.Errorf("the failed claim is in state: %v", state)
	}
}

func TestClaim_SwapsAServerThatFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	// The smallest is tried first.
	failing := []*bmcsim.BMC{
		r.Add("deaf", bmcsim.Machine{MemoryGiB: 16, Faults: bmcsim.Faults{IgnoresResets: true}}),
		r.Add("forgetful", bmcsim.Machine{MemoryGiB: 32, Faults: bmcsim.Faults{DropsOverride: true}}),
		r.Add("dying", bmcsim.Machine{MemoryGiB: 64}),
	}
	failing[2].AfterWrite(func(bmcsim.Write) { failing[2].SetFaults(bmcsim.Faults{Dead: true}) })
	good := r.Add("good", bmcsim.Machine{})

	r.configureClaim(bootPXE, `power_timeout = "2s"`).Apply().OK().Warns("swapped", "deaf", "forgetful", "dying", "took good instead")
	r.wantHolders(map[string]string{"good": "db"})
	wantBoots(t, good, "Pxe")
	for _, b := range failing {
		wantBoots(t, b)
		// Nobody could clear the override of the one that died.
		r.wantQuarantined(b.Name(), b.Override().Armed())
	}
	r.wantQuarantined("dying", true)
}

func TestClaim_SwapsAtMostThreeTimes(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	for i := range 4 {
		r.Add(fmt.Sprintf("n%d", i+1), bmcsim.Machine{MemoryGiB: 64, Faults: bmcsim.Faults{FailsWrites: true}})
	}
	spare := r.Add("spare", bmcsim.Machine{})
	r.configureClaim(bootPXE, `power_timeout = "100ms"`).Apply().Fails("More than 3 new servers")
	wantWrites(t, spare)
	r.wantNoClaims()
}

func TestClaim_BootsOnceWhenAResetOrItsReplyIsLost(t *testing.T) {
	t.Parallel()
	stale := bmcsim.Faults{LoseResetReplies: 1, StalePower: true}
	tests := map[string]struct {
		faults         bmcsim.Faults
		transition     time.Duration
		config, writes []string
		boot           string
	}{
		"stale":       {stale, 2 * time.Second, []string{bootPXE}, []string{"override set Pxe", "reset On"}, "Pxe"},
		"stale-plain": {stale, 2 * time.Second, nil, []string{"reset On"}, bmcsim.Disk},
		"never-came": {
			bmcsim.Faults{LoseResets: 1}, 0, []string{bootPXE, `power_timeout = "4s"`}, []string{"override set Pxe", "reset On", "reset On"}, "Pxe",
		},
	}
	r := newRig(t, bmcsim.Options{})
	var claims []string
	for name, test := range tests {
		r.Add(name, bmcsim.Machine{Faults: test.faults}).SetTransition(test.transition)
		claims = append(claims, r.claimByName(name, test.config...))
	}
	r.configureWithServers(claims...).Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		wantWrites(t, b, tests[b.Name()].writes...)
		wantBoots(t, b, tests[b.Name()].boot)
	}
	r.Plan().Empty()
}

func TestClaim_QuarantinesAServerWhosePowerOnIsStillInDoubt(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.Add("lossy", bmcsim.Machine{Faults: bmcsim.Faults{LoseResets: 100}})
	// This one is starting, though its BMC shows off for longer than the claim waits.
	r.Add("slow", bmcsim.Machine{Faults: bmcsim.Faults{LoseResetReplies: 1, StalePower: true}}).SetTransition(time.Hour)

	r.configureWithServers(r.claimByName("lossy", bootPXE, `power_timeout = "1s"`), r.claimByName("slow", `power_timeout = "1s"`)).Apply().
		Fails("lossy", "slow").Warns("quarantined", "may still start")
	r.wantNoClaims()
	r.wantQuarantined("lossy", true)
	r.wantQuarantined("slow", true)
}
