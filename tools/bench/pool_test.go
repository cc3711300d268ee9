package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func pool(replicas int) string {
	return acctest.Resource("server_pool", "p", `name = "p"`, fmt.Sprint("replicas = ", replicas), `boot = { device = "pxe" }`, `graceful_shutdown_timeout = "5m"`)
}

type poolLife struct{ apply, refresh, hanging, destroy sample }

func hangTimeout() time.Duration { return full(5*time.Second, time.Second) }

// livePool applies, refreshes and destroys a pool. With hang, it also refreshes while a tenth of the BMCs hang.
func livePool(b *testing.B, place teststores.Place, size int, hang bool) (life poolLife) {
	r := registeredRoom(b, place, size)
	w := r.workspace(pool(size))
	life.apply = w.measure(w.Apply)
	r.wantBooted(size)
	life.refresh = median(func() sample { return w.measure(w.plan) })
	if hang {
		hanging := r.Sim.BMCs()[:max(1, size/10)]
		for _, machine := range hanging {
			machine.SetFaults(bmcsim.Faults{Hangs: true})
		}
		w.Config(r.Provider(fmt.Sprintf("request_timeout = %q", hangTimeout())), pool(size))
		life.hanging = w.measure(w.plan)
		for _, machine := range hanging {
			machine.SetFaults(bmcsim.Faults{})
		}
		w.Config(r.Provider(), pool(size))
	}
	life.destroy = w.measure(w.Destroy)
	for _, machine := range r.Sim.BMCs() {
		if machine.Power() != bmcsim.Off {
			b.Fatalf("%s is still on", machine.Name())
		}
	}
	return life
}

func BenchmarkPool(b *testing.B) {
	limit, lives := physicalLimit(b), map[int]poolLife{}
	for _, size := range full([]int{1, 20, 50, 100, 200, 1000}, []int{1}) {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			life := livePool(b, teststores.SQLite(b), size, size == 20 || size == 200 || *quick)
			lives[size], chart.provider[size] = life, life.apply.wall
			name, target := fmt.Sprint("a pool of ", size), 1.25
			note("Apply "+name, life.apply)
			note("Refresh "+name, life.refresh)
			note("Destroy "+name, life.destroy)
			if size > 200 {
				target = 2
				judge("Apply "+name+", MiB", life.apply.peakMiB, 500)
			}
			judge("Apply "+name+" ÷ the limit", ratio(life.apply.wall, limit), target)
			judge("Destroy "+name+" ÷ the limit", ratio(life.destroy.wall, limit), target)
			judge("Requests a server in an apply", float64(life.apply.requests), 30)
			judge("Requests a server in a refresh", float64(life.refresh.requests), 1)
			judge("Connections a server in a refresh", float64(life.refresh.connections), 1)
			if life.hanging.wall > 0 {
				note("Refresh "+name+", a tenth hanging", life.hanging)
				judge("Time that hanging BMCs add to a refresh ÷ `request_timeout`", ratio(life.hanging.wall-life.refresh.wall, hangTimeout()), 1.1)
			}
		})
	}
	if one, many := lives[1].refresh, lives[200].refresh; one.wall > 0 && many.wall > 0 {
		judge("Refresh a pool of 200 ÷ a pool of 1", ratio(many.wall, one.wall), 3)
	}
	judgeTenfold("apply, 100 to 1000", lives[100].apply, lives[1000].apply)
	judgeTenfold("refresh, 100 to 1000", lives[100].refresh, lives[1000].refresh)
	judgeTenfold("destroy, 100 to 1000", lives[100].destroy, lives[1000].destroy)
	judgeTenfold("refresh with hanging BMCs, 20 to 200", lives[20].hanging, lives[200].hanging)
}

func BenchmarkKubernetes(b *testing.B) {
	size := full(1000, 1)
	life := livePool(b, teststores.Kubernetes(b), size, false)
	name := fmt.Sprintf("a pool of %d on the Kubernetes store", size)
	note("Apply "+name, life.apply)
	note("Refresh "+name, life.refresh)
	note("Destroy "+name, life.destroy)
}
