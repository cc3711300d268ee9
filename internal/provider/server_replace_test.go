package provider_test

import (
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestServer_StaysRegisteredWhenItsReplacementIsCreatedFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	r.Add("free", bmcsim.Machine{})
	r.Add("held", bmcsim.Machine{})
	// The servers inherit create_before_destroy from what depends on them.
	dependent := acctest.Block(`resource "terraform_data" "dns"`, r.DependsOnServers(), `lifecycle { create_before_destroy = true }`)
	config := []string{dependent, r.claimByName("held", bootPXE)}
	r.configureWithServers(config...).Apply().Quiet()

	apply := r.configureWithServers(config...).Apply("-replace=baremetal_server.free", "-replace=baremetal_server.held")
	if r.Record("free") == nil {
		t.Error("the free server is no longer registered")
	}
	apply.Plans("baremetal_server.free", "replace").Plans("baremetal_server.held", "replace")
	r.wantHolders(map[string]string{"held": "held"})
	r.wantNoWrites(r.Sim.BMCs()...)
	r.Plan().Empty().Quiet()
}
