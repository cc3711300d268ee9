package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/qemu"
)

// The limits with -qemu. Each machine that is on takes a core and its memory.
const (
	maxVMs       = 64
	maxMemoryGiB = 1024
	maxDiskGiB   = 4096
)

type qemuConfig struct {
	enabled bool
	qemu.Config
}

// fileServer is the provider's file_server, for guests to reach it.
type fileServer struct {
	Listen      string `json:"listen"`
	HostAddress string `json:"host_address"`
}

func (q *qemuConfig) addFlags(flags *flag.FlagSet) {
	flags.BoolVar(&q.enabled, "qemu", false, "run a QEMU virtual machine behind each BMC")
	flags.StringVar(&q.Dir, "qemu-dir", "bmcsim-vms", "the `folder` that keeps each machine's disks and serial log")
	flags.IntVar(&q.MemoryGiB, "qemu-memory", 1, "each machine's memory in `GiB`")
	flags.IntVar(&q.DiskGiB, "qemu-disk", 8, "the size of a new NVMe disk in `GiB`; a new SATA disk is twice as large")
	flags.StringVar(&q.PXEFile, "qemu-pxe", "", "the EFI `file` that a PXE boot gets; the rest of its folder is served by TFTP too")
	flags.IntVar(&q.FileServerPort, "qemu-file-server", 0, "the `port` on 127.0.0.1 that guests reach at "+qemu.FileServerAddress+" (default a free one)")
	flags.TextVar(&q.Guest, "qemu-guest", qemu.DefaultGuest, "the guest's `address:port` that os_port leads to")
	flags.StringVar((*string)(&q.Firmware), "qemu-firmware", string(qemu.UEFI), "the `kind` of firmware: uefi, secure-boot or bios")
	flags.BoolVar(&q.LyingDisk, "qemu-lying-disk", false, "make the SATA disk report success for a discard, and keep its data")
	flags.BoolVar(&q.USBCD, "qemu-usb-cd", false, "put the CD drive on USB instead of SATA")
	flags.BoolVar(&q.KVM, "qemu-kvm", false, "use KVM instead of emulation")
}

func (c config) checkQEMU(flags *flag.FlagSet) (err error) {
	q := c.qemu
	flags.Visit(func(f *flag.Flag) {
		if !q.enabled && strings.HasPrefix(f.Name, "qemu-") {
			err = fmt.Errorf("-%s needs -qemu", f.Name)
		} else if q.enabled && slices.Contains([]string{"capture", "boot-delay", "installer-powers-off"}, f.Name) {
			err = fmt.Errorf("-%s describes a simulated machine, so leave it out with -qemu", f.Name)
		}
	})
	switch {
	case err != nil || !q.enabled:
		return err
	case c.count > maxVMs:
		return fmt.Errorf("-count must be from 1 to %d with -qemu", maxVMs)
	case q.MemoryGiB < 1 || q.MemoryGiB > maxMemoryGiB:
		return fmt.Errorf("-qemu-memory must be from 1 to %d GiB", maxMemoryGiB)
	case q.DiskGiB < 1 || q.DiskGiB > maxDiskGiB:
		return fmt.Errorf("-qemu-disk must be from 1 to %d GiB", maxDiskGiB)
	case q.FileServerPort < 0 || q.FileServerPort > 65535:
		return errors.New("-qemu-file-server must be a port from 1 to 65535")
	case !q.Guest.IsValid():
		return fmt.Errorf("-qemu-guest must be an address and a port, such as %s", qemu.DefaultGuest)
	}
	return nil
}

// newVM returns nil without -qemu.
func (q qemuConfig) newVM(name string, out *log.Logger) (*qemu.VM, error) {
	if !q.enabled {
		return nil, nil
	}
	q.Dir = filepath.Join(q.Dir, name)
	q.OnError = func(err error) { out.Printf("%s  %v", name, err) }
	return qemu.New(q.Config)
}

// metadata gives a guest, as its static address, the one that os_port leads to. Its keys are those of parse_hardware_csv.
func (q qemuConfig) metadata(vm *qemu.VM) map[string]string {
	if vm == nil {
		return nil
	}
	return map[string]string{
		"mac":        strings.ToLower(vm.Hardware().MACs[0]),
		"ip_address": q.Guest.Addr().String(),
		"netmask":    net.IP(net.CIDRMask(qemu.Network.Bits(), 32)).String(),
		"gateway":    qemu.Gateway,
	}
}

func (q qemuConfig) fileServer() *fileServer {
	if !q.enabled {
		return nil
	}
	return &fileServer{Listen: fmt.Sprintf("127.0.0.1:%d", q.FileServerPort), HostAddress: qemu.FileServerAddress}
}
