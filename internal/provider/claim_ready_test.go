package provider_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func claimReadyCheck(port int, more string) string {
	return fmt.Sprintf("ready_check = { port = %d, %s }", port, more)
}

func TestClaim_WaitsForItsReadyCheck(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort, BootDelay: 2 * time.Second})
	var claims []string
	for name, check := range map[string]string{"tcp": ``, "http": `scheme = "http", path = "/healthz"`} {
		claims = append(claims, r.claimByName(name, bootPXE, claimReadyCheck(r.Add(name, bmcsim.Machine{}).OSPort(), check)))
	}
	r.configureWithServers(claims...).Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		if !b.OSUp() {
			t.Errorf("the apply returned before the operating system of %s was up", b.Name())
		}
		r.wantState("baremetal_server_claim."+b.Name(), map[string]any{"ready": true})
	}
}

func TestClaim_ReadyCheckThatNeverPassesIsNotSwapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	n1 := r.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{OSNeverUp: true}})
	spare := r.Add("spare", bmcsim.Machine{MemoryGiB: 256})
	adopted := r.Add("adopted", bmcsim.Machine{Power: bmcsim.On, Faults: bmcsim.Faults{OSNeverUp: true}})

	r.configureWithServers(
		r.claim("db", bootPXE, claimReadyCheck(n1.OSPort(), `timeout = "1s"`)),
		r.claimByName("adopted", `if_running = "adopt"`, claimReadyCheck(adopted.OSPort(), `timeout = "1s"`)),
	).Apply().Fails("n1", "adopted", "did not pass within 1s", "`ready_check.timeout`")
	wantWrites(t, n1, "override set Pxe", "reset On", "reset GracefulShutdown")
	wantWrites(t, spare)
	wantWrites(t, adopted)
	r.wantNoClaims()
}

func TestClaim_ReinstallThatWasNotReadyIsNotBootedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	n1 := r.Add("n1", bmcsim.Machine{})
	r.configureClaim(bootRevision("1")).Apply().Quiet()
	n1.SetFaults(bmcsim.Faults{OSNeverUp: true})
	r.configureClaim(bootRevision("2"), claimReadyCheck(n1.OSPort(), `timeout = "1s"`)).Apply().Fails("did not become ready")
	wantBoots(t, n1, "Pxe")
	r.wantHolders(map[string]string{"n1": "db"})

	n1.SetFaults(bmcsim.Faults{})
	n1.SetPower(bmcsim.Off)
	r.configureClaim(bootRevision("2"), claimReadyCheck(n1.OSPort(), `timeout = "1m"`)).Apply().OK()
	wantBoots(t, n1, bmcsim.Disk)
	r.Plan().Empty().Quiet()
}
