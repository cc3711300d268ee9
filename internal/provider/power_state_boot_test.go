package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// powerStateWithBoot boots the server of the claim db.
func powerStateWithBoot(power, revision string) string {
	return powerStateOf(power, `server_name = "n1"`, `claim_id = baremetal_server_claim.db.id`, fmt.Sprintf(`boot = { device = "pxe", revision = %q }`, revision))
}

func claimIgnoringPower(lab *acctest.Lab, lines ...string) string {
	return lab.Provider() + lab.Servers() + acctest.Claim("db", append([]string{`power = "ignore"`, lab.DependsOnServers()}, lines...)...)
}

func TestPowerState_BootsAClaimedServerOnceForEachRevision(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	claimed := claimIgnoringPower(lab)
	w := acctest.NewWorkspace(t)
	w.Config(claimed, powerStateWithBoot("off", "1")).Apply().OK()
	wantFields(t, w, powerStateAddress, fields{"provisioned": false})
	wantWrites(t, b)

	w.Config(claimed, powerStateWithBoot("on", "1")).Apply().OK().Warns("provisions servers", "n1")
	wantFields(t, w, powerStateAddress, fields{"provisioned": true, "boot_revision": "1", "power_state": "on"})
	wantWrites(t, b, "override set Pxe", "reset On")

	b.ResetRecord()
	b.SetPower(bmcsim.Off)
	w.Apply().Plans(powerStateAddress, "update")
	w.Apply("-replace="+powerStateAddress).Plans(powerStateAddress, "replace")
	wantWrites(t, b, "reset On")
	wantBoots(t, b, bmcsim.Disk)
	wantFields(t, w, "baremetal_server_claim.db", fields{"provisioned": true})

	b.ResetRecord()
	w.Config(claimed, powerStateWithBoot("on", "2")).Apply().OK().Warns("reinstalls servers", "n1")
	w.Plan().Empty().Quiet()
	wantWrites(t, b, "reset GracefulShutdown", "override set Pxe", "reset On")
	wantBoots(t, b, "Pxe")
}

func TestPowerState_PlanAnnouncesTheBootUnderAReplacedClaim(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	w := acctest.NewWorkspace(t).Config(claimIgnoringPower(lab), powerStateWithBoot("on", "1"))
	w.Apply().OK()
	w.Plan("-replace=baremetal_server_claim.db").Plans(powerStateAddress, "update").Warns("provisions servers", "n1")
	w.Apply("tfplan").OK()
	w.Destroy().Released()
	wantBoots(t, b, "Pxe", "Pxe")
	if b.Power() != bmcsim.Off {
		t.Errorf("the released server is %s", b.Power())
	}
}

func TestPowerState_ServerThatStartedRunningSinceItWasClaimed(t *testing.T) {
	t.Parallel()
	for ifRunning, c := range map[string]struct {
		provisioned bool
		writes      []string
	}{
		"skip":      {false, nil},
		"adopt":     {true, nil},
		"power_off": {true, []string{"reset GracefulShutdown", "override set Pxe", "reset On"}},
	} {
		t.Run(ifRunning, func(t *testing.T) {
			t.Parallel()
			lab := acctest.NewLab(t, bmcsim.Options{})
			b := lab.Add("n1", bmcsim.Machine{})
			claimed := claimIgnoringPower(lab, fmt.Sprintf("if_running = %q", ifRunning))
			w := acctest.NewWorkspace(t).Config(claimed)
			w.Apply().OK()
			b.SetPower(bmcsim.On)

			if result := w.Config(claimed, powerStateWithBoot("on", "1")).Apply(); c.provisioned {
				result.OK()
			} else {
				result.Fails("n1", "started running since it was claimed", "`if_running`")
			}
			wantWrites(t, b, c.writes...)
			if s := lab.Record("n1"); (s.State == store.StateProvisioned) != c.provisioned || s.Binding == nil {
				t.Errorf("the store has %+v", s)
			}
		})
	}
}
