package provider_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func (r *testRig) wantProvisioned(b *bmcsim.BMC, revision string) {
	r.t.Helper()
	r.wantState(dbClaim, map[string]any{"state": "provisioned", "ready": true, "boot_revision": revision, "progress": "settled"})
	r.wantPower(b, bmcsim.On)
	r.wantNothingLeft(b)
	r.Plan().Empty()
}

// installed returns a rig whose claim has finished revision 1, and which is configured for revision 2.
func installed(t *testing.T, more func(*testRig) []string) (*testRig, *bmcsim.BMC) {
	t.Helper()
	r, bmcs := newServedRig(t, 1)
	r.settings = []string{acctest.LongRequestTimeout}
	lines := append(more(r), userData, phoneHome)
	r.configureServed(append(lines, bootFile("1"))...).Apply().Quiet()
	r.configureServed(append(lines, bootFile("2"))...)
	return r, bmcs[0]
}

func noCheck(*testRig) []string { return nil }

func withCheck(r *testRig) []string { return []string{r.readyCheck("1m")} }

// A reinstall writes: power off, image, seed, override, power on, and after the call two ejects.
func TestServedReinstallKilledAtEachWrite(t *testing.T) {
	t.Parallel()
	for write := 1; write <= 7; write++ {
		t.Run(fmt.Sprint(write), func(t *testing.T) {
			t.Parallel()
			r, b := installed(t, withCheck)
			// Whether the machine reads anything before the kill is not left to chance.
			hold := b.Hold(bmcsim.BeforeImage)
			if write > 5 {
				hold.Release()
			}
			gate := r.Gate().Hold(b, write)
			apply := r.StartApply()
			gate.Await()
			apply.Kill()
			gate.Open()
			hold.Release()

			r.Apply().OK()
			r.wantInstalls(b, 1)
			r.wantProvisioned(b, "2")
		})
	}
}

func TestServedFirstBootKilledBeforeItsCallIsRepeated(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	r.configureServed(bootFile("1"), userData, phoneHome)
	apply, hold := r.stopAt(bmcs[0], bmcsim.BeforeCall)
	apply.Kill()
	hold.Release()
	r.Apply().OK()
	r.wantInstalls(bmcs[0], 2)
	r.wantProvisioned(bmcs[0], "1")
}

func TestServedReinstallKilledAfterTheImageIsAcceptedByItsCheck(t *testing.T) {
	t.Parallel()
	r, b := installed(t, withCheck)
	apply, hold := r.stopAt(b, bmcsim.AfterImage)
	apply.Kill()
	hold.Release()
	r.waitFor("the system is up", b.OSUp)
	r.Apply().OK()
	wantBoots(t, b, "Cd")
	r.wantProvisioned(b, "2")
}

func TestServedReinstallThatMayBeWorkingIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*acctest.Process){
		"killed":      (*acctest.Process).Kill,
		"interrupted": func(p *acctest.Process) { p.Signal(syscall.SIGINT); p.Wait() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, b := installed(t, noCheck)
			apply, hold := r.stopAt(b, bmcsim.BeforeCall)
			stop(apply)
			hold.Release()

			r.Apply().OK().Warns("may be in use, so it is not booted again")
			r.wantNothingLeft(b)
			r.wantState(dbClaim, map[string]any{"ready": false, "progress": "unconfirmed"})
			r.Plan().Empty().Warns("may be in use, so it is not booted again")
			wantBoots(t, b, "Cd")
			r.wantPower(b, bmcsim.On)

			if name == "killed" {
				r.configureServed(bootFile("2"), userData, phoneHome, r.readyCheck("1m")).Apply().OK()
				wantBoots(t, b)
				r.wantProvisioned(b, "2")
			} else {
				r.configureServed(bootFile("3"), userData, phoneHome).Apply().OK().Warns("n1")
				r.wantInstalls(b, 1)
				r.wantProvisioned(b, "3")
			}
		})
	}
}

func TestServedReinstallRevertedBeforeTheImageWasReadKeepsTheSystem(t *testing.T) {
	t.Parallel()
	r, b := installed(t, withCheck)
	apply, hold := r.stopAt(b, bmcsim.BeforeImage)
	apply.Kill()
	hold.Release()
	r.waitFor("the old system is up", b.OSUp)
	r.configureServed(bootFile("1"), userData, phoneHome, r.readyCheck("1m")).Apply().OK()
	wantBoots(t, b)
	r.wantProvisioned(b, "1")
}

func TestServedReinstallKilledWhileItsInstallerRuns(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	b := bmcs[0]
	b.SetInstallerPowersOff(true)
	configure := func(revision string) *acctest.Workspace {
		return r.configureServed(bootFile(revision, "wait_for_power_off = true"), userData, r.readyCheck("1m"))
	}
	configure("1").Apply().Quiet()
	configure("2")
	apply, hold := r.stopAt(b, bmcsim.AfterImage)
	apply.Kill()
	hold.Release()
	r.waitFor("the installer powers off", func() bool { return b.Power() == bmcsim.Off })
	r.Apply().OK()
	wantBoots(t, b, "Cd", bmcsim.Disk)
	r.wantProvisioned(b, "2")
}
