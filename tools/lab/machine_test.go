//go:build lab

package lab_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/qemu"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// machine is a virtual machine named n1, in a lab of its own.
type machine struct {
	*bmcsim.BMC
	console
	lab *acctest.Lab
	// provider is a further line for the provider block.
	provider string
}

// newMachine returns one whose NVMe disk boots a program that waits.
func newMachine(t *testing.T, config qemu.Config) machine {
	t.Helper()
	// A comma in a path must not start another of QEMU's options.
	config.Dir = filepath.Join(t.TempDir(), "rack 1,n1")
	if config.OnError == nil {
		config.OnError = func(err error) { t.Error(err) }
	}
	installed, err := os.ReadFile(image(t, "payload/wait.img"))
	if err := errors.Join(err, os.Mkdir(config.Dir, 0o700), os.WriteFile(filepath.Join(config.Dir, qemu.NVMeDisk), installed, 0o600)); err != nil {
		t.Fatal(err)
	}
	config.DiskGiB = 1
	vm, err := qemu.New(config)
	if err != nil {
		t.Fatal(err)
	}
	lab := acctest.NewLab(t, bmcsim.Options{})
	return machine{lab.Add("n1", vm.Machine("n1")), newConsole(t, vm.Path(qemu.SerialLog)), lab, ""}
}

// claim returns a configuration that registers and claims the machine. The small programs ignore the power button.
func (m machine) claim(lines ...string) string {
	return m.lab.Provider(m.provider) + m.lab.Servers() + acctest.Claim("c", append(lines, m.lab.DependsOnServers(), `graceful_shutdown_timeout = "0s"`)...)
}
