package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestClaim_OnRealBMCsRecordedReplies(t *testing.T) {
	t.Parallel()
	captures := map[string]string{"dell": "dell-r750-idrac9", "supermicro": "supermicro-sys-821ge", "hpe": "hpe-dl385-gen10plus-ilo5"}
	r := newRig(t, bmcsim.Options{})
	bmcs := map[string]*bmcsim.BMC{}
	for name, capture := range captures {
		bmcs[name] = r.Add(name, bmcsim.Machine{Capture: simtest.Capture(t, capture), Power: bmcsim.Off})
	}
	// The HPE fits this, and is smaller than the Supermicro.
	const large = `selector = { min_memory_gib = 1024, min_cpu_cores = 64 }`
	r.configureWithServers(
		r.claim("r750", bootPXE, `selector = { manufacturer = "dell", model = "R750", min_gpus = 1, min_drives = 3 }`),
		r.claim("large", bootPXE, large),
		acctest.Block(`data "baremetal_health" "hpe"`, `server_name = baremetal_server.hpe.name`),
	).Apply().Quiet()
	r.Plan().Empty().Quiet()

	r.wantHolders(map[string]string{"dell": "r750", "supermicro": "large"})
	r.wantState("data.baremetal_health.hpe", map[string]any{"health": "critical", "healthy": false})
	for address, name := range map[string]string{"server_claim.r750": "dell", "server_claim.large": "supermicro", "server.hpe": "hpe"} {
		labels := simtest.Expected(t, captures[name])
		hardware, _ := r.State("baremetal_" + address)["hardware"].(map[string]any)
		for field, want := range map[string]any{
			"cpu_sockets": float64(*labels.CPUSockets), "cpu_cores": float64(*labels.CPUCores), "memory_gib": *labels.MemoryGiB,
			"bios_version": *labels.BIOSVersion, "bmc_version": *labels.BMCVersion,
		} {
			if hardware[field] != want {
				t.Errorf("%s has %s = %v, want %v", name, field, hardware[field], want)
			}
		}
	}

	r.newWorkspace(acctest.Claim("last", bootPXE, claimNoWait, large)).Apply().Fails("1 is in critical health (hpe)")
	r.Destroy().Released()
	r.wantNoClaims()
	wantWrites(t, bmcs["hpe"])
	// The Supermicro was recorded with Pxe as its target, so only "Once" has to be written.
	for name, override := range map[string]string{"dell": "override set Pxe", "supermicro": "override set"} {
		wantWrites(t, bmcs[name], override, "reset On", "reset GracefulShutdown")
		wantBoots(t, bmcs[name], "Pxe")
		r.wantPower(bmcs[name], bmcsim.Off)
	}
}
