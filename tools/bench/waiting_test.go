package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// The baselines and the slow transition do little but wait, so they share their minutes.
func BenchmarkBaselineAndSlowTransition(b *testing.B) {
	physicalLimit(b)
	var running sync.WaitGroup
	for _, size := range full([]int{1, 50, 200}, []int{1}) {
		r := newRoom(b, teststores.SQLite(b), size)
		w := r.workspace(localExec(b, r))
		running.Go(func() {
			s := w.measure(w.Apply)
			r.wantBooted(size)
			note(fmt.Sprintf("Baseline: `local-exec` for %d", size), sample{wall: s.wall, requests: s.requests, connections: s.connections})
			chart.setBaseline(size, s.wall)
		})
		// Each starts alone, since starting is when it needs the processor.
		time.Sleep(full(2*transition(), 0))
	}
	size := full(50, 1)
	r := registeredRoom(b, teststores.SQLite(b), size)
	for _, machine := range r.Sim.BMCs() {
		machine.SetTransition(12 * transition())
	}
	w := r.workspace(pool(size))
	s := w.measure(w.Apply)
	r.wantBooted(size)
	running.Wait()
	note(fmt.Sprintf("Apply a pool of %d, 2-minute transition", size), s)
	judgeCount("Requests a server in an apply, 2-minute transition", s.requests, 60)
}

func localExec(b *testing.B, r *room) string {
	var ports []string
	for _, machine := range r.Sim.BMCs() {
		ports = append(ports, machine.URL()[strings.LastIndex(machine.URL(), ":")+1:])
	}
	return acctest.Block(`resource "terraform_data" "boot"`, fmt.Sprint("count = ", len(ports)), acctest.Block(`provisioner "local-exec"`,
		fmt.Sprintf(`command = "\"$STOCK\" ${[%s][count.index]}"`, strings.Join(ports, ",")),
		fmt.Sprintf("environment = { STOCK = %q, BMC_USERNAME = %q, BMC_PASSWORD = %q }", acctest.Build(b, "./tools/bench/stock", "stock"), r.Sim.Username(), r.Sim.Password())))
}
