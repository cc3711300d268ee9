package qemu

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

// FileServerAddress is where a guest reaches Config.FileServerPort.
const FileServerAddress = "10.0.2.100:80"

// Gateway is the router of every guest. It forwards nothing.
const Gateway = "10.0.2.2"

// relayProgram carries each of a guest's connections to the file server. By itself QEMU can carry only one.
const relayProgram = "socat"

var (
	// Network is that of every guest. Each has its own, and cannot reach another's.
	Network = netip.MustParsePrefix("10.0.2.0/24")
	// DefaultGuest is the SSH port of the first address that DHCP gives.
	DefaultGuest = netip.MustParseAddrPort("10.0.2.15:22")
)

func (c Config) checkNetwork() error {
	if !Network.Contains(c.Guest.Addr()) || c.Guest.Port() == 0 {
		return fmt.Errorf("the guest's address must be a port in %s, such as %s, not %s", Network, DefaultGuest, c.Guest)
	}
	if c.PXEFile == "" {
		return nil
	}
	if info, err := os.Stat(c.PXEFile); err != nil {
		return fmt.Errorf("reading the PXE file: %w", err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("the PXE file %s is not a regular file: name the EFI program to boot", c.PXEFile)
	}
	return nil
}

// networkArguments puts all NICs on one switch, with QEMU's DHCP and TFTP servers and no way out but the forwarded ports.
func (v *VM) networkArguments(boot bmcsim.Boot) []string {
	network := "user,id=network,restrict=on,ipv6=off,net=" + Network.String()
	if port := v.config.FileServerPort; port != 0 {
		network += fmt.Sprintf(",guestfwd=tcp:%s-cmd:%s FD:0 TCP:127.0.0.1:%d", FileServerAddress, relayProgram, port)
	}
	if address := v.hardware.OSAddress; address != "" {
		network += fmt.Sprintf(",hostfwd=tcp:%s-%s", address, v.config.Guest)
	}
	pxe := "y"
	switch file := v.config.PXEFile; {
	case boot.Device == "UefiHttp":
		// OVMF has no setting for the URL, so DHCP names it.
		network, pxe = network+options(",bootfile=%s", boot.Image), "n"
	case boot.Device == "Pxe" && file != "":
		network += options(",tftp=%s,bootfile=%s", filepath.Dir(file), filepath.Base(file))
	}
	arguments := []string{
		"-netdev", network, "-netdev", "hubport,id=uplink,hubid=0,netdev=network",
		"-fw_cfg", "name=opt/org.tianocore/IPv4PXESupport,string=" + pxe,
		"-fw_cfg", "name=opt/org.tianocore/IPv6PXESupport,string=n",
	}
	for i, mac := range v.hardware.MACs {
		// Without a ROM, the firmware's own network stack boots, and not iPXE.
		nic := fmt.Sprintf("virtio-net-pci,netdev=port%d,romfile=,", i) + options("mac=%s", mac)
		if i == 0 {
			nic += bootsFirst(boot, "Pxe", "UefiHttp")
		}
		arguments = append(arguments, "-netdev", fmt.Sprintf("hubport,id=port%d,hubid=0", i), "-device", nic)
	}
	return arguments
}
