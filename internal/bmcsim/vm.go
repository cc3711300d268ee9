package bmcsim

import (
	"errors"
	"fmt"
	"net"
	"strconv"
)

// VM is a virtual machine that runs behind a BMC, in place of the simulated
// operating system. The BMC calls it with its lock held, so never twice at once.
type VM interface {
	// Attach comes first, and says what the BMC reports about the machine.
	Attach(Hardware) error
	// Start powers on a machine that is off. Unless Stop comes first, ended is called
	// from another goroutine once the machine has stopped, to power off or to reboot.
	Start(boot Boot, ended func(reboot bool))
	// Stop cuts the power, and returns once nothing runs.
	Stop()
	PressPowerButton()
	// SetMedia gives the URLs in the two drives, with "" for an empty one.
	SetMedia(cd, usb string)
}

// Hardware is what a VM must show to its guest, so that the guest and the BMC agree.
type Hardware struct {
	Manufacturer, Model string
	SerialNumber, UUID  string
	MACs                []string
	DriveSerialNumbers  []string
	// OSAddress is the loopback host and port that lead to the guest, or "" with NoOS.
	OSAddress string
}

// attachedVM is a BMC's VM. It is guarded by the BMC's lock.
type attachedVM struct {
	VM
	hardware Hardware
	// run changes at each start and stop, so that the end of an earlier run is ignored.
	run int
	// restarts says that a graceful restart is waiting for the guest to power off.
	restarts bool
}

func newAttachedVM(m Machine) (*attachedVM, error) {
	if m.VM == nil {
		return nil, nil
	}
	if m.Capture != nil {
		return nil, errors.New("a virtual machine cannot have a capture's hardware: leave out one of the two")
	}
	hardware := Hardware{Manufacturer: m.Manufacturer, Model: m.Model, SerialNumber: m.SerialNumber, UUID: m.UUID, MACs: m.MACs}
	for i := range m.Drives {
		hardware.DriveSerialNumbers = append(hardware.DriveSerialNumbers, driveSerialNumber(i))
	}
	return &attachedVM{VM: m.VM, hardware: hardware}, nil
}

// installVM hands the operating system's port to the VM, and starts it if the machine is on.
func (b *BMC) installVM() error {
	if b.vm == nil {
		return nil
	}
	if b.os.port != 0 {
		b.vm.hardware.OSAddress = net.JoinHostPort(b.os.host, strconv.Itoa(b.os.port))
	}
	if err := b.vm.Attach(b.vm.hardware); err != nil {
		return fmt.Errorf("attaching its virtual machine: %w", err)
	}
	if b.power == On {
		b.startVM(Boot{Device: Disk, SecureBoot: b.secureBootEnabled()})
	}
	return nil
}

func (b *BMC) startVM(boot Boot) {
	if b.vm == nil || b.closed {
		return
	}
	b.stopVM()
	run := b.vm.run
	b.vm.Start(boot, func(reboot bool) {
		b.mu.Lock()
		defer b.unlock()
		if run != b.vm.run {
			return
		}
		// A reboot is a boot like any other: it finds a one-time override used up.
		if b.power == On && (reboot || b.vm.restarts) {
			b.startChange(On, 0)
			return
		}
		b.cancelChange()
		b.enter(Off)
	})
}

func (b *BMC) stopVM() {
	if b.vm != nil {
		b.vm.run++
		b.vm.restarts = false
		b.vm.Stop()
	}
}

// askGuest returns the effect of a graceful reset. A guest that has started decides
// when, and whether, it powers off. Any other machine has the simulated effect.
func (s *System) askGuest(restart bool, simulated effect) effect {
	vm := s.bmc.vm
	if vm == nil || s.power != On {
		return simulated
	}
	return func() {
		vm.restarts = restart
		vm.PressPowerButton()
	}
}

// syncVMMedia gives the VM the first image of each kind.
func (b *BMC) syncVMMedia() {
	if b.vm == nil {
		return
	}
	cd, _ := b.mountedCD()
	usb := ""
	for _, slot := range b.slots {
		if usb == "" && slot.inserted && !slot.holdsCD() {
			usb = slot.image
		}
	}
	b.vm.SetMedia(cd, usb)
}
