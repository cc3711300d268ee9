package qemu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// arguments returns QEMU's command line for one boot. The machine starts paused, with empty drives.
func (v *VM) arguments(boot bmcsim.Boot) []string {
	accelerator := []string{"-accel", "tcg"}
	if v.config.KVM {
		accelerator = []string{"-accel", "kvm", "-cpu", "host"}
	}
	sataDiscard := "discard=unmap,detect-zeroes=unmap"
	if v.config.LyingDisk {
		sataDiscard = "discard=ignore,detect-zeroes=on"
	}
	cd := []string{"-device", "ide-cd,bus=ide.1,id=" + string(cdDrive) + bootsFirst(boot, "Cd", "UsbCd")}
	if v.config.USBCD {
		cd = []string{"-device", "usb-bot,id=reader", "-device", "scsi-cd,bus=reader.0,id=" + string(cdDrive) + bootsFirst(boot, "Cd", "UsbCd")}
	}
	hardware := v.hardware
	return slices.Concat(accelerator, v.firmwareArguments(boot), []string{
		"-nodefaults", "-no-user-config", "-display", "none", "-S", "-no-reboot", "-qmp", "stdio",
		"-machine", "q35", "-m", fmt.Sprintf("%dG", v.config.MemoryGiB),
		"-uuid", hardware.UUID,
		"-smbios", options("type=1,manufacturer=%s,product=%s,serial=%s", hardware.Manufacturer, hardware.Model, hardware.SerialNumber),
		"-chardev", options("file,id=serial,append=on,path=%s", v.Path(SerialLog)), "-serial", "chardev:serial",
		"-device", "virtio-rng-pci",

		// The firmware tries only the devices that have a bootindex. With detect-zeroes, the zeros of a wipe are quick to write.
		"-drive", options("if=none,id=nvme,format=raw,cache=unsafe,discard=unmap,detect-zeroes=unmap,file.filename=%s", v.Path(NVMeDisk)),
		"-device", options("nvme,drive=nvme,bootindex=1,serial=%s", hardware.DriveSerialNumbers[0]),
		"-drive", options("if=none,id=sata,format=raw,cache=unsafe,"+sataDiscard+",file.filename=%s", v.Path(SATADisk)),
		"-device", options("ide-hd,drive=sata,bus=ide.0,bootindex=2,serial=%s", hardware.DriveSerialNumbers[1]),

		"-device", "qemu-xhci", "-device", "usb-bot,id=stick",
		"-drive", "if=none,id=stick-image,readonly=on",
		"-device", "scsi-hd,bus=stick.0,drive=stick-image,removable=on,id=" + string(usbDrive) + bootsFirst(boot, "Usb"),
	}, cd, v.networkArguments(boot))
}

// bootsFirst returns the option that puts a device ahead of the disks, if the boot is from one of the targets.
func bootsFirst(boot bmcsim.Boot, targets ...string) string {
	if slices.Contains(targets, boot.Device) {
		return ",bootindex=0"
	}
	return ""
}

// options fills in a list of options. It doubles each comma in a value, which would start another option.
func options(format string, values ...string) string {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = strings.ReplaceAll(value, ",", ",,")
	}
	return fmt.Sprintf(format, escaped...)
}
