package provider_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestSharing_FormerHolderCannotPowerTheServer(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{})
		r.On(place)
		servers := r.AddMany(4)
		r.Register()

		claimOn := func(name, server string, lines ...string) string {
			return acctest.Claim(name, append(lines, fmt.Sprintf("server_name = %q", server), claimNoWait)...)
		}
		config := func(power, revision string) string {
			all := claimOn("stopped", "n1", fmt.Sprintf("power = %q", power)) + claimOn("reinstalled", "n2", bootRevision(revision))
			for server, lines := range map[string][]string{"n3": {fmt.Sprintf("power = %q", power)}, "n4": {`power = "on"`, bootRevision(revision)}} {
				all += claimOn(server, server, `power = "ignore"`) + acctest.Resource("power_state", server, append(lines,
					fmt.Sprintf("server_name = %q", server), "claim_id = baremetal_server_claim."+server+".id", `on_destroy = "power_off"`)...)
			}
			return all
		}
		former := r.newWorkspace(config("on", "1"))
		former.Apply().OK()
		former.Config(r.Provider(), config("off", "2")).Plan().
			Plans("baremetal_server_claim.stopped", "update").Plans("baremetal_power_state.n4", "update")
		former.Copy("main.tf", "terraform.tfstate").Destroy().OK()
		r.wantNoClaims()

		// Two of the names are used again, and nothing but the claim's id tells the power states that theirs is gone.
		holders := map[string]string{"n1": "stopped", "n2": "other", "n3": "n3", "n4": "another"}
		r.newWorkspace(claimOn("stopped", "n1"), claimOn("other", "n2"), claimOn("n3", "n3", `power = "ignore"`), claimOn("another", "n4", `power = "ignore"`)).Apply().OK()
		for _, b := range servers {
			b.SetPower(bmcsim.On)
		}
		r.Sim.ResetRecord()

		for _, attempt := range []struct {
			args          []string
			errs, warning []string
		}{
			{[]string{"tfplan"}, []string{"stopped has been released", "reinstalled has been released"}, []string{"no longer powers", "n3", "n4"}},
			{[]string{"-refresh=false"}, []string{"stopped has been released", "reinstalled has been released"}, []string{"no longer powers", "n3", "n4"}},
			{nil, []string{"stopped already exists", "held by claim other"}, []string{"has been released", "Claim stopped", "no longer powers", "even under the same name"}},
			{[]string{"-destroy", "-refresh=false"}, nil, []string{"not powered off", "n3", "n4"}},
			{[]string{"-destroy"}, nil, []string{"not powered off", "Server n3", "Server n4"}},
		} {
			result := former.Copy("main.tf", "terraform.tfstate", "tfplan").Apply(attempt.args...).Warns(attempt.warning...)
			if attempt.errs == nil {
				result.OK()
			} else {
				result.Fails(attempt.errs...)
			}
			for _, b := range servers {
				wantWrites(t, b)
			}
			if got := r.Holders(); t.Failed() || !maps.Equal(got, holders) || len(r.claims()) != len(holders) {
				t.Fatalf("after apply %v the holders are %v, want %v, untouched", attempt.args, got, holders)
			}
		}
	})
}
