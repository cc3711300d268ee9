package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestAMT_BootsFromTheNetworkOnceAndIsReleased(t *testing.T) {
	t.Parallel()
	lab, nuc := acctest.NewLab(t, bmcsim.Options{}), amttest.Start(t, "amt")
	want := func(power int, boots ...string) {
		t.Helper()
		if got := nuc.State(); got.Power != power || got.PXE || !slices.Equal(got.Boots, boots) {
			t.Fatalf("got %+v, want power %d after the boots %q", got, power, boots)
		}
	}
	w := acctest.NewWorkspace(t).Config(
		providerWith(fmt.Sprintf("store = %q", lab.Store), fmt.Sprintf("credentials = { default = { username = %q, password = %q } }", amttest.Username, amttest.Password)),
		serverAt("nuc", nuc.Address), acctest.Claim("db", `server_name = baremetal_server.nuc.name`, `boot = { device = "pxe" }`))
	w.Apply().Quiet()
	want(amttest.On, "pxe")
	wantFields(t, w, "baremetal_server_claim.db", fields{"provisioned": true, "health": "unknown", "hardware.memory_gib": nil, "hardware.macs": nil})

	nuc.Change(func(s *amttest.State) { s.Power, s.PXE = amttest.Off, true })
	w.Apply().Plans("baremetal_server_claim.db", "update")
	want(amttest.On, "pxe", "disk")

	nuc.Change(func(s *amttest.State) { s.PXE = true })
	w.Destroy().Released()
	want(amttest.Off, "pxe", "disk")
	if lab.Record("nuc") != nil {
		t.Error("the server is still registered")
	}
}
