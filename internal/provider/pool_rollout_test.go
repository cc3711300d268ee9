package provider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func TestPool_RolloutKeepsToMaxUnavailable(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 5, 1)
	r.configurePool(5, bootRevision("1"), r.readyCheck("1m")).Apply().Quiet()
	m := r.members("web")
	for _, b := range m {
		b.SetTransition(300 * time.Millisecond)
	}
	r.configurePool(5, bootRevision("2"), r.readyCheck("1m"), `max_unavailable = 2`).Apply().OK().Warns("reinstalls servers", m[0].Name(), m[4].Name(), "2 at a time")
	for _, b := range m {
		wantBoots(t, b, "Pxe")
		r.wantArmedOnlyWhileOff(b)
	}
	if down := simtest.MaxDown(m...); down != 2 {
		t.Errorf("%d members were down at once, want 2", down)
	}
	r.wantMembers(nil, m...)
	r.Plan().Empty().Quiet()
}

func TestPool_RolloutStopsAtAMemberThatStaysAwayAndResumes(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	r.configurePool(4, bootRevision("1"), r.readyCheck("1m")).Apply().Quiet()
	m := r.members("web")
	m[1].SetBootDelay(time.Hour)

	r.configurePool(4, bootRevision("2"), r.readyCheck("2s")).Apply().Fails(m[1].Name(), "did not pass")
	r.Apply().Fails(m[1].Name(), "did not pass")
	wantBoots(t, m[0], "Pxe")
	wantBoots(t, m[1], "Pxe")
	r.wantNoWrites(m[2:]...)

	m[1].SetBootDelay(0)
	m[1].SetPower(bmcsim.Off)
	m[1].SetPower(bmcsim.On)
	r.configurePool(4, bootRevision("2"), r.readyCheck("1m")).Apply().OK().Warns(fmt.Sprintf("In web: %s, %s. boot.revision", m[2].Name(), m[3].Name()))
	r.wantNoWrites(m[:2]...)
	wantBoots(t, m[2], "Pxe")
	wantBoots(t, m[3], "Pxe")
	r.Plan().Empty().Quiet()
}

func TestPool_RolloutGoesOnOnceTheMemberThatStaysAwayIsExcluded(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	r.configurePool(3, bootRevision("1"), r.readyCheck("1m")).Apply().Quiet()
	m := r.members("web")
	m[0].SetBootDelay(time.Hour)
	r.configurePool(3, bootRevision("2"), r.readyCheck("1s")).Apply().Fails(m[0].Name())

	r.configurePool(3, bootRevision("2"), r.readyCheck("1m"), fmt.Sprintf("exclude = [%q]", m[0].Name())).Apply().OK()
	for _, b := range r.wantMembers(m, nil, m[1], m[2]) {
		wantBoots(t, b, "Pxe")
	}
	if down := simtest.MaxDown(m[1:]...); down != 1 {
		t.Errorf("%d members were down at once, want 1", down)
	}
	r.wantPower(m[0], bmcsim.Off)
}

func TestPool_RolloutCountsAMemberThatCouldNotBeSwapped(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 2, 1)
	r.configurePool(2, bootRevision("1")).Apply().Quiet()
	m := r.members("web")
	m[0].SetPower(bmcsim.Off)
	r.configurePool(2, bootRevision("2"), claimNoWait, fmt.Sprintf("exclude = [%q]", m[0].Name())).Apply().Fails("already down: "+m[0].Name(), "needs 1 more server")
	r.wantNoWrites(m...)
}

func TestPool_RolloutStopsWhenAMemberThatWasDoneGoesDown(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1)
	r.configurePool(3, bootRevision("1"), r.readyCheck("1m")).Apply().Quiet()
	m := r.members("web")
	m[1].SetBootDelay(time.Hour)

	apply := r.configurePool(3, bootRevision("2"), r.readyCheck("1m")).StartApply()
	r.waitFor("the second member boots", func() bool { return len(m[1].Boots()) > 0 })
	m[0].SetPower(bmcsim.Off)
	m[1].SetBootDelay(1500 * time.Millisecond)
	m[1].SetPower(bmcsim.Off)
	m[1].SetPower(bmcsim.On)
	apply.Wait().Fails("already down: " + m[0].Name())
	r.wantNoWrites(m[2])

	r.Sim.ResetRecord()
	r.Apply().OK()
	wantBoots(t, m[0], bmcsim.Disk)
	wantBoots(t, m[2], "Pxe")
}

func TestPool_SwapsAnExcludedMemberAtItsIndex(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	r.configure(pool("web", 3, bootPXE), dataPerMember(3)).Apply().Quiet()
	m := r.members("web")
	swap := r.configure(pool("web", 3, bootPXE, fmt.Sprintf("exclude = [%q]", m[1].Name())), dataPerMember(3)).Apply().
		Plans("terraform_data.node[1]", "replace").Warns("swaps servers", "In web: "+m[1].Name())
	if len(swap.Changes) != 2 {
		t.Errorf("want only the pool and one node to change, got %v", swap.Changes)
	}
	now := r.wantMembers(m, m[0], nil, m[2])
	r.wantNoWrites(m[0], m[2])
	wantReadyBefore(t, now[1], m[1])
	r.wantQuarantined(m[1].Name(), false)

	r.configurePool(3, bootPXE, claimNoWait, fmt.Sprintf("exclude = [%q, %q]", m[1].Name(), m[0].Name())).Apply().Fails("needs 1 more server", "1 is excluded")
	r.wantMembers(nil, now...)
	r.wantNoWrites(r.Sim.BMCs()...)
}

func wantReadyBefore(t *testing.T, successor, old *bmcsim.BMC) {
	t.Helper()
	wantBoots(t, successor, "Pxe")
	wantWrites(t, old, "reset GracefulShutdown")
	if !t.Failed() && old.Writes()[0].Time.Before(successor.Boots()[0].Time) {
		t.Errorf("%s was shut down before %s had booted", old.Name(), successor.Name())
	}
}

func TestPool_ReplacesOnlyACriticalMinority(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 7, 1)
	r.settings = []string{`request_timeout = "2s"`}
	r.configurePool(4, bootPXE, `replace_unhealthy = true`).Apply().Quiet()
	m := r.members("web")
	r.Sim.ResetRecord()

	m[3].SetFaults(bmcsim.Faults{Dead: true})
	r.Apply().Empty()
	for _, b := range m[:3] {
		b.SetHealth(bmcsim.Critical)
	}
	r.Apply().Empty().Warns("3 of the 4 members")
	r.wantNoWrites(r.Sim.BMCs()...)

	m[0].SetHealth(bmcsim.OK)
	r.Apply().OK().Warns("This change swaps unhealthy servers", m[1].Name()+", "+m[2].Name())
	now := r.wantMembers(m, m[0], nil, nil, m[3])
	r.wantNoWrites(m[0], m[3])
	for _, i := range []int{1, 2} {
		wantReadyBefore(t, now[i], m[i])
		r.wantQuarantined(m[i].Name(), true)
	}
	r.Plan().Empty()
}
