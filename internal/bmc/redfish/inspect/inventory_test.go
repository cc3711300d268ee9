package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource/resourcetest"
)

// smallServer links to every branch. A test supplies those that it needs; the rest are dead.
var smallServer = map[string]string{
	"/redfish/v1": `{"Systems": ">/systems", "Chassis": ">/allchassis", "Managers": ">/managers"}`,
	"/s": `{"Processors": ">/cpus", "Memory": ">/dimms", "Storage": ">/storage", "SimpleStorage": ">/simple", "Boot": {},
		"EthernetInterfaces": ">/nics", "LogServices": ">/logs", "Links": {"Chassis": [">/chassis"]}}`,
	"/cpus": `{"Members": [{"ProcessorType": "CPU", "TotalCores": 8}]}`,
}

func TestHardware_CopesWithOddReplies(t *testing.T) {
	t.Parallel()
	type tree = map[string]string
	const none = `{"Members": []}`
	tests := map[string]struct {
		tree tree
		want string // a part of the inventory's JSON
	}{
		"placeholders": {tree{"/s": `{"Manufacturer": "To Be Filled By O.E.M.", "Model": " X11 ", "SerialNumber": "0123456789", "SKU": "......", "UUID": "00000000-0000-0000-0000-000000000000"}`},
			`"manufacturer":null,"model":"X11","serial_number":null,"sku":null,"uuid":null`},
		"empty sockets": {tree{"/s": `{"ProcessorSummary": {"Count": 3}, "Processors": ">/cpus"}`,
			"/cpus": `{"Members": [{"TotalCores": 8}, {"Status": {"State": "Absent"}}, {"TotalCores": 0, "Model": "Not Specified"}]}`},
			`"cpu_sockets":1,"cpu_cores":8`},
		"cores of one CPU untold": {tree{"/cpus": `{"Members": [{"TotalCores": 8}, {"Model": "Xeon", "TotalCores": "N/A"}]}`}, `"cpu_sockets":2,"cpu_cores":null`},
		"dead link to a CPU": {tree{"/s": `{"ProcessorSummary": {"Count": 2, "CoreCount": 16}, "Processors": ">/cpus"}`,
			"/cpus": `{"Members": [{"TotalCores": 8}, ">/gone"]}`}, `"cpu_sockets":2,"cpu_cores":16`},
		"no memory summary": {tree{"/dimms": `{"Members": [{"CapacityMiB": 16384}, {"CapacityMiB": 16384, "Status": {"State": "Absent"}},
			{"CapacityMiB": "N/A"}, {"Id": "GPU_0_DRAM", "CapacityMiB": 81559}, {"CapacityMiB": 16384}]}`}, `"memory_gib":32`},
		"memory summary in the wrong unit": {tree{"/s": `{"MemorySummary": {"TotalSystemMemoryGiB": 59.6}, "Memory": ">/dimms"}`,
			"/dimms": `{"Members": [{"CapacityMiB": 65536}]}`}, `"memory_gib":64`},
		"impossible numbers": {tree{"/s": `{"MemorySummary": {"TotalSystemMemoryGiB": 1e300}, "ProcessorSummary": {"Count": -1}}`},
			`"cpu_sockets":null,"cpu_cores":null,"memory_gib":null`},
		"all ones for unknown": {tree{"/cpus": `{"Members": [{"Model": "Xeon", "TotalCores": 65535}, {"Model": "Xeon", "TotalCores": 4294967295}]}`}, `"cpu_sockets":2,"cpu_cores":null`},
		"MACs as BMCs write them": {tree{"/nics": `{"Members": [{"MACAddress": "AA-BB-CC-00-00-02"}, {"MACAddress": "aa:bb:cc:00:00:02"},
			{"MACAddress": "00:00:00:00:00:00", "PermanentMACAddress": "AA:BB:CC:00:00:01"}, {"MACAddress": "FF:FF:FF:FF:FF:FF"}]}`},
			`"macs":["aa:bb:cc:00:00:01","aa:bb:cc:00:00:02"]`},
		"ports that tell no MAC": {tree{"/nics": `{"Members": [{"MACAddress": "Not Available"}]}`}, `"macs":null`},
		"no disks":               {tree{"/storage": `{"Members": [{"Drives": [{"Status": {"State": "Absent"}}]}]}`}, `"drives":[]`},
		"MACs on older ports and on functions": {tree{"/chassis": `{"NetworkAdapters": ">/adapters"}`,
			"/adapters": `{"Members": [{"NetworkPorts": ">/ports"}, {"Ports": ">/gone", "NetworkDeviceFunctions": ">/functions"}]}`,
			"/ports": `{"Members": [{"AssociatedNetworkAddresses": ["AA:BB:CC:00:00:02", "00:00:00:00:00:00", "88e9:a4ff:ff87:42c8"]},
				{"ActiveLinkTechnology": "InfiniBand", "AssociatedNetworkAddresses": ["AA:BB:CC:00:00:03"]}]}`,
			"/functions": `{"Members": [{"Ethernet": {"MACAddress": "AA:BB:CC:00:00:01"}}]}`}, `"macs":["aa:bb:cc:00:00:01","aa:bb:cc:00:00:02"]`},
		"MACs on the system's view of an adapter": {tree{"/s": `{"NetworkInterfaces": ">/adapters"}`, "/adapters": `{"Members": [{"Ports": ">/ports"}]}`,
			"/ports": `{"Members": [{"Ethernet": {"AssociatedMACAddresses": ["AA:BB:CC:00:00:01"]}}]}`}, `"macs":["aa:bb:cc:00:00:01"]`},
		"adapters that tell no MAC":    {tree{"/nics": none, "/chassis": `{"NetworkAdapters": ">/adapters"}`, "/adapters": `{"Members": [{"Ports": ">/gone"}]}`}, `"macs":null`},
		"adapters that cannot be read": {tree{"/nics": none, "/chassis": `{"NetworkAdapters": ">/gone"}`}, `"macs":null`},
		"adapters that may be a neighbour's": {tree{"/nics": none, "/chassis": `{"NetworkAdapters": ">/adapters", "Links": {"ComputerSystems": [">/s", ">/other"]}}`,
			"/adapters": `{"Members": [{"Ports": ">/ports"}]}`, "/ports": `{"Members": [{"AssociatedNetworkAddresses": ["AA:BB:CC:00:00:01"]}]}`}, `"macs":null`},
		"no adapters":                                {tree{"/nics": none, "/chassis": `{"NetworkAdapters": ">/nics"}`}, `"macs":[]`},
		"collections without Members":                {tree{"/nics": `{"Name": "NICs"}`, "/storage": `{"Members": [], "Members@odata.count": 2}`}, `"macs":null,"drives":null`},
		"an empty collection without Members":        {tree{"/storage": `{"Members@odata.count": 0}`}, `"drives":[]`},
		"a controller that does not list its drives": {tree{"/storage": `{"Members": [{"Status": {}}]}`}, `"drives":null`},
		"dead drives, and none in SimpleStorage":     {tree{"/storage": `{"Members": [{"Drives": [">/gone"]}]}`, "/simple": none}, `"drives":null`},
		"drives only in a vendor's own list":         {tree{"/s": `{"ProcessorSummary": {"Count": 1}, "Storage": ">/storage", "Oem": {"Hpe": {"Links": {"SmartStorage": ">/smart"}}}}`, "/storage": none}, `"drives":null`},
		"dead PCIe devices":                          {tree{"/chassis": `{"PCIeDevices": ">/pcie"}`, "/pcie": `{"Members": [">/gone"]}`}, `"gpus":null`},
		"dead devices in a vendor's list":            {tree{"/s": `{"Processors": ">/cpus", "Oem": {"Hpe": {"Links": {"PCIDevices": [">/pci"]}}}}`, "/pci": `{"Members": [">/gone"]}`}, `"gpus":null`},
		"a baseboard without processors":             {tree{"/systems": `{"Members": [">/s", ">/board"]}`, "/board": `{"Processors": ">/gone"}`}, `"gpus":null`},
		"two paths to one disk": {tree{"/storage": `{"Members": [{"Drives": [{"Name": "Bay 10", "SerialNumber": "B", "MediaType": "HDD"}, {"Name": "Bay 2", "SerialNumber": "A"}]},
			{"Drives": [{"Name": "Bay 10", "SerialNumber": "B"}]}]}`},
			`"drives":[{"name":"Bay 2","size_gib":null,"media":null,"model":null,"serial_number":"A"},{"name":"Bay 10","size_gib":null,"media":"hdd","model":null,"serial_number":"B"}]`},
		"GPU known by its class": {tree{"/chassis": `{"PCIeDevices": ">/pcie"}`,
			"/pcie": `{"Members": [{"Model": "L40S", "PCIeFunctions": ">/f1"}, {"Model": "VGA", "PCIeFunctions": ">/f2"},
				{"Name": "GPU0", "Model": "ASPEED Graphics Family"}, {"Name": "GPU PCIe Switch", "Model": "PEX"}]}`,
			"/f1": `{"Members": [{"DeviceClass": "DisplayController", "VendorId": "0x10DE"}]}`,
			"/f2": `{"Members": [{"DeviceClass": "DisplayController", "VendorId": "0x102B"}]}`},
			`"gpus":[{"model":"L40S","memory_gib":null}]`},
		"GPUs of a neighbour": {tree{"/systems": `{"Members": [">/s", ">/other"]}`, "/other": `{"Boot": {}, "Processors": ">/gpus"}`,
			"/gpus": `{"Members": [{"ProcessorType": "GPU"}]}`, "/pcie": `{"Members": [{"Name": "GPU1", "Model": "A2"}]}`,
			"/chassis": `{"PCIeDevices": ">/pcie", "Links": {"ComputerSystems": [">/s", ">/other"]}}`}, `"gpus":[]`},
		"enclosure's manager first": {tree{"/s": `{"Links": {"ManagedBy": [">/m1", ">/m2"]}}`,
			"/m1": `{"ManagerType": "EnclosureManager", "FirmwareVersion": "1.1"}`, "/m2": `{"ManagerType": "BMC", "FirmwareVersion": "2.2"}`}, `"bmc_version":"2.2"`},
		"no link to the manager": {tree{"/managers": `{"Members": [{"FirmwareVersion": "3.3"}]}`}, `"bmc_version":"3.3"`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			m := resourcetest.New(t, smallServer, test.tree)
			hw, _, err := Hardware(t.Context(), m, m.Resources["/s"])
			if got := jsonText(t, hw); err != nil || !strings.Contains(got, test.want) {
				t.Errorf("got %s, %v\nwant %s", got, err, test.want)
			}
		})
	}
}

func TestHardware_LeavesGPUsUnknownWhileTheBaseboardIsOff(t *testing.T) {
	t.Parallel()
	for power, want := range map[string]bmc.Fault{"Off": 0, "On": bmc.Unreachable} {
		m := resourcetest.New(t, smallServer, map[string]string{"/systems": `{"Members": [">/board", ">/s"]}`})
		m.Resources["/s"]["PowerState"] = power
		m.Fail = func(link string) error {
			if err := resourcetest.FailWith(bmc.Unreachable, "/board")(link); err != nil {
				return resource.Mark(err, resource.ErrNotReady)
			}
			return nil
		}
		if hw, _, err := Hardware(t.Context(), m, m.Resources["/s"]); bmc.FaultOf(err) != want || hw.GPUs != nil {
			t.Errorf("power %s: GPUs %v, error %v", power, hw.GPUs, err)
		}
	}
}

func TestHardware_StopsAskingForARefusedExpansion(t *testing.T) {
	t.Parallel()
	m := resourcetest.New(t, smallServer, map[string]string{"/redfish/v1": resourcetest.ExpandingRoot})
	m.Fail = resourcetest.FailWith(bmc.Refused, "$expand")
	s := newInspector(m, m.Resources["/s"])
	for range 3 {
		if cpus, err := s.Collection(t.Context(), s.System, "Processors"); err != nil || len(cpus) != 1 {
			t.Fatalf("got %v, %v", cpus, err)
		}
	}
	if len(m.Requested) != 4 {
		t.Errorf("asked %q", m.Requested)
	}
}

func TestHardware_RefusesATreeWithoutEnd(t *testing.T) {
	t.Parallel()
	var links []string
	for i := range resource.MaxMembers {
		links = append(links, fmt.Sprintf(`">/part%d"`, i))
	}
	huge := `{"Members": [` + strings.Join(links, ",") + `]}`
	m := resourcetest.New(t, smallServer, map[string]string{"/cpus": huge, "/nics": huge, "/storage": huge})
	if _, _, err := Hardware(t.Context(), m, m.Resources["/s"]); bmc.FaultOf(err) != bmc.BadReply || len(m.Requested) > resource.MaxWalkRequests {
		t.Errorf("got %v after %d requests", err, len(m.Requested))
	}
}

func TestHardware_LeavesAWithheldFallbackUnknown(t *testing.T) {
	t.Parallel()
	for fault, want := range map[bmc.Fault]bmc.Fault{bmc.LoginRefused: 0, bmc.Refused: 0, bmc.Unreachable: bmc.Unreachable} {
		m := resourcetest.New(t, smallServer, map[string]string{
			"/s":    `{"Processors": ">/cpus", "EthernetInterfaces": ">/nics", "NetworkInterfaces": ">/extra/adapters", "Oem": {"Hpe": {"Links": {"PCIDevices": ">/extra/pci"}}}}`,
			"/nics": `{"Members": []}`,
		})
		m.Fail = resourcetest.FailWith(fault, "/extra")
		if hw, _, err := Hardware(t.Context(), m, m.Resources["/s"]); bmc.FaultOf(err) != want || hw.MACs != nil || hw.GPUs != nil {
			t.Errorf("fault %d: got %s, %v", fault, jsonText(t, hw), err)
		}
	}
}
