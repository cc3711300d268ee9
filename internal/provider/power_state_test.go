package provider_test

import (
	"fmt"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const powerStateAddress = "baremetal_power_state.it"

func powerStateOf(power string, lines ...string) string {
	return acctest.Resource("power_state", "it", append([]string{fmt.Sprintf("power = %q", power)}, lines...)...)
}

func TestPowerState_ByBMCUsesNoStore(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	lab.Store = "sqlite:fleet.db"
	b := lab.Add("n1", bmcsim.Machine{Power: bmcsim.On, Faults: bmcsim.Faults{IgnoresGracefulShutdown: true}})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), powerStateOf("off", bmcAt(b.Address()), `graceful_shutdown_timeout = "100ms"`))
	w.Apply().QuietExcept("may power off")
	wantFields(t, w, powerStateAddress, fields{"power_state": "off", "reachable": true, "store_id": nil})
	wantWrites(t, b, "reset GracefulShutdown", "reset ForceOff")

	b.ResetRecord()
	w.Config(lab.Provider(), powerStateOf("on", bmcAt(b.Address()))).Apply().Plans(powerStateAddress, "update")
	w.Plan().Empty()
	w.Destroy().Quiet()
	wantWrites(t, b, "reset On")
	wantStoreFiles(t, w)
}

func TestPowerState_FailsWhenThePowerNeverChanges(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{IgnoresResets: true}})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), powerStateOf("on", bmcAt(b.Address()), `power_timeout = "300ms"`))
	w.Apply().Fails(b.Address(), "still reports off", "`power_timeout`")
	wantWrites(t, b, "reset On")
	if state := w.State(powerStateAddress); state != nil {
		t.Errorf("the state has %v", state)
	}
}

func TestPowerState_DeadBMCBlocksNeitherPlanNorDestroy(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	w := acctest.NewWorkspace(t).Config(lab.Provider(), powerStateOf("on", bmcAt(b.Address()), `on_destroy = "power_off"`))
	w.Apply().OK()
	b.SetFaults(bmcsim.Faults{Dead: true})
	w.Plan().Empty().Warns("unreachable", b.Address())
	w.Destroy().OK().Warns("not powered off")
	wantWrites(t, b, "reset On")
}

func TestPowerState_IsRefusedWithoutTheHoldersConsent(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	bmcs := lab.AddMany(3)
	config := []string{
		lab.Provider(), lab.Servers(),
		acctest.Claim("db", `server_name = baremetal_server.n1.name`, `power = "ignore"`),
		acctest.Claim("web", `server_name = baremetal_server.n2.name`, `power = "off"`),
	}
	const db, web = "baremetal_server_claim.db", "baremetal_server_claim.web"
	var phrases []string
	for i, c := range []struct{ server, claimID, phrase string }{
		{db + ".server_name", "null", "n1 is held by claim db. Set `claim_id`"},
		{db + ".server_name", web + ".id", "n1 is held by claim db, which is not the claim"},
		{web + ".server_name", web + ".id", `n2 is held by claim web with power = "off"`},
		{"baremetal_server.n3.name", db + ".id", "not held by any claim"},
		{`"n9"`, "null", "No server n9 is registered"},
	} {
		config = append(config, acctest.Resource("power_state", fmt.Sprint("p", i), `power = "on"`, "server_name = "+c.server, "claim_id = "+c.claimID))
		phrases = append(phrases, c.phrase)
	}
	acctest.NewWorkspace(t).Config(config...).Apply().Fails(phrases...)
	for _, b := range bmcs {
		wantWrites(t, b)
	}
}

func TestPowerState_WritesNothingOnceTheServerHasAnotherHolder(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{})
	tenant := acctest.NewWorkspace(t).Config(lab.Provider(), acctest.Claim("db", `boot = { device = "pxe" }`))
	off := powerStateOf("off", `server_name = baremetal_server.n1.name`, `on_destroy = "power_off"`)
	w := acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers(), off)
	w.Apply().OK()
	b.SetPower(bmcsim.On)
	w.Plan().Plans(powerStateAddress, "update")

	// The server is claimed between that plan and its apply.
	b.SetPower(bmcsim.Off)
	tenant.Apply().OK()
	b.ResetRecord()
	w.Apply("tfplan").OK().Warns("no longer powers", "claim db")
	w.Plan().Empty().Warns("no longer powers", "claim db")
	w.Config(lab.Provider(), lab.Servers()).Apply().OK().Warns("not powered off")
	wantWrites(t, b)
}
