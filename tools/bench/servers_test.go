package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func BenchmarkServers(b *testing.B) {
	registered, planned := map[int]sample{}, map[int]sample{}
	for _, n := range full([]int{100, 1000}, []int{2}) {
		r := newRoom(b, teststores.SQLite(b), n)
		var addresses strings.Builder
		for _, machine := range r.Sim.BMCs() {
			fmt.Fprintf(&addresses, "%s = %q\n", machine.Name(), machine.Address())
		}
		w := r.workspace(acctest.Resource("server", "all", "for_each = {\n"+addresses.String()+"}", "name = each.key", "bmc = { address = each.value }"))
		registered[n], planned[n] = w.measure(w.Apply), w.measure(w.plan)
		note(fmt.Sprintf("Register %d servers", n), registered[n])
		note(fmt.Sprintf("Plan %d servers", n), planned[n])
		if n != 100 {
			note(fmt.Sprintf("Plan %d servers, `-parallelism=100`", n), w.measure(w.plan, "-parallelism=100"))
			note(fmt.Sprintf("Plan %d servers, `-refresh=false`", n), w.measure(w.plan, "-refresh=false"))
		}
		judge("Requests to register a server", float64(registered[n].requests), 14)
		judge("Requests a server in a refresh", float64(planned[n].requests), 1)
		judge("Connections a server in a refresh", float64(planned[n].connections), 1)
	}
	judgeTenfold("register, 100 to 1000", registered[100], registered[1000])
	judgeTenfold("plan, 100 to 1000", planned[100], planned[1000])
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
