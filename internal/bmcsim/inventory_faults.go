package bmcsim

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	adaptersPath   = ChassisPath + "/NetworkAdapters"
	adapterPath    = adaptersPath + "/slot-1"
	portsPath      = adapterPath + "/Ports"
	pciDevicesPath = SystemPath + "/PCIDevices"
	processorsPath = SystemPath + "/Processors"
	nicsPath       = SystemPath + "/EthernetInterfaces"
)

// ServiceTag is the SKU of a machine that has the ServiceTagInSKU fault.
const ServiceTag = "7KQ2XM3"

// withInventoryFaults moves the built-in machine's parts to where some vendors list them.
func (b *BMC) withInventoryFaults(at string, body object) object {
	faults := &b.faults
	if faults.MACsOnAdapterPorts {
		body = b.withAdapterPorts(at, body)
	}
	if faults.GPUsInOEMList {
		body = b.withPCIDevices(at, body)
	}
	switch {
	case body == nil:
	case faults.ServiceTagInSKU && at == SystemPath:
		body = with(body, ServiceTag, "SKU")
	case faults.HidesFailedDrive && strings.HasSuffix(at, "/Drives/Disk1"):
		body = with(body, string(Critical), "Status", "Health")
	case faults.HidesFailedDrive && body["Drives"] != nil:
		body = with(body, string(OK), "Status", "HealthRollup")
	}
	return body
}

// withAdapterPorts follows Lenovo's XCC, where some ports have their MAC only in an OEM property.
func (b *BMC) withAdapterPorts(at string, body object) object {
	nics := list(b.stored(nicsPath), "Members")
	var ports []string
	for i := range nics {
		ports = append(ports, fmt.Sprintf("%s/%d", portsPath, i+1))
	}
	switch i := slices.Index(ports, at); {
	case at == nicsPath && body != nil:
		return withMembers(body, []any{})
	case at == ChassisPath && body != nil:
		return with(body, link(adaptersPath), "NetworkAdapters")
	case at == adaptersPath:
		return collection(at, "NetworkAdapter", adapterPath)
	case at == adapterPath:
		return resource(at, "NetworkAdapter.v1_9_0", object{"Ports": link(portsPath), "Status": healthy()})
	case at == portsPath:
		return collection(at, "Port", ports...)
	case i >= 0:
		port, mac := resource(at, "Port.v1_7_0", object{"Status": healthy()}), text(b.stored(target(nics[i])), "MACAddress")
		if i == 0 {
			return with(port, array(mac), "Ethernet", "AssociatedMACAddresses")
		}
		return with(port, strings.ReplaceAll(mac, ":", ""), "Oem", "Lenovo", "PhysicalPortMacAddress")
	}
	return body
}

// withPCIDevices follows HPE's iLO 5, whose own list also has the console's video and the GPUs' bridge.
func (b *BMC) withPCIDevices(at string, body object) object {
	const display, bridge, matrox, nvidia = 3, 6, 0x102b, 0x10de
	devices := []object{
		{"Name": "Embedded Video Controller", "ClassCode": display, "VendorID": matrox, "FunctionNumber": 1},
		{"Name": "Simulated 8 GPU Board", "ClassCode": bridge, "VendorID": nvidia, "FunctionNumber": 0},
	}
	cpus := []any{}
	for _, member := range list(b.stored(processorsPath), "Members") {
		if processor := b.stored(target(member)); text(processor, "ProcessorType") == "GPU" {
			devices = append(devices, object{"Name": processor["Model"], "ClassCode": display, "VendorID": nvidia, "FunctionNumber": 0})
		} else {
			cpus = append(cpus, member)
		}
	}
	var paths []string
	for i := range devices {
		paths = append(paths, path.Join(pciDevicesPath, fmt.Sprint(i+1)))
	}
	switch i := slices.Index(paths, at); {
	case at == processorsPath && body != nil:
		return withMembers(body, cpus)
	case at == SystemPath && body != nil:
		return with(body, link(pciDevicesPath), "Oem", "Hpe", "Links", "PCIDevices")
	case at == pciDevicesPath:
		return collection(at, "HpeServerPciDevice", paths...)
	case i >= 0:
		return resource(at, "HpeServerPciDevice.v2_1_0", devices[i])
	}
	return body
}
