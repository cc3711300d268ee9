package provider_test

import (
	"crypto/tls"
	"net/http"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// Ubuntu's live installer answers on port 22, as the installed system does.
func TestServedInstallerThatStaysOnIsNotAcceptedByItsCheck(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	b := bmcs[0]
	b.SetInstallerPowersOff(true)
	r.configureServed(bootFile("1", "wait_for_power_off = true"), r.readyCheck("1m")).Apply().Quiet()
	b.SetInstallerPowersOff(false)
	r.configureServed(bootFile("2", `wait_for_power_off = true, timeout = "3s"`), r.readyCheck("1m")).Apply().Fails("still on after 3s")
	r.waitFor("the installer answers", b.OSUp)

	r.Apply().OK().Warns("may be answering it")
	r.wantState(dbClaim, map[string]any{"provisioned": false, "ready": false, "progress": "unconfirmed"})
	r.Plan().Empty().Warns("may be answering it")
	wantBoots(t, b, "Cd")

	// The installer turns out to be one that restarts.
	r.configureServed(bootFile("2"), r.readyCheck("1m")).Apply().OK()
	wantBoots(t, b)
	r.wantProvisioned(b, "2")
}

func TestServedBootThatMissedAFileIsNotAcceptedByItsCheck(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testRig, *bmcsim.BMC){
		"seed": func(r *testRig, b *bmcsim.BMC) {
			b.SetFaults(bmcsim.Faults{NeverFetches: true})
			r.configureServed(bootRevision("2"), userData, r.readyCheck("1m")).Apply().Fails("without its seed")
		},
		"seed, interrupted": func(r *testRig, b *bmcsim.BMC) {
			r.configureServed(bootRevision("2"), userData, r.readyCheck("1m"))
			apply, hold := r.stopAt(b, bmcsim.BeforeImage)
			apply.Signal(syscall.SIGINT)
			apply.Wait()
			hold.Release()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, bmcs := newServedRig(t, 1)
			b := bmcs[0]
			r.configureServed(bootRevision("1"), userData, r.readyCheck("1m")).Apply().Quiet()
			fail(r, b)
			r.waitFor("a system is up", b.OSUp)
			r.Apply().OK().Warns("may be in use, so it is not booted again")
			r.wantState(dbClaim, map[string]any{"provisioned": false, "ready": false, "progress": "unconfirmed"})
			r.Plan().Empty()
			wantBoots(t, b, "Pxe")
		})
	}
}

func (r *testRig) configureServedPowerState(lines ...string) *acctest.Workspace {
	r.t.Helper()
	lines = append(lines, "server_name = "+dbClaim+".server_name", "claim_id = "+dbClaim+".id", `power = "on"`)
	return r.configure(acctest.Claim("db", `power = "ignore"`), acctest.Resource("power_state", "db", lines...))
}

func TestServedPowerStateWarnsOfTheBootThatItFindsUnconfirmed(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	r.configureServedPowerState(bootFile("1", "wait_for_power_off = true"))
	apply, hold := r.stopAt(bmcs[0], bmcsim.AfterImage)
	defer hold.Release()
	apply.Signal(syscall.SIGINT)
	apply.Wait()
	r.Apply().OK().Warns("may be in use, so it is not booted again")
	wantBoots(t, bmcs[0], "Cd")
}

func TestServedBootIsNotConfirmedByARestart(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r, bmcs := newServedRig(t, 1)
	r.configureServedPowerState(bootFile("1", `wait_for_power_off = true, timeout = "2s"`)).Apply().Fails("still on")
	r.File("action.tf", actionBlock("power_cycle", "db", `server_name = "n1"`, "claim_id = "+dbClaim+".id"))
	r.Apply("-invoke=action.baremetal_power_cycle.db").OK()
	wantBoots(t, bmcs[0], "Cd", bmcsim.Disk)
	r.Apply().OK()
	r.wantState("baremetal_power_state.db", map[string]any{"provisioned": false, "progress": "unconfirmed"})
}

func TestServedImageThatChangedWhileItWasReadIsNotAcceptedByItsCheck(t *testing.T) {
	t.Parallel()
	r, b := installed(t, withCheck)
	apply, hold := r.stopAt(b, bmcsim.AfterImage)
	r.File("os.iso", isoText+"more")
	// The installer asks for more of its image.
	image, _ := b.Media()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, image, nil)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	if response, err := client.Do(request); err == nil {
		_ = response.Body.Close()
	}
	apply.Wait().Fails("changed during the apply")
	hold.Release()
	r.waitFor("a system is up", b.OSUp)
	r.Apply().OK().Warns("may be in use, so it is not booted again")
	r.wantState(dbClaim, map[string]any{"provisioned": false, "progress": "unconfirmed"})
	wantBoots(t, b, "Cd")
}

func TestServedBootStaysUnconfirmedWhenItsSuccessorIsCancelled(t *testing.T) {
	t.Parallel()
	r, b := installed(t, noCheck)
	apply, hold := r.stopAt(b, bmcsim.BeforeCall)
	apply.Signal(syscall.SIGINT)
	apply.Wait()
	hold.Release()

	gate := r.Gate().HoldOverride(b)
	apply = r.configureServed(bootFile("3"), userData, phoneHome).StartApply()
	gate.Await()
	apply.Signal(syscall.SIGINT)
	apply.Wait()
	gate.Open()

	r.configureServed(bootFile("2"), userData, phoneHome).Apply().OK()
	wantBoots(t, b, bmcsim.Disk)
	r.wantNothingLeft(b)
	r.wantState(dbClaim, map[string]any{"provisioned": false, "ready": false, "progress": "unconfirmed", "boot_revision": "2"})
	r.Plan().Empty().Warns("may be in use, so it is not booted again")
}
