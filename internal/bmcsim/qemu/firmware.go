package qemu

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// Firmware is what starts a machine.
type Firmware string

// The kinds of firmware.
const (
	UEFI Firmware = "uefi"
	// SecureBoot is UEFI that starts only what Microsoft's keys have signed, as a server does when it leaves the factory.
	// The BMC's secure boot setting switches a machine between the two.
	SecureBoot Firmware = "secure-boot"
	// BIOS is SeaBIOS, which comes with QEMU.
	BIOS Firmware = "bios"
)

// ovmf has the files of each kind of UEFI: its code, its first variables, and their copy in the machine's folder.
var ovmf = map[Firmware]struct{ code, firstVariables, variables string }{
	UEFI:       {"/usr/share/OVMF/OVMF_CODE_4M.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd", "uefi-vars.fd"},
	SecureBoot: {"/usr/share/OVMF/OVMF_CODE_4M.secboot.fd", "/usr/share/OVMF/OVMF_VARS_4M.ms.fd", "secure-boot-vars.fd"},
}

func (c Config) checkFirmware() error {
	switch _, uefi := ovmf[c.Firmware]; {
	case !uefi && c.Firmware != BIOS:
		return fmt.Errorf("the firmware must be %s, %s or %s, not %q", UEFI, SecureBoot, BIOS, c.Firmware)
	case !uefi && c.PXEFile != "":
		return errors.New("a machine with a BIOS cannot boot from the network: leave out the PXE file, or use UEFI")
	}
	return nil
}

// createVariables gives a machine with UEFI one of its two variable stores, unless it has it.
func (v *VM) createVariables(kind Firmware) error {
	if v.config.Firmware == BIOS {
		return nil
	}
	files := ovmf[kind]
	if _, err := os.Stat(v.Path(files.variables)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	first, err := os.ReadFile(files.firstVariables)
	if err != nil {
		return err
	}
	return os.WriteFile(v.Path(files.variables), first, 0o600) //nolint:gosec // The user chose the folder.
}

// firmwareArguments follows the BMC's secure boot setting.
func (v *VM) firmwareArguments(boot bmcsim.Boot) []string {
	files := ovmf[UEFI]
	if boot.SecureBoot {
		files = ovmf[SecureBoot]
	}
	if v.config.Firmware == BIOS {
		// Without graphics, SeaBIOS writes to the serial port.
		return []string{"-machine", "graphics=off", "-boot", "strict=on"}
	}
	arguments := []string{
		"-drive", options("if=pflash,format=raw,readonly=on,file=%s", files.code),
		"-drive", options("if=pflash,format=raw,file.filename=%s", v.Path(files.variables)),
	}
	if boot.SecureBoot {
		arguments = append(arguments, "-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on")
	}
	return arguments
}
