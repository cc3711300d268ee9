package system

import (
	"context"
	_ "embed" // For the script.
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

//go:embed udhcpc.sh
var dhcpScript string

const dhcpScriptPath = "run/agent/udhcpc.sh"

// StartNetwork sets a static address, or with none keeps DHCP running on every port.
func (s *System) StartNetwork(ctx context.Context, static *protocol.Network) error {
	if static != nil {
		return s.setStatic(ctx, *static)
	}
	if err := s.write(dhcpScriptPath, dhcpScript, 0o700); err != nil {
		return err
	}
	go func() {
		for s.startDHCP(ctx); s.wait(ctx) == nil; {
			s.startDHCP(ctx)
		}
	}()
	return nil
}

// ports lists the network interfaces that are hardware.
func (s *System) ports() []string {
	ports, _ := fs.Glob(os.DirFS(s.root), "sys/class/net/*/device")
	for i := range ports {
		ports[i] = path.Base(path.Dir(ports[i]))
	}
	return ports
}

func (s *System) mac(port string) string { return s.read("sys/class/net/" + port + "/address") }

// startDHCP starts a client on each port that has none. A client never gives up, and renews its lease, as a wipe can take a day.
func (s *System) startDHCP(ctx context.Context) {
	ports := s.ports()
	if len(ports) == 0 {
		s.sayOnce("Waiting for a network port. The agent may lack a driver for this server's NIC")
	}
	for _, port := range ports {
		if lease := s.read("run/agent/lease." + port); lease != "" {
			s.sayOnce("%s has the address %s", port, lease)
		}
		if _, running := s.dhcpPorts.LoadOrStore(port, true); running {
			continue
		}
		s.sayOnce("Asking for an address by DHCP on %s (%s)", port, s.mac(port))
		go func() {
			defer s.dhcpPorts.Delete(port)
			_, err := s.run(ctx, program.IP, "link", "set", "dev", port, "up")
			if err == nil {
				_, err = s.run(ctx, program.Udhcpc, "-f", "-i", port, "-s", s.path(dhcpScriptPath), "-t", "5", "-T", "2", "-A", "2", "-O", "staticroutes", "-O", "mtu")
			}
			if err != nil && ctx.Err() == nil {
				s.sayOnce("DHCP has stopped on %s, and will be started again: %v", port, err)
			}
		}()
	}
}

func (s *System) setStatic(ctx context.Context, static protocol.Network) error {
	address, err := netip.ParsePrefix(static.Address)
	if err != nil {
		return fmt.Errorf("the static address: %w", err)
	}
	port, err := s.awaitPort(ctx, static.MAC)
	if err != nil {
		return err
	}
	commands := [][]string{{"link", "set", "dev", port, "up"}}
	if static.VLAN != 0 {
		id := strconv.Itoa(static.VLAN)
		commands = append(commands, []string{"link", "add", "link", port, "name", "vlan" + id, "type", "vlan", "id", id}, []string{"link", "set", "dev", "vlan" + id, "up"})
		port = "vlan" + id
	}
	family := "-4"
	if address.Addr().Is6() {
		family = "-6"
	}
	commands = append(commands, []string{family, "addr", "add", static.Address, "dev", port})
	if static.Gateway != "" {
		if gateway, err := netip.ParseAddr(static.Gateway); err == nil && !address.Contains(gateway) && !gateway.IsLinkLocalUnicast() {
			commands = append(commands, []string{family, "route", "add", static.Gateway, "dev", port})
		}
		commands = append(commands, []string{family, "route", "add", "default", "via", static.Gateway, "dev", port})
	}
	for _, args := range commands {
		if _, err := s.run(ctx, program.IP, args...); err != nil {
			return fmt.Errorf("setting the static address: %w", err)
		}
	}
	s.console.Printf("%s has the static address %s", port, static.Address)
	var resolvers strings.Builder
	for _, server := range static.Nameservers {
		fmt.Fprintln(&resolvers, "nameserver", server)
	}
	return s.write("etc/resolv.conf", resolvers.String(), 0o600)
}

func (s *System) awaitPort(ctx context.Context, mac string) (string, error) {
	want, err := net.ParseMAC(mac)
	if err != nil {
		return "", fmt.Errorf("the static address's MAC: %w", err)
	}
	for {
		ports := s.ports()
		macs := make([]string, len(ports))
		for i, port := range ports {
			macs[i] = s.mac(port)
		}
		if i := slices.Index(macs, want.String()); i >= 0 {
			return ports[i], nil
		}
		s.sayOnce("Waiting for a port with the MAC address %s. This server has %v", want, macs)
		if err := s.wait(ctx); err != nil {
			return "", err
		}
	}
}
