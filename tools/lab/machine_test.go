//go:build lab

package lab_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/qemu"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// machine is a virtual machine, with an NVMe disk of 1 GiB and a SATA disk of 2 GiB.
type machine struct {
	*bmcsim.BMC
	console
	nvme, sata disk
	mac        string
	lab        *acctest.Lab
	// provider has further lines for the provider block.
	provider string
}

// newMachine returns one named n1 in a lab of its own. Its NVMe disk boots a program that waits.
func newMachine(t *testing.T, config qemu.Config) machine {
	t.Helper()
	return addMachine(t, acctest.NewLab(t, bmcsim.Options{}), "n1", config, func(vm *qemu.VM) bmcsim.VM { return vm })
}

// addMachine puts what wrap returns behind the BMC.
func addMachine(t *testing.T, lab *acctest.Lab, name string, config qemu.Config, wrap func(*qemu.VM) bmcsim.VM) machine {
	t.Helper()
	// A comma in a path must not start another of QEMU's options.
	config.Dir = filepath.Join(t.TempDir(), "rack 1,"+name)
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
	hardware := vm.Machine(name)
	hardware.VM = wrap(vm)
	m := machine{
		BMC: lab.Add(name, hardware), console: newConsole(t, vm.Path(qemu.SerialLog)), lab: lab,
		nvme: newDisk(t, vm.Path(qemu.NVMeDisk)), sata: newDisk(t, vm.Path(qemu.SATADisk)),
	}
	m.mac = vm.Hardware().MACs[0]
	if config.FileServerPort != 0 {
		m.provider = fmt.Sprintf("file_server = { listen = \"127.0.0.1:%d\", host_address = %q }\n", config.FileServerPort, qemu.FileServerAddress)
	}
	return m
}

// claim returns a configuration that registers and claims the machine. The small programs ignore the power button.
func (m machine) claim(lines ...string) string {
	return m.lab.Provider(m.provider) + m.lab.Servers() + acctest.Claim("c", append(lines, m.lab.DependsOnServers(), `graceful_shutdown_timeout = "0s"`)...)
}
