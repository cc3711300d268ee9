package provider_test

import (
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const quarantineOnRelease = `on_release = "quarantine"`

func TestQuarantine_RollbackWithholdsTheServersThatItBooted(t *testing.T) {
	t.Parallel()
	r, bmcs := newNamedRig(t, "network", "image", "pooled", "kept", "added", "adopted", "default")
	r.configure(pool("grown", 1, selectServers("kept"), bootPXE, quarantineOnRelease)).Apply().OK()
	for name, b := range bmcs {
		b.SetFaults(bmcsim.Faults{OSNeverUp: name != "kept"})
	}
	bmcs["adopted"].SetPower(bmcsim.On)

	check := r.readyCheck("1s")
	r.configure(
		namedClaim("network", bootPXE, check, quarantineOnRelease), namedClaim("image", bootFrom("cd", "A"), check, quarantineOnRelease),
		namedPool("pooled", bootPXE, check, quarantineOnRelease), pool("grown", 2, selectServers("kept", "added"), bootPXE, check, quarantineOnRelease),
		namedClaim("adopted", `if_running = "adopt"`, check, quarantineOnRelease), namedClaim("default", bootPXE, check),
	).Apply().Fails("did not pass")
	r.wantHolders(map[string]string{"kept": "grown"})
	for name := range bmcs {
		r.wantQuarantined(name, slices.Contains([]string{"network", "image", "pooled", "added"}, name))
	}
	r.wantNoWrites(bmcs["kept"], bmcs["adopted"])
}

func TestQuarantine_StaysWithTheMachineUntilANewRevisionLiftsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	renamed, removed, repaired := r.Add("renamed", bmcsim.Machine{}), r.Add("removed", bmcsim.Machine{}), r.Add("repaired", bmcsim.Machine{})
	r.configureWithServers(pool("web", 3, bootPXE, quarantineOnRelease, r.DependsOnServers())).Apply().OK()
	r.configureWithServers().Apply().OK()

	servers := acctest.Resource("server", "renamed", `name = "new-name"`, bmcAt(renamed.Address())) + acctest.Server(repaired, `revision = "repaired"`)
	apply := r.configure(servers).Apply().Plans("baremetal_server.renamed", "replace")
	apply.WantWarning("lifts a quarantine", "repaired")
	apply.WantNoWarning("lifts a quarantine", "renamed")
	wantFields(t, r.Workspace, "baremetal_server.renamed", fields{"phase": "quarantined", "state": "quarantined"})
	wantFields(t, r.Workspace, "baremetal_server.repaired", fields{"phase": "available", "state": "available"})

	r.configure(servers, acctest.Server(removed), pool("web", 2, bootPXE, claimNoWait, r.DependsOnServers())).Apply().WantError("2 are quarantined")
	r.wantQuarantined("new-name", true)
	r.wantQuarantined("removed", true)
	r.wantQuarantined("repaired", false)
	r.wantNoWrites(r.Sim.BMCs()...)
}
