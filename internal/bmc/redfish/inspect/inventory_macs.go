package inspect

import (
	"context"
	"encoding/hex"
	"net"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// macs returns the host's addresses, from its interfaces or else from its adapters.
// The list is empty only if the BMC lists no interface and knows of no adapter.
func (s *inspector) macs(ctx context.Context) ([]string, error) {
	listed, err := s.Collection(ctx, s.System, "EthernetInterfaces")
	if err != nil {
		return nil, err
	}
	interfaces := slices.DeleteFunc(withoutAbsent(listed), leadsToBMC)
	if macs := macsOf(interfaces); len(macs) > 0 {
		return macs, nil
	}
	adapters, complete, err := s.adapters(ctx)
	if err != nil {
		return nil, ignoreDenied(err)
	}
	if complete && listed != nil && len(interfaces)+len(adapters) == 0 {
		return []string{}, nil
	}
	macs, err := resource.ParallelMap(ctx, adapters, s.adapterMACs)
	return nilIfEmpty(sortedSet(slices.Concat(macs...))), ignoreDenied(err)
}

// adapters returns the network adapters of the system's own chassis, or else the system's
// NetworkInterfaces, which link to the same ports. It also says whether it could read every list.
func (s *inspector) adapters(ctx context.Context) (adapters []resource.Object, complete bool, err error) {
	allChassis, err := resource.Resolve(ctx, s, s.System.List("Links", "Chassis"))
	if err != nil {
		return nil, false, err
	}
	complete = true
	for _, chassis := range allChassis {
		var listed []resource.Object
		if !isShared(chassis) {
			if listed, err = s.Collection(ctx, chassis, "NetworkAdapters"); err != nil {
				return nil, false, err
			}
		}
		complete = complete && (listed != nil || !chassis.Has("NetworkAdapters"))
		adapters = append(adapters, listed...)
	}
	if len(adapters) == 0 {
		adapters, err = s.Collection(ctx, s.System, "NetworkInterfaces")
		complete = complete && (adapters != nil || !s.System.Has("NetworkInterfaces"))
	}
	return withoutAbsent(adapters), complete, err
}

// adapterMACs takes the first of an adapter's lists that has any, as the others repeat it.
func (s *inspector) adapterMACs(ctx context.Context, adapter resource.Object) ([]string, error) {
	for _, key := range []string{"Ports", "NetworkPorts", "NetworkDeviceFunctions"} {
		ports, err := s.Collection(ctx, adapter, key)
		if err != nil {
			return nil, err
		}
		ports = withoutAbsent(ports)
		if macs := macsOf(slices.DeleteFunc(slices.Clone(ports), isOtherFabric)); len(macs) > 0 || slices.ContainsFunc(ports, isOtherFabric) {
			return macs, nil
		}
	}
	return nil, nil
}

// leadsToBMC finds the host's private link to its BMC. ToManager is DMTF's name for it.
func leadsToBMC(port resource.Object) bool {
	return port.Link("Links", "HostInterface") != "" || port.Text("Id") == "ToManager"
}

// isOtherFabric finds a port that is not Ethernet, though it may show a MAC.
func isOtherFabric(port resource.Object) bool {
	return slices.ContainsFunc([]string{"LinkNetworkTechnology", "ActiveLinkTechnology", "NetDevFuncType"}, func(key string) bool {
		return port.Text(key) == "InfiniBand" || port.Text(key) == "FibreChannel"
	})
}

func macsOf(ports []resource.Object) []string {
	var macs []string
	for _, port := range ports {
		macs = append(macs, portMACs(port)...)
	}
	return sortedSet(macs)
}

// portMACs reads an interface, a port or a device function, by the first property that holds an address.
func portMACs(port resource.Object) []string {
	for _, texts := range [][]string{
		{port.Text("MACAddress")},
		{port.Text("PermanentMACAddress")},
		{port.Text("MacAddress")}, // the spelling from before Redfish 1.0
		port.Texts("Ethernet", "AssociatedMACAddresses"),
		port.Texts("AssociatedNetworkAddresses"),
		{port.Text("Ethernet", "MACAddress")},
		{port.Text("Ethernet", "PermanentMACAddress")},
		{port.Text("Oem", "Lenovo", "PhysicalPortMacAddress")},
	} {
		var macs []string
		for _, text := range texts {
			mac, err := net.ParseMAC(text)
			if err != nil {
				mac, err = hex.DecodeString(text)
			}
			if isPlaceholder := hardware.NewIdentity("", text).Serial == ""; err == nil && len(mac) == 6 && !isPlaceholder {
				macs = append(macs, mac.String())
			}
		}
		if len(macs) > 0 {
			return macs
		}
	}
	return nil
}

// sortedSet makes the order of a reply change nothing.
func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
