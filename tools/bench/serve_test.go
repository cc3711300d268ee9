package bench

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// writeImage returns the path of a new image, and what a machine that reads all of it records.
func writeImage(b *testing.B, mib int64) (string, bmcsim.Fetch) {
	file, err := os.Create(filepath.Join(b.TempDir(), "os.iso"))
	must(b, err)
	sum := crc32.NewIEEE()
	_, err = io.CopyN(io.MultiWriter(file, sum), rand.NewChaCha8([32]byte{}), mib<<20)
	must(b, err)
	must(b, file.Close())
	return file.Name(), bmcsim.Fetch{Bytes: mib << 20, CRC32: sum.Sum32()}
}

// install measures an apply that ends when every machine has read its image, powered off and started again.
func install(b *testing.B, machines int, scheme, source string, want bmcsim.Fetch) sample {
	r := &room{Lab: acctest.NewLab(b, bmcsim.Options{InstallerPowersOff: true, BootDelay: 2 * time.Second}), b: b}
	bmcs := r.AddMany(machines)
	r.Register()
	w := r.workspace()
	// In a quick run, a short power_timeout shortens the watch for a restart.
	w.Config(r.Provider(fmt.Sprintf("file_server = { scheme = %q }", scheme)), acctest.Resource("server_pool", "p", `name = "p"`, fmt.Sprint("replicas = ", machines),
		`boot = { device = "cd", wait_for_power_off = true, `+source+` }`, fmt.Sprintf("power_timeout = %q", full("5m", "2s"))))
	s := w.measure(w.Apply)
	s.wall = readingTime(b, bmcs, want)
	return s
}

// readingTime is from the first machine's start to the last one's power-off, which follows its last byte.
func readingTime(b *testing.B, bmcs []*bmcsim.BMC, want bmcsim.Fetch) time.Duration {
	var starts, ends []time.Time
	for _, machine := range bmcs {
		boot, history := machine.Boots()[0], machine.PowerHistory()
		if boot.Fetch != want {
			b.Fatalf("%s read %+v, want %+v", machine.Name(), boot.Fetch, want)
		}
		starts = append(starts, boot.Time)
		ends = append(ends, history[slices.IndexFunc(history, func(c bmcsim.PowerChange) bool { return c.To == bmcsim.Off })].Time)
	}
	return slices.MaxFunc(ends, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare))
}

func BenchmarkServe(b *testing.B) {
	machines, mib := full(200, 2), full[int64](256, 1)
	path, want := writeImage(b, mib)
	for scheme, start := range map[string]func(http.Handler) *httptest.Server{"https": httptest.NewTLSServer, "http": httptest.NewServer} {
		b.Run(scheme, func(b *testing.B) {
			stock := start(http.FileServer(http.Dir(filepath.Dir(path))))
			defer stock.Close()
			baseline := install(b, machines, scheme, fmt.Sprintf("image = %q", stock.URL+"/os.iso"), want)
			served := install(b, machines, scheme, fmt.Sprintf("file = %q", path), want)
			work := fmt.Sprintf("%d MiB to %d BMCs over %s", mib, machines, scheme)
			note("Baseline: `http.FileServer`, "+work, sample{wall: baseline.wall})
			note("Serve "+work, served)
			judge("Serve "+work+" ÷ `http.FileServer`", ratio(served.wall, baseline.wall), 1.25)
			judge("Serve an image, MiB", served.peakMiB, 300)
		})
	}
	b.Run("large", func(b *testing.B) {
		machines, mib := full(2, 1), full[int64](4096, 2)
		path, want := writeImage(b, mib)
		served := install(b, machines, "https", fmt.Sprintf("file = %q", path), want)
		note(fmt.Sprintf("Serve %d MiB to %d BMCs over https", mib, machines), served)
		judge("Serve an image, MiB", served.peakMiB, 300)
	})
}
