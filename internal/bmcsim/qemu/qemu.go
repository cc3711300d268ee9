// Package qemu puts a QEMU virtual machine with real firmware behind a simulated BMC.
//
// Each boot is a QEMU process of its own, which ends when the guest powers off or
// reboots. So the BMC chooses the device of every boot, and a machine that is off
// costs nothing. The disks, the firmware's variables and the serial log are files,
// and outlast the process.
package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

const (
	program  = "qemu-system-x86_64"
	packages = "qemu-system-x86 qemu-block-extra ovmf socat"
)

// The files in a machine's folder.
const (
	NVMeDisk  = "nvme.img"
	SATADisk  = "sata.img"
	SerialLog = "serial.log"
)

// Config describes a machine. Only Dir and OnError are required.
type Config struct {
	// Dir holds the machine's files. Those that are there already are kept.
	Dir string
	// MemoryGiB defaults to 1.
	MemoryGiB int
	// DiskGiB is the size of a new NVMe disk, and defaults to 8. A new SATA disk is twice as large.
	DiskGiB int
	// Firmware defaults to UEFI.
	Firmware Firmware
	// LyingDisk makes the SATA disk report success for a discard, and keep its data.
	LyingDisk bool
	// USBCD puts the CD drive on USB, as most BMCs do, instead of SATA.
	USBCD bool
	// KVM uses the processor's virtualisation instead of emulation.
	KVM bool
	// PXEFile is the EFI program that a PXE boot gets. The other files of its folder are served by TFTP too.
	PXEFile string
	// FileServerPort is the port on 127.0.0.1 that the guest reaches at FileServerAddress. Without it, the guest reaches nothing.
	FileServerPort int
	// Guest is where the BMC's OSPort leads. It defaults to DefaultGuest.
	Guest netip.AddrPort
	// OnError is told when QEMU fails, or an image cannot be read.
	OnError func(error)
}

// VM is a bmcsim.VM.
type VM struct {
	config    Config
	hardware  bmcsim.Hardware
	diskBytes [2]int64
	current   *process // The BMC's lock guards it.

	mu    sync.Mutex
	media map[drive]string
}

// New checks that QEMU is installed, and creates the machine's files.
func New(config Config) (*VM, error) {
	config.MemoryGiB = cmp.Or(config.MemoryGiB, 1)
	config.DiskGiB = cmp.Or(config.DiskGiB, 8)
	config.Guest = cmp.Or(config.Guest, DefaultGuest)
	config.Firmware = cmp.Or(config.Firmware, UEFI)
	if err := errors.Join(config.checkFirmware(), config.checkNetwork(), config.checkInstalled()); err != nil {
		return nil, err
	}
	v := &VM{config: config}
	if err := v.createFiles(); err != nil {
		return nil, fmt.Errorf("creating the virtual machine's files: %w", err)
	}
	return v, nil
}

func (c Config) checkInstalled() error {
	if processAttributes() == nil {
		return errors.New("virtual machines need Linux")
	}
	_, errQEMU := exec.LookPath(program)
	_, errRelay := exec.LookPath(relayProgram)
	var errFirmware error
	if files, ok := ovmf[c.Firmware]; ok {
		_, errFirmware = os.Stat(files.code)
	}
	if err := cmp.Or(errQEMU, errRelay, errFirmware); err != nil {
		return fmt.Errorf("%w; on Debian, run 'sudo apt-get install %s'", err, packages)
	}
	return nil
}

func (v *VM) createFiles() error {
	if err := os.MkdirAll(v.config.Dir, 0o700); err != nil {
		return err
	}
	for i, name := range []string{NVMeDisk, SATADisk} {
		var err error
		if v.diskBytes[i], err = createDisk(v.Path(name), int64(v.config.DiskGiB)<<(30+i)); err != nil {
			return err
		}
	}
	return errors.Join(v.createVariables(UEFI), v.createVariables(SecureBoot))
}

// createDisk makes a sparse file unless there is one, and returns its size.
// A file that is there grows to whole GiB, which is how the BMC lists it.
func createDisk(path string, size int64) (int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file", path)
	} else if err == nil && info.Size() > 0 {
		size = (info.Size() + 1<<30 - 1) >> 30 << 30
		return size, os.Truncate(path, size)
	}
	return size, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size))
}

// Path returns where one of the machine's files is, such as SerialLog.
func (v *VM) Path(name string) string { return filepath.Join(v.config.Dir, name) }

// Machine returns the machine to add to a fleet, with the hardware that the guest has.
func (v *VM) Machine(name string) bmcsim.Machine {
	return bmcsim.Machine{
		Name: name, VM: v, Manufacturer: "QEMU", Model: "Q35", Sockets: 1, Cores: 1, MemoryGiB: v.config.MemoryGiB,
		SecureBoot: v.config.Firmware == SecureBoot, SettingsFaults: bmcsim.SettingsFaults{SetupMode: v.config.Firmware == BIOS},
		Drives: []bmcsim.Drive{
			{SizeGiB: int(v.diskBytes[0] >> 30), Media: "SSD", Model: "QEMU NVMe Ctrl"},
			{SizeGiB: int(v.diskBytes[1] >> 30), Media: "HDD", Model: "QEMU HARDDISK"},
		},
	}
}

// Hardware returns the machine's identity, once it is in a fleet.
func (v *VM) Hardware() bmcsim.Hardware { return v.hardware }

// Attach implements bmcsim.VM.
func (v *VM) Attach(hardware bmcsim.Hardware) error {
	if len(hardware.DriveSerialNumbers) != len(v.diskBytes) || len(hardware.MACs) == 0 {
		return errors.New("it needs two drives and a NIC: start from VM.Machine")
	}
	v.hardware = hardware
	return nil
}

// Start implements bmcsim.VM.
func (v *VM) Start(boot bmcsim.Boot, ended func(reboot bool)) {
	ctx, kill := context.WithCancel(context.Background())
	p := &process{vm: v, kill: kill, done: make(chan struct{}), button: make(chan struct{}, 1), mediaChanged: make(chan struct{}, 1)}
	v.current = p
	go func() {
		reboot, err := p.run(ctx, boot)
		stopped := ctx.Err() != nil
		if err != nil && !stopped {
			v.config.OnError(err)
		}
		close(p.done)
		if !stopped {
			ended(reboot)
		}
	}()
}

// Stop implements bmcsim.VM.
func (v *VM) Stop() {
	if p := v.current; p != nil {
		p.kill()
		<-p.done
		v.current = nil
	}
}

// PressPowerButton implements bmcsim.VM.
func (v *VM) PressPowerButton() {
	if v.current != nil {
		notify(v.current.button)
	}
}

// SetMedia implements bmcsim.VM.
func (v *VM) SetMedia(cd, usb string) {
	v.mu.Lock()
	v.media = map[drive]string{cdDrive: cd, usbDrive: usb}
	v.mu.Unlock()
	if v.current != nil {
		notify(v.current.mediaChanged)
	}
}

func (v *VM) image(d drive) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.media[d]
}

func notify(pending chan<- struct{}) {
	select {
	case pending <- struct{}{}:
	default:
	}
}
