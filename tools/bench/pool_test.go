package bench

import (
	"fmt"
	"math/rand/v2"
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

// judgePool judges what holds on every store.
func judgePool(name string, life poolLife) {
	note("Apply "+name, life.apply)
	note("Refresh "+name, life.refresh)
	note("Destroy "+name, life.destroy)
	judgeCount("Requests a server in an apply", life.apply.requests, 30)
	judgeRefresh(life.refresh)
}

func judgeRefresh(s sample) {
	judgeCount("Requests a server in a refresh", s.requests, 1)
	judgeCount("Connections a server in a refresh", s.connections, 1)
}

func judgeAgainstLimit(b *testing.B, name string, life poolLife, apply, destroy float64) {
	judge("Apply "+name+" ÷ the limit", ratio(life.apply.wall, physicalLimit(b)), apply)
	judge("Destroy "+name+" ÷ the limit", ratio(life.destroy.wall, physicalLimit(b)), destroy)
}

// maxMiB is for the largest set and the largest pool.
const maxMiB = 1536

func BenchmarkPool(b *testing.B) {
	physicalLimit(b)
	applies, refreshes, destroys := map[int]sample{}, map[int]sample{}, map[int]sample{}
	for _, size := range full([]int{1, 50, 200, 1000, 4000}, []int{1}) {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			name, life := fmt.Sprint("a pool of ", size), livePool(b, teststores.SQLite(b), size, size == 200 || *quick)
			applies[size], refreshes[size], destroys[size] = life.apply, life.refresh, life.destroy
			judgePool(name, life)
			switch {
			case size <= 200:
				judgeAgainstLimit(b, name, life, 1.25, 1.25)
			case size == 1000:
				judgeAgainstLimit(b, name, life, 1.3, 1.5)
			default:
				judge("Apply "+name+", MiB", life.apply.peakMiB, maxMiB)
				return
			}
			chart.provider[size] = life.apply.wall
			if life.hanging.wall > 0 {
				note("Refresh "+name+", a tenth hanging", life.hanging)
				judge("Time that hanging BMCs add to a refresh ÷ `request_timeout`", ratio(life.hanging.wall-life.refresh.wall, hangTimeout()), 1.1)
			}
		})
	}
	if one, many := refreshes[1], refreshes[200]; one.wall > 0 && many.wall > 0 {
		judge("Refresh a pool of 200 ÷ a pool of 1", ratio(many.wall, one.wall), 3)
	}
	judgeGrowth("Apply a pool", applies, 1000, 4000)
	judgeGrowth("Refresh a pool", refreshes, 200, 4000)
	judgeGrowth("Destroy a pool", destroys, 1000, 4000)
}

func BenchmarkPostgreSQL(b *testing.B) {
	size := full(1000, 1)
	name, life := fmt.Sprintf("a pool of %d on PostgreSQL", size), livePool(b, teststores.PostgreSQL(b), size, false)
	judgePool(name, life)
	judgeAgainstLimit(b, name, life, 1.3, 1.5)
}

func BenchmarkKubernetes(b *testing.B) {
	size := full(1000, 1)
	name, life := fmt.Sprintf("a pool of %d on Kubernetes", size), livePool(b, teststores.Kubernetes(b), size, false)
	judgePool(name, life)
	judge("Apply "+name+" ÷ the limit", ratio(life.apply.wall, physicalLimit(b)), 1.6)
}

// Each BMC takes 0.1 to 3 s a request, and each machine 10 to 60 s to power on.
func BenchmarkUneven(b *testing.B) {
	size, random := full(200, 2), rand.New(rand.NewPCG(1, 1))
	between := func(least time.Duration, factor int) time.Duration {
		return least + time.Duration(random.Int64N(int64(least)*int64(factor-1)))
	}
	r := registeredRoom(b, teststores.SQLite(b), size)
	var slowest struct{ latency, transition time.Duration }
	for _, machine := range r.Sim.BMCs() {
		latency, transition := between(latency(), 30), between(transition(), 6)
		machine.SetLatency(latency)
		machine.SetTransition(transition)
		if limitRoundTrips*latency+transition > limitRoundTrips*slowest.latency+slowest.transition {
			slowest.latency, slowest.transition = latency, transition
		}
	}
	limit := limitOf(b, "The limit of the slowest uneven server", slowest.latency, slowest.transition)
	w := r.workspace(pool(size))
	name, s := fmt.Sprintf("Apply a pool of %d on uneven BMCs", size), w.measure(w.Apply)
	r.wantBooted(size)
	note(name, s)
	judge(name+" ÷ the slowest one's limit", ratio(s.wall, limit), 1.15)
}
