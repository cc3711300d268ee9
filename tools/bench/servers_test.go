package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func BenchmarkServerSet(b *testing.B) {
	registered, planned := map[int]sample{}, map[int]sample{}
	for _, n := range full([]int{1, 1000, 10000}, []int{2}) {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := newRoom(b, teststores.SQLite(b), n)
			w := r.workspace(acctest.Set("all", r.entries()...))
			registered[n] = w.measure(w.Apply)
			r.wantRegistered(n)
			if n < 10000 {
				planned[n] = median(func() sample { return w.measure(w.plan) })
			} else {
				planned[n] = w.measure(w.plan)
				judge(fmt.Sprintf("Register and plan %d servers, MiB", n), max(registered[n].peakMiB, planned[n].peakMiB), maxMiB)
			}
			note(fmt.Sprint("Register a set of ", n), registered[n])
			note(fmt.Sprint("Plan a set of ", n), planned[n])
			judgeCount("Requests to register a server", registered[n].requests, 14)
			judgeRefresh(planned[n])
		})
	}
	if registered[1].wall > 0 && registered[1000].wall > 0 {
		judge("Register a set of 1000 ÷ one server", ratio(registered[1000].wall, registered[1].wall), 10)
		judge("Plan a set of 1000 ÷ one server", ratio(planned[1000].wall, planned[1].wall), 12)
	}
	b.Run("split", func(b *testing.B) {
		n, each := full(10000, 2), full(1000, 1)
		r := newRoom(b, teststores.SQLite(b), n)
		var sets []string
		for entries := range slices.Chunk(r.entries(), each) {
			sets = append(sets, acctest.Set(fmt.Sprint("set", len(sets)), entries...))
		}
		w, name := r.workspace(sets...), fmt.Sprintf("%d sets of %d", len(sets), each)
		apply := w.measure(w.Apply)
		r.wantRegistered(n)
		plan := w.measure(w.plan)
		note("Register "+name, apply)
		note("Plan "+name, plan)
		judge(fmt.Sprintf("Register and plan %d servers, MiB", n), max(apply.peakMiB, plan.peakMiB), maxMiB)
		judgeGrowth("Register sets of 1000", map[int]sample{each: registered[each], n: apply}, each, n)
		judgeGrowth("Plan sets of 1000", map[int]sample{each: planned[each], n: plan}, each, n)
	})
	judgeGrowth("Register a set", registered, 1000, 10000)
	judgeGrowth("Plan a set", planned, 1000, 10000)
}

// The same servers as separate resources, for comparison.
func BenchmarkSeparateServers(b *testing.B) {
	n := full(1000, 2)
	r := newRoom(b, teststores.SQLite(b), n)
	w := r.workspace(acctest.Resource("server", "all", "for_each = {", strings.Join(r.entries(), "\n"), "}",
		"name = each.key", "bmc = each.value.bmc", "host = each.value.host", "labels = each.value.labels"))
	note(fmt.Sprintf("Register %d separate servers", n), w.measure(w.Apply))
	r.wantRegistered(n)
	planned := w.measure(w.plan)
	note(fmt.Sprintf("Plan %d separate servers", n), planned)
	judgeRefresh(planned)
}

func (r *room) entries() (entries []string) {
	for i, machine := range r.Sim.BMCs() {
		entries = append(entries, acctest.SetEntry(machine, fmt.Sprintf(`host = %q, labels = { rack = "r%d", role = "worker" }`, machine.Host(), i/40)))
	}
	return entries
}

// wantRegistered is needed because a set only warns of the servers that it could not register.
func (r *room) wantRegistered(want int) {
	r.b.Helper()
	servers, err := r.DB().Servers.List(r.b.Context(), store.Filter{})
	if must(r.b, err); len(servers) != want {
		r.b.Fatalf("%d servers were registered, want %d", len(servers), want)
	}
}

// The provider is ready for Terraform once it has printed its address.
func BenchmarkStartUp(b *testing.B) {
	program := providerProgram(b)
	file, err := os.Stat(program)
	must(b, err)
	s := median(func() sample {
		provider := exec.CommandContext(b.Context(), program)
		provider.Env = []string{"TMPDIR=" + b.TempDir(), "PLUGIN_PROTOCOL_VERSIONS=6",
			"TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"}
		output, err := provider.StdoutPipe()
		must(b, err)
		start := time.Now()
		must(b, provider.Start())
		_, err = bufio.NewReader(output).ReadString('\n')
		wall := time.Since(start)
		must(b, err)
		must(b, provider.Process.Kill())
		_ = provider.Wait()
		return sample{wall: wall}
	})
	note(fmt.Sprintf("Start the provider, a file of %d MiB", file.Size()>>20), s)
}
