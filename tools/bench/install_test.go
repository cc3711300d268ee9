package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

func sparseFile(b *testing.B, path string, size int64) *os.File {
	file, err := os.Create(path)
	must(b, err)
	b.Cleanup(func() { _ = file.Close() })
	must(b, file.Truncate(size))
	return file
}

// writeQcow2 makes an image of which a quarter is data, in runs of 64 KiB to 4 MiB with a hole before each.
func writeQcow2(b *testing.B, size int64) string {
	folder := b.TempDir()
	raw, qcow2 := sparseFile(b, filepath.Join(folder, "os.raw"), size), filepath.Join(folder, "os.qcow2")
	noise := rand.NewChaCha8([32]byte{})
	for done := int64(0); done < size/4; {
		run := min(int64(64<<10)<<(noise.Uint64()%7), size/4-done)
		_, err := io.CopyN(io.NewOffsetWriter(raw, 4*done+2*run), noise, run)
		must(b, err)
		done += run
	}
	testdisk.Partition(b, raw.Name(), "label: gpt\n,\n")
	testdisk.Run(b, "", "qemu-img", "convert", "-t", "writeback", "-f", "raw", "-O", "qcow2", raw.Name(), qcow2)
	must(b, raw.Truncate(0))
	return qcow2
}

// writeStream does the provider's part, which is done once for a whole pool.
func writeStream(b *testing.B, qcow2 string) (path string, took time.Duration) {
	start := time.Now()
	image, err := diskimage.Prepare(b.Context(), qcow2, "")
	took = time.Since(start)
	must(b, err)
	defer image.Close()
	file := sparseFile(b, filepath.Join(b.TempDir(), "stream"), 0)
	_, err = io.Copy(file, image.Stream())
	must(b, err)
	must(b, file.Sync())
	return file.Name(), took
}

func timeAgent(b *testing.B, stream, disk string, size int64) sample {
	folder := b.TempDir()
	meter, usage := filepath.Join(folder, "meter"), filepath.Join(folder, "usage")
	must(b, os.Symlink(acctest.Build(b, "./tools/bench/installer", "installer"), filepath.Join(folder, "metered")))
	must(b, os.Symlink(acctest.Build(b, "./tools/bench/meter", "meter"), meter))
	must(b, sparseFile(b, disk, size).Close())
	input, err := os.Open(stream)
	must(b, err)
	defer input.Close()
	command := exec.CommandContext(b.Context(), meter, disk)
	command.Stdin, command.Stderr, command.Env = input, os.Stderr, append(os.Environ(), "BENCH_USAGE="+usage)
	start := time.Now()
	must(b, command.Run())
	s := sample{wall: time.Since(start)}
	s.peakMiB, _ = readUsage(b, usage)
	return s
}

func timeConvert(b *testing.B, qcow2, disk, cache string) time.Duration {
	start := time.Now()
	testdisk.Run(b, "", "qemu-img", "convert", "-t", cache, "-f", "qcow2", "-O", "raw", qcow2, disk)
	took := time.Since(start)
	must(b, os.Remove(disk))
	return took
}

func BenchmarkInstall(b *testing.B) {
	size := full[int64](4<<30, 32<<20)
	qcow2, disk := writeQcow2(b, size), filepath.Join(b.TempDir(), "disk")
	stream, prepared := writeStream(b, qcow2)

	// They take turns, so that a change in the machine's load falls on all alike.
	var agent, flushed, unflushed []time.Duration
	for range full(5, 1) {
		flushed = append(flushed, timeConvert(b, qcow2, disk, "writeback"))
		s := timeAgent(b, stream, disk, size)
		agent = append(agent, s.wall)
		judge("Write an image in the agent, MiB", s.peakMiB, 256)
		testdisk.Run(b, "", "qemu-img", "compare", "-f", "qcow2", "-F", "raw", qcow2, disk)
		must(b, os.Remove(disk))
		unflushed = append(unflushed, timeConvert(b, qcow2, disk, "unsafe"))
	}
	b.Logf("agent %v, qemu-img %v, qemu-img with no flush %v", agent, flushed, unflushed)

	middle := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[len(times)/2] }
	image := fmt.Sprintf("a %d MiB image", size>>20)
	note("Prepare "+image+" in the provider", sample{wall: prepared})
	note("Write "+image+" in the agent", sample{wall: middle(agent)})
	note("Baseline: `qemu-img convert` of "+image, sample{wall: middle(flushed)})
	note("Baseline: the same with no flush", sample{wall: middle(unflushed)})
	if !*quick {
		judge("Write "+image+" in the agent ÷ `qemu-img convert`", ratio(middle(agent), middle(flushed)), 1.25)
	}
}
