package bench

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

var quick = flag.Bool("quick", false, "use tiny sizes and short waits, and judge only the counts of requests and connections")

// full returns what the benchmarks use, unless the run is a quick one.
func full[T any](usual, ifQuick T) T {
	if *quick {
		return ifQuick
	}
	return usual
}

func latency() time.Duration    { return full(100*time.Millisecond, time.Millisecond) }
func transition() time.Duration { return full(10*time.Second, 100*time.Millisecond) }

// room is simulated machines and a store.
type room struct {
	*acctest.Lab
	b *testing.B
}

func newRoom(b *testing.B, place teststores.Place, machines int) *room {
	r := &room{Lab: acctest.NewLab(b, bmcsim.Options{Latency: latency(), Transition: transition()}).On(place), b: b}
	r.AddMany(machines)
	return r
}

func registeredRoom(b *testing.B, place teststores.Place, machines int) *room {
	r := newRoom(b, place, machines)
	r.Register()
	return r
}

// wantBooted keeps a run that did less than the job from counting.
func (r *room) wantBooted(want int) {
	r.b.Helper()
	booted := 0
	for _, b := range r.Sim.BMCs() {
		if slices.Equal(simtest.Boots(b), []string{"Pxe"}) && b.Power() == bmcsim.On {
			booted++
		}
	}
	if booted != want {
		r.b.Fatalf("%d machines were booted once from the network, want %d", booted, want)
	}
}

// workspace has the provider in a mirror, with none of the tests' short cuts.
type workspace struct {
	*acctest.Workspace
	room  *room
	usage string
}

func (r *room) workspace(resources ...string) *workspace {
	b := r.b
	w := &workspace{Workspace: acctest.NewWorkspace(b), room: r, usage: filepath.Join(b.TempDir(), "usage")}
	plugin := filepath.Join(w.Dir, "terraform.d/plugins/registry.terraform.io/baremetal-tf/baremetal/0.2.0", runtime.GOOS+"_"+runtime.GOARCH)
	w.File("terraformrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", filepath.Join(w.Dir, "terraform.d/plugins")))
	must(b, os.MkdirAll(plugin, 0o700))
	must(b, os.Symlink(providerProgram(b), filepath.Join(plugin, "metered")))
	must(b, os.Symlink(acctest.Build(b, "./tools/bench/meter", "meter"), filepath.Join(plugin, "terraform-provider-baremetal_v0.2.0")))
	w.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.Dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + filepath.Join(w.Dir, "terraformrc"), "BENCH_USAGE=" + w.usage}
	w.Config(append(resources, r.Provider())...).Run("init").OK()
	return w
}

func providerProgram(b *testing.B) string {
	return acctest.Build(b, ".", "terraform-provider-baremetal")
}

// sample is what one Terraform command cost.
type sample struct {
	wall time.Duration
	// requests and connections are those of the BMC that had the most.
	requests, connections     int
	peakMiB                   float64
	providerCPU, terraformCPU time.Duration
}

func (w *workspace) measure(command func(...string) acctest.Result, args ...string) sample {
	w.room.b.Helper()
	if err := os.Remove(w.usage); !errors.Is(err, os.ErrNotExist) {
		must(w.room.b, err)
	}
	w.room.Sim.ResetRecord()
	runtime.GC()
	start := time.Now()
	result := command(args...)
	s := sample{wall: time.Since(start)}
	result.OK()
	for _, b := range w.room.Sim.BMCs() {
		s.requests, s.connections = max(s.requests, b.RequestCount()), max(s.connections, b.Connections())
	}
	s.peakMiB, s.providerCPU = readUsage(w.room.b, w.usage)
	s.terraformCPU = result.CPU - s.providerCPU
	return s
}

// readUsage sums up what the meter has recorded.
func readUsage(b *testing.B, path string) (peakMiB float64, cpu time.Duration) {
	usage, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return 0, 0
	}
	must(b, err)
	for line := range strings.Lines(string(usage)) {
		var peak float64
		var spent time.Duration
		_, err := fmt.Sscan(line, &peak, &spent)
		must(b, err)
		peakMiB, cpu = max(peakMiB, peak/(1<<20)), cpu+spent
	}
	return peakMiB, cpu
}

// median is for commands so short that one run is mostly noise.
func median(measure func() sample) sample {
	samples := make([]sample, full(5, 1))
	for i := range samples {
		samples[i] = measure()
	}
	slices.SortFunc(samples, func(a, b sample) int { return int(a.wall - b.wall) })
	return samples[len(samples)/2]
}

func (w *workspace) plan(args ...string) acctest.Result {
	return w.Run(append([]string{"plan", "-json"}, args...)...).Empty()
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
