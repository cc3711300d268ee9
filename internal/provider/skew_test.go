package provider_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const preflightCondition = "PreflightChecksSucceeded"

func worker(version, controlPlane string, more ...string) string {
	return fmt.Sprintf(`kubernetes = { version = %q, control_plane_versions = [%q], %s }`, version, controlPlane, strings.Join(more, ", "))
}

func inCluster(role, version string) string {
	return fmt.Sprintf(`kubernetes = { version = %q, role = %q, cluster = "prod" }`, version, role)
}

func (r *testRig) wantFailedCheck(claim, check string) {
	r.t.Helper()
	history, err := r.DB().Histories.Get(r.t.Context(), claim)
	if err != nil || history.Events[0].Kind != "check_failed" || !strings.Contains(history.Events[0].Reason, check) {
		r.t.Errorf("want an event for %s in the history of %s, got %+v, %v", check, claim, history, err)
	}
}

func TestSkew_FailsThePlanOfANewClaimOrPoolUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	r.configure(
		pool("old", 1, worker("1.30.2", "v1.34.1")), acctest.Claim("joins", worker("1.33", "1.34", `bootstrap = "kubeadm"`)),
		pool("other", 1, worker("1.35", "1.34", `skip_checks = ["KubeadmVersionSkew"]`)),
	).Plan().Fails("KubernetesVersionSkew: the worker's 1.30.2", "v1.34.1", "1.31 to 1.34 would pass", "KubeadmVersionSkew: ", "Claim other was stopped")
	r.wantNoClaims()

	r.configure(
		pool("warned", 1, worker("1.30", "1.34", `mode = "warn"`)), pool("named", 1, worker("1.30", "1.34", `skip_checks = ["KubernetesVersionSkew"]`)),
		acctest.Claim("all", worker("1.35", "1.34", `bootstrap = "kubeadm"`, `skip_checks = ["All"]`)), pool("alone", 1, inCluster("worker", "1.34")),
	).Apply().OK().Warns("failed for warned", "The version of alone cannot be checked")
	if held := r.Holders(); len(held) != 4 {
		t.Errorf("want 4 servers held, got %v", held)
	}
	wantCondition(t, r.State("baremetal_server_pool.warned"), preflightCondition, false, "KubernetesVersionSkew")
	wantCondition(t, r.State("baremetal_server_pool.named"), preflightCondition, true, "Passed")
	wantCondition(t, r.State("baremetal_server_pool.alone"), preflightCondition, true, "NoControlPlane")
	r.wantFailedCheck("warned", "KubernetesVersionSkew")
}

func TestSkew_LeavesARunningPoolAloneAndLetsItShrink(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 7, 1)
	web := func(replicas int, revision, version, controlPlane string) *acctest.Workspace {
		return r.configurePool(replicas, bootRevision(revision), worker(version, controlPlane), `replace_unhealthy = true`)
	}
	web(4, "1", "1.30", "1.33").Apply().Quiet()
	m := r.members("web")
	m[0].SetHealth(bmcsim.Critical)
	r.reassign(m[1])

	web(4, "1", "1.30", "1.34").Apply().OK().Warns("KubernetesVersionSkew", "are blocked", m[0].Name()+", "+m[1].Name())
	wantCondition(t, r.State(webPool), preflightCondition, false, "KubernetesVersionSkew")
	r.Plan().Empty().Warns("KubernetesVersionSkew")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantFailedCheck("web", "KubernetesVersionSkew")

	web(5, "1", "1.30", "1.34").Plan().Fails("KubernetesVersionSkew")
	web(4, "2", "1.30", "1.34").Plan().Fails("KubernetesVersionSkew")
	web(4, "1", "1.30.1", "1.34").Plan().Fails("KubernetesVersionSkew", "-refresh=false")
	r.Plan("-destroy", "-refresh=false").Plans(webPool, "delete")

	m[2].SetPower(bmcsim.Off)
	web(3, "1", "1.30", "1.34").Apply().OK()
	wantBoots(t, m[2], bmcsim.Disk)
	r.wantNoWrites(m[:2]...)
	r.wantHolders(map[string]string{m[0].Name(): "web", m[1].Name(): "other", m[2].Name(): "web"})
	r.Destroy().OK()
	r.wantHolders(map[string]string{m[1].Name(): "other"})
}

func TestSkew_ChecksUnknownValuesAtApplyBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.AddMany(1)
	late := acctest.Block(`resource "terraform_data" "late"`, `input = "1.34.1"`)
	r.configureWithServers(late, pool("web", 1, bootPXE, r.DependsOnServers(), `kubernetes = { version = "1.35", control_plane_versions = [terraform_data.late.output] }`)).Plan().Quiet()
	r.Apply("tfplan").Fails("KubernetesVersionSkew", "1.34.1")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.wantNoClaims()
	r.wantFailedCheck("web", "KubernetesVersionSkew")
}

func TestSkew_GuardsBothWaysAcrossWorkspaces(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{})
		r.On(place)
		r.AddMany(3)
		controlPlane := func(version string) *acctest.Workspace {
			return r.configureWithServers(r.claim("cp", inCluster("control_plane", version)))
		}
		w := acctest.NewWorkspace(t)
		workers := func(replicas int, version string) *acctest.Workspace {
			return w.Config(r.Provider(), pool("web", replicas, inCluster("worker", version)))
		}
		controlPlane("1.33.4").Apply().Quiet()
		workers(1, "1.34").Plan().Fails("KubernetesVersionSkew", "1.33.4")
		workers(1, "1.30").Apply().Quiet()
		controlPlane("1.34.1").Plan().Fails("ControlPlaneUpgrade", "the workers web have 1.30", "1.33 would pass")
		workers(1, "1.31").Apply().Quiet()
		controlPlane("1.34.1").Apply().Quiet()
		r.wantNoWrites(r.Sim.BMCs()...)
	})
}

func TestSkew_WorkersWaitForAControlPlaneThatIsHalfUpgraded(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 4, 1)
	controlPlane := func(version string) *acctest.Workspace {
		return r.configure(pool("cp", 2, bootRevision(version), inCluster("control_plane", version), r.readyCheck("3s")))
	}
	controlPlane("1.33").Apply().Quiet()
	w := r.newWorkspace(pool("web", 1, bootPXE, inCluster("worker", "1.33")))
	w.Apply().Quiet()
	stuck := r.members("cp")[1]
	stuck.SetBootDelay(time.Hour)
	controlPlane("1.34").Apply().Fails(stuck.Name())

	r.reassign(r.members("web")[0])
	w.Apply().Empty().Warns("ControlPlaneIsStable", "1.33 and 1.34", "are blocked")
	wantCondition(t, w.State(webPool), preflightCondition, false, "ControlPlaneIsStable")

	stuck.SetBootDelay(0)
	stuck.SetPower(bmcsim.Off)
	r.Apply().OK()
	w.Apply().Plans(webPool, "update")
	wantCondition(t, w.State(webPool), preflightCondition, true, "Passed")
	wantBoots(t, r.members("web")[0], "Pxe")
}

func TestSkew_CountsTheVersionOfAMemberThatCouldNotBeSwapped(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1)
	r.configurePool(1, bootRevision("1"), inCluster("control_plane", "1.33")).Apply().Quiet()
	r.configurePool(1, bootRevision("2"), inCluster("control_plane", "1.34"), claimNoWait, `exclude = ["n1"]`).Apply().Fails("needs 1")
	r.wantNoWrites(r.Sim.BMCs()...)
	r.newWorkspace(pool("workers", 1, inCluster("worker", "1.34"))).Plan().Fails("newer than the control plane's 1.33")
}

func TestFirmware_NarrowsTheChoiceAndLeavesMembersRunning(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	old := r.Add("old", bmcsim.Machine{MemoryGiB: 16, BIOSVersion: "U30 v2.9 (01/02/2021)", BMCVersion: "iLO 5 v3.0"})
	current := r.Add("current", bmcsim.Machine{BIOSVersion: "U30 v2.10 (01/02/2022)", BMCVersion: "iLO 5 v2.72"})
	r.configureClaim(claimNoWait, `firmware = { min_bios_version = "2.10", min_bmc_version = "3" }`).Apply().Fails("1 lacks BIOS 2.10 or later (old)", "1 lacks BMC firmware 3 or later (current)")
	r.configureClaim(`firmware = { min_bios_version = "2.10" }`).Apply().Quiet()

	r.configureClaim(`firmware = { min_bios_version = "2.11" }`).Apply().OK().Warns("FirmwareVersionSkew", "current has BIOS", "2.11")
	wantCondition(t, r.State(dbClaim), preflightCondition, false, "FirmwareVersionSkew")
	r.wantHolders(map[string]string{"current": "db"})
	wantWrites(t, current)
	wantWrites(t, old)
}

func TestValidate_FailsAtThePoolsAttribute(t *testing.T) {
	t.Parallel()
	wantErrorsAtMarkers(t, pool("a", "-1 #! between 0 and 4000",
		`spread = { label = "not a label" } #! cannot be a key`, `max_unavailable = 0 #! between 1`, `exclude = ["N1"] #! DNS-style`,
		`power_on_interval = "-1s" #! too short`, `kubernetes = { version = 1.30 } #! "1.30"`, `firmware = { min_bios_version = "newest" } #! no version number`,
	)+pool("b", 1, `kubernetes = { version = "1.31", control_plane_versions = ["latest"] } #! control_plane_versions[0]`)+
		pool("c", 1, `kubernetes = { version = "1.31", skip_checks = ["Skew"] } #! KubeadmVersionSkew`))
}
