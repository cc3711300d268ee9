package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestWipe_AKilledDestroyKeepsTheServerAndResumes(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	b := r.Sim.BMCs()[0]
	r.configureServed(bootPXE, wipeOnRelease).Apply().Quiet()
	hold := b.Hold(bmcsim.WhileWiping)
	destroy := r.StartApply("-destroy")
	r.await("the wipe begins", hold.Reached())
	destroy.Kill()

	if state := r.Record(b.Name()).State; state != store.StateCleaning {
		t.Errorf("the server is %s", state)
	}
	r.newWorkspace(acctest.Claim("other", claimNoWait, `if_running = "power_off"`)).Apply().Fails("1 is held")
	r.Plan().Warns("This change replaces wiped members", b.Name())
	b.SetPower(bmcsim.Off)
	hold.Release()
	r.Destroy().OK()
	r.wantDisks(b, bmcsim.Wiped, bmcsim.Wiped)
	r.wantNoClaims()
	r.wantQuarantined(b.Name(), false)
}

func TestWipe_TheNeedOutlastsARestoredBackup(t *testing.T) {
	t.Parallel()
	r, b := newSingleServerRig(t)
	r.declared[b.Name()] = []string{"require_wipe = true"}
	r.configureWithServers().Apply().Quiet()
	restore := backUpByCopy(r)
	r.configureClaim().Apply().Quiet()
	r.configureWithServers().Apply().Warns("This change quarantines servers", b.Name())
	r.Apply("-refresh-only").OK()
	r.wantState("baremetal_server.n1", map[string]any{"needs_wipe": true, "state": "quarantined"})

	restore()
	r.Baremetalctl("recover", r.Dir+"/"+stateFile)
	r.Baremetalctl("clear", b.Name())
	r.configureClaim(claimNoWait).Apply().Fails("1 needs a wipe")
}
