package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestSharing_TenProcessesRaceForSixServers(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{})
		r.On(place)
		servers := r.AddMany(6)
		r.Register()

		// Processes start seconds apart. Each first powers a machine outside the fleet, and all get that reply at once.
		gate := r.Gate()
		workspaces, applies := map[string]*acctest.Workspace{}, map[string]*acctest.Process{}
		for i := range 10 {
			name := fmt.Sprintf("team%d", i)
			starter := r.Add(name, bmcsim.Machine{})
			gate.Hold(starter, 1)
			workspaces[name] = acctest.NewWorkspace(t).Config(r.Provider(acctest.LongRequestTimeout),
				acctest.Resource("power_state", "starter", bmcAt(starter.Address()), `power = "on"`),
				acctest.Claim(name, bootPXE, claimNoWait, "depends_on = [baremetal_power_state.starter]"))
			applies[name] = workspaces[name].StartApply()
		}
		gate.Await()
		gate.Open()

		winners, won := map[string]string{}, 0
		for name, apply := range applies {
			if result := apply.Wait(); !result.Succeeded {
				result.Fails("Not enough servers fit", "6 are held")
				continue
			}
			won++
			winners[fmt.Sprint(workspaces[name].State("baremetal_server_claim." + name)["server_name"])] = name
		}
		if claims := r.claims(); won != 6 || len(winners) != 6 || len(claims) != 6 {
			t.Errorf("%d applies won, their states have %v, and the store has %d claims; want 6 of each", won, winners, len(claims))
		}
		r.wantHolders(winners)
		for _, b := range servers {
			wantWrites(t, b, writeArm, writeOn)
			wantBoots(t, b, "Pxe")
		}
	})
}

func TestSharing_LiveApplyIsNotTakenOverByItsNamesake(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.settings = []string{acctest.LongRequestTimeout, `workspace = "first"`}
	b, spare := r.Add("n1", bmcsim.Machine{MemoryGiB: 64}), r.Add("spare", bmcsim.Machine{MemoryGiB: 512})
	gate := r.Gate().Hold(b, 1)
	first := r.configureClaim(bootPXE).StartApply()
	gate.Await()

	// The first makes no progress for as long as the second cares to watch it.
	second := r.newWorkspace(acctest.Claim("db", bootPXE))
	second.Apply().Fails("still running", "workspace first")
	gate.Open()
	first.Wait().Quiet()
	second.Apply().Fails("already exists", "workspace first", "take the claim over from that workspace", "import {")
	r.Copy("main.tf").Apply().Fails("That is this workspace", "missing from the state", "import {")

	r.wantHolders(map[string]string{"n1": "db"})
	r.wantState(dbClaim, map[string]any{"id": r.Record("n1").Binding.ClaimID})
	wantWrites(t, b, writeArm, writeOn)
	wantWrites(t, spare)
}
