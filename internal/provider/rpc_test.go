package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestRPC_BootsOnceSwitchesPowerAndIsReleased(t *testing.T) {
	t.Parallel()
	lab, pdu := acctest.NewLab(t, bmcsim.Options{}), rpctest.Start(t, "rpc", "7", "8")
	pdu.Change("8", func(m *rpctest.Machine) { m.PowerOnly = true })
	want := func(outlet string, on bool, boots ...string) {
		t.Helper()
		if got := pdu.Machine(outlet); got.On != on || got.PXE || !slices.Equal(got.Boots, boots) {
			t.Fatalf("outlet %s: got %+v, want on %t after the boots %q", outlet, got, on, boots)
		}
	}
	w := acctest.NewWorkspace(t)
	apply := func(power, plainBoot string, more ...string) acctest.Result {
		return w.Config(append(more,
			providerWith(fmt.Sprintf("store = %q", lab.Store), fmt.Sprintf(`credentials = { default = { username = "-", password = %q, trust_on_first_use = true } }`, rpctest.Secret)),
			serverAt("pi", pdu.Address("7")), serverAt("plain", pdu.Address("8")),
			acctest.Claim("db", `server_name = baremetal_server.pi.name`, `boot = { device = "pxe" }`, fmt.Sprintf("power = %q", power)),
			acctest.Claim("cache", `server_name = baremetal_server.plain.name`, plainBoot),
		)...).Apply()
	}
	apply("on", `boot = { device = "pxe" }`, serverAt("twin", pdu.Address("%37"), `depends_on = [baremetal_server.pi]`)).
		Fails("could not set a one-time boot", "method not found", "already registered as pi")
	want("7", true, "pxe")
	want("8", false)
	wantFields(t, w, "baremetal_server_claim.db", fields{"provisioned": true, "health": "unknown", "hardware.macs": nil})

	apply("off", "").OK()
	want("7", false, "pxe")
	want("8", true, "disk")

	pdu.Change("7", func(m *rpctest.Machine) { m.PXE = true })
	apply("on", "").OK()
	want("7", true, "pxe", "disk")

	pdu.Change("7", func(m *rpctest.Machine) { m.PXE = true })
	w.Destroy().Released()
	want("7", false, "pxe", "disk")
	want("8", false, "disk")
	if lab.Record("pi") != nil || lab.Record("plain") != nil {
		t.Error("a server is still registered")
	}
}
