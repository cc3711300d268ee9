package examples_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func upgradesByOneMinor(t *testing.T, r *room) {
	members := map[string][]*bmcsim.BMC{}
	for server, pool := range r.Holders() {
		members[pool] = append(members[pool], r.machine(server))
	}
	controlPlane, workers := members["prod-control-plane"], members["prod-workers"]
	r.Sim.ResetRecord()

	r.workspace.Plan("-var=worker_version=1.34.1").Fails("KubernetesVersionSkew: the worker's 1.34.1 is newer than the control plane's 1.33.4", "For the worker, 1.33 would pass")
	r.workspace.Plan("-var=control_plane_version=1.35.0").Fails("ControlPlaneUpgrade")
	upgraded := []string{"-var=control_plane_version=1.34.1", "-var=worker_version=1.34.1"}
	r.workspace.Apply(upgraded...).OK().Warns(r.heldBy("prod-workers")...)

	r.wantUntouched("while the workers were upgraded", r.heldBy("prod-workers")...)
	for _, b := range workers {
		if boots := simtest.Boots(b); !slices.Equal(boots, []string{"Pxe"}) {
			t.Fatalf("%s booted from %v, want one network boot", b.Name(), boots)
		}
	}
	if down := simtest.MaxDown(workers...); down > 2 {
		t.Errorf("%d workers were down at once", down)
	}

	workers[0].SetHealth(bmcsim.Critical)
	r.workspace.Plan(upgraded...).Empty().Warns("3 of 4 ready: " + workers[0].Name() + " is in critical health")
	r.workspace.File("upgraded.auto.tfvars", "control_plane_version = \"1.34.1\"\nworker_version = \"1.34.1\"\n")
	keepsQuorum(t, r, controlPlane)
}

// keepsQuorum changes the control plane's revision against the guide's advice. Each server would come back with no etcd behind its port.
func keepsQuorum(t *testing.T, r *room, controlPlane []*bmcsim.BMC) {
	for _, b := range controlPlane {
		b.SetOSStatus(http.StatusInternalServerError)
	}
	example := r.workspace.Read("main.tf")
	r.workspace.File("main.tf", strings.NewReplacer(`revision = "1"`, `revision = "2"`, `"30m"`, `"2s"`).Replace(example))
	r.workspace.Apply().Fails("/readyz")
	reinstalled := slices.DeleteFunc(slices.Clone(controlPlane), func(b *bmcsim.BMC) bool { return len(b.Boots()) == 0 })
	if len(reinstalled) != 1 {
		t.Errorf("%d control-plane servers were reinstalled, want the rollout to stop at the first", len(reinstalled))
	}
}
