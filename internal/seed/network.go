package seed

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// interfaceName is what cloud-init renames the port to. No kernel gives that name, so no other port has it.
const interfaceName = "net0"

// network is cloud-init's network configuration in version 1, which every distribution's renderer and Talos read.
type network struct {
	Version int      `json:"version"`
	Config  []device `json:"config"`
}

type device struct {
	Type     string   `json:"type"`
	Name     string   `json:"name,omitempty"`
	MAC      string   `json:"mac_address,omitempty"`
	VLANLink string   `json:"vlan_link,omitempty"`
	VLANID   uint64   `json:"vlan_id,omitempty"`
	Subnets  []subnet `json:"subnets,omitempty"`
	// Address is for the type nameserver.
	Address []string `json:"address,omitempty"`
}

type subnet struct {
	Type        string   `json:"type"`
	Address     string   `json:"address"`
	Gateway     string   `json:"gateway,omitempty"`
	Nameservers []string `json:"dns_nameservers,omitempty"`
}

func badMetadata(key, example string) *Unfit {
	return &Unfit{
		Has:    "an ip_address and no valid " + key + " in its metadata",
		Advice: "A static address needs " + key + " as in " + example + ". To configure the network another way, put a network-config in `seed.files`.",
	}
}

// networkOf reads the keys that parse_hardware_csv produces. It returns nil for a server without a static address.
func networkOf(server *store.Server) (*network, *Unfit) {
	get := func(key string) string { return strings.TrimSpace(server.Declared.Metadata[key]) }
	if get("ip_address") == "" {
		return nil, nil
	}
	static, why := subnetOf(get)
	if why != nil {
		return nil, why
	}
	text := get("mac")
	if macs := server.Facts.Hardware.MACs; text == "" && len(macs) == 1 {
		text = macs[0]
	}
	mac, err := net.ParseMAC(text)
	if err != nil || len(mac) != 6 {
		return nil, badMetadata("mac", "02:00:5e:10:00:01, to tell which port gets it")
	}
	vlan, err := strconv.ParseUint(get("vlan_id"), 10, 16)
	if get("vlan_id") != "" && (err != nil || vlan > 4094) {
		return nil, badMetadata("vlan_id", "100, or none")
	}

	devices := []device{{Type: "physical", Name: interfaceName, MAC: mac.String()}}
	if vlan != 0 {
		devices = append(devices, device{Type: "vlan", Name: interfaceName + "." + strconv.FormatUint(vlan, 10), VLANLink: interfaceName, VLANID: vlan})
	}
	devices[len(devices)-1].Subnets = []subnet{static}
	if static.Nameservers != nil {
		// Some renderers read only the subnet's name servers, and Talos only these.
		devices = append(devices, device{Type: "nameserver", Address: static.Nameservers})
	}
	return &network{Version: 1, Config: devices}, nil
}

// AgentNetwork returns the server's static address as the agent takes it, or nil for DHCP.
func AgentNetwork(server *store.Server) (*protocol.Network, *Unfit) {
	config, why := networkOf(server)
	if config == nil {
		return nil, why
	}
	static := &protocol.Network{MAC: config.Config[0].MAC}
	for _, d := range config.Config {
		for _, s := range d.Subnets {
			static.Address, static.Gateway, static.Nameservers, static.VLAN = s.Address, s.Gateway, s.Nameservers, int(d.VLANID) //nolint:gosec // at most 4094
		}
	}
	return static, nil
}

func subnetOf(get func(key string) string) (subnet, *Unfit) {
	address, mask, hasLength := strings.Cut(get("ip_address"), "/")
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return subnet{}, &Unfit{Has: "an ip_address in its metadata that is not an IP address", Advice: "Write it as in 192.0.2.10."}
	}
	if !hasLength {
		mask = get("netmask")
	}
	prefix := netip.PrefixFrom(ip, prefixLength(mask))
	if !prefix.IsValid() {
		return subnet{}, badMetadata("netmask", "255.255.255.0 or 24")
	}
	static := subnet{Type: "static", Address: prefix.String(), Gateway: get("gateway")}
	if ip.Is6() {
		static.Type = "static6"
	}
	if gateway, err := netip.ParseAddr(static.Gateway); static.Gateway != "" && (err != nil || gateway.Is6() != ip.Is6()) {
		return subnet{}, badMetadata("gateway", "192.0.2.1, of the address's own family, or none")
	}
	for nameserver := range strings.FieldsFuncSeq(get("nameservers"), func(r rune) bool { return strings.ContainsRune("|,; ", r) }) {
		if _, err := netip.ParseAddr(nameserver); err != nil {
			return subnet{}, badMetadata("nameservers", "192.0.2.53|192.0.2.54, or none")
		}
		static.Nameservers = append(static.Nameservers, nameserver)
	}
	return static, nil
}

// prefixLength returns -1 for what is neither a netmask nor a length.
func prefixLength(mask string) int {
	if length, err := strconv.Atoi(strings.TrimPrefix(mask, "/")); err == nil {
		return length
	}
	dotted, _ := netip.ParseAddr(mask)
	if ones, bits := net.IPMask(dotted.AsSlice()).Size(); bits != 0 {
		return ones
	}
	return -1
}
