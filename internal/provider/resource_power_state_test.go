package provider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestAccPowerState_RepairsDriftUpdatesAndImports(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{Transition: 100 * time.Millisecond})
	b, direct := lab.Add("n1", bmcsim.Machine{}), lab.Add("direct", bmcsim.Machine{})
	const directAddress = "baremetal_power_state.direct"
	config := func(directPower string) string {
		return lab.Provider() + acctest.Server(b) + powerStateOf("on", `server_name = baremetal_server.n1.name`, `on_destroy = "power_off"`) +
			acctest.Resource("power_state", "direct", bmcAt(direct.Address()), fmt.Sprintf("power = %q", directPower))
	}
	powerStates := func(directPower string) []statecheck.StateCheck {
		return []statecheck.StateCheck{
			statecheck.ExpectKnownValue(powerStateAddress, tfjsonpath.New("power_state"), knownvalue.StringExact("on")),
			statecheck.ExpectKnownValue(directAddress, tfjsonpath.New("power_state"), knownvalue.StringExact(directPower)),
		}
	}
	importByName := importStep(powerStateAddress, "n1")
	// Only the configuration has it.
	importByName.ImportStateVerifyIgnore = []string{"on_destroy"}
	runAccTest(t,
		resource.TestStep{Config: config("on"), ConfigStateChecks: powerStates("on")},
		resource.TestStep{
			PreConfig: func() {
				b.SetPower(bmcsim.Off)
				b.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Pxe"})
			},
			Config:            config("off"),
			ConfigPlanChecks:  expectPlan(plancheck.ResourceActionUpdate, powerStateAddress, directAddress),
			ConfigStateChecks: powerStates("off"),
		},
		importByName,
		importStep(directAddress, direct.Address()),
	)
	wantWrites(t, direct, writeOn, writeShutDown)
	wantWrites(t, b, writeOn, writeDisarm, writeOn, writeShutDown)
	wantBoots(t, b, bmcsim.Disk, bmcsim.Disk)
	if b.Power() != bmcsim.Off {
		t.Errorf("the destroy returned while the machine was %s", b.Power())
	}
}
