package examples_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

func TestKubernetesUpgrade_DrainsEachWorkerAndRollsBack(t *testing.T) {
	t.Parallel()
	programs.Find(t, "kubectl")
	const old, next = "v1.33.4", "v1.34.1"
	var c *cluster
	r := newRoomWith(t, bmcsim.Options{OnBoot: func(b *bmcsim.BMC, boot bmcsim.Boot) {
		c.startKubelet(b.Name(), "v"+strings.TrimSuffix(strings.TrimPrefix(path.Base(boot.Image), "worker-"), ".iso"))
	}})
	c = newCluster(t)
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("an installer")) }))
	t.Cleanup(images.Close)
	r.register()
	r.load(os.DirFS("guides/kubernetes-upgrade"))
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_kubeconfig="+c.kubeconfig, "TF_VAR_images="+images.URL)

	r.workspace.Apply().OK()
	workers := r.heldBy("workers")
	slices.SortFunc(workers, func(a, b string) int { return r.Record(a).Binding.Index - r.Record(b).Binding.Index })
	var leaving atomic.Bool
	for _, name := range workers {
		r.machine(name).AfterWrite(func(write bmcsim.Write) {
			if write.Kind != bmcsim.Reset || write.Power != bmcsim.On {
				return
			}
			c.wantDrained(name, leaving.Load())
			for _, other := range workers {
				if other != name && !leaving.Load() && !c.node(other).serves() {
					t.Errorf("%s was powered off while %s was %+v", name, other, c.node(other))
				}
			}
			// The others keep their nodes, with a Ready that is out of date.
			if name == workers[1] && !leaving.Load() {
				c.deleteNode(name)
			}
		})
	}
	// settled checks an apply that succeeded, and gives each worker a pod for the next to evict.
	settled := func(reinstalled []string, versions ...string) {
		t.Helper()
		for i, name := range workers {
			if n := c.node(name); !n.serves() || n.Status.NodeInfo.KubeletVersion != versions[i] {
				t.Fatalf("%s is %+v, want it in service at %s", name, n, versions[i])
			}
			if boots := len(r.machine(name).Boots()); boots > 1 || boots == 1 != slices.Contains(reinstalled, name) {
				t.Fatalf("%s booted %d times, and only these were to: %v", name, boots, reinstalled)
			}
			c.runPods(name)
		}
		r.Sim.ResetRecord()
	}
	settled(workers, old, old, old)

	const upgrade = "-var=worker_version=1.34.1"
	r.workspace.Plan(upgrade).Fails("KubernetesVersionSkew")
	r.workspace.File("terraform.tfvars", `control_plane_version = "1.34.1"`)
	r.workspace.Apply(upgrade, "-var=partition=2").OK()
	settled(workers[2:], old, old, next)

	removeBudget := c.refuseEvictions()
	r.workspace.Apply(upgrade, "-var=drain_timeout=2s").Fails(workers[0]+": its before_shutdown hook failed", "disruption budget", "web-"+workers[0])
	r.wantUntouched("while the budget refused")
	if n, pods := c.node(workers[0]), c.pods(workers[0]); !n.Spec.Unschedulable || len(pods) != 2 || !c.node(workers[1]).serves() {
		t.Fatalf("%s is %+v with the pods %v, and %s is %+v", workers[0], n, pods, workers[1], c.node(workers[1]))
	}
	removeBudget()

	r.workspace.Apply().OK()
	settled(workers[2:], old, old, old)
	r.workspace.Apply(upgrade).OK()
	settled(workers, next, next, next)

	// One node is gone already, as after a destroy that was killed.
	c.deleteNode(workers[0])
	leaving.Store(true)
	r.workspace.Destroy(upgrade).OK()
	for _, name := range workers {
		if power := r.machine(name).Power(); power != bmcsim.Off {
			t.Errorf("%s is %s", name, power)
		}
	}
}
