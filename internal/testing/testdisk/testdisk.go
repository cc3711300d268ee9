// Package testdisk builds small disk images for tests.
//
// It uses the standard tools, such as sfdisk, so that the code under test reads the same bytes that users' images have, and
// not this project's own idea of the formats.
package testdisk

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

// Scripts for sfdisk, for an image of 8 MiB. The GPT is numbered like Debian's, with the root first in number and last on the disk.
const (
	GPT = `label: gpt
disk14 : start=2048, size=1024, type=21686148-6449-6E6F-744E-656564454649
disk15 : start=4096, size=2048, type=U, name="EFI"
disk1 : start=6144, size=10000, type=L, name="root", attrs="LegacyBIOSBootable GUID:59"
`
	MBR = "label: dos\nstart=2048, size=2048, type=ef\nstart=4096, type=83, bootable\n"
)

// Run runs a program with this input, and returns its output.
func Run(t testing.TB, input, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), programs.Find(t, program), args...) //nolint:gosec // Tests name the program.
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &stderr)
	}
	return string(output)
}

// Noise returns n bytes that depend only on the seed.
func Noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// File writes a new file, and returns its path.
func File(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "disk")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's bytes.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path) //nolint:gosec // Tests name the file.
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Partition gives a file the table in a script for sfdisk.
func Partition(t testing.TB, path, script string) {
	t.Helper()
	Run(t, script, "sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "--wipe=never", "--wipe-partitions=never", path)
}

// Image makes a raw image of 8 MiB with boot code, and with data and holes of many sizes.
func Image(t testing.TB, script string) string {
	t.Helper()
	data := make([]byte, 8<<20)
	copy(data, Noise(1, 440))
	copy(data[1<<20:], Noise(2, 20_000))
	copy(data[3<<20+100:], strings.Repeat("text that compresses well\n", 50_000))
	for i := range 8 {
		copy(data[6<<20+i*i*9000:], Noise(3, 700))
	}
	path := File(t, data)
	Partition(t, path, script)
	return path
}
