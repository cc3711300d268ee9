package bmcsim

import (
	"cmp"
	"fmt"
	"maps"
	"path"
)

// Paths in the built-in tree.
const (
	SystemPath  = systemsPath + "/1"
	ChassisPath = rootPath + "/Chassis/1"
	ManagerPath = rootPath + "/Managers/1"
)

const builtInDIMMs = 4

func builtInTree(m Machine) tree {
	t := tree{}
	t.add(rootPath, "ServiceRoot.v1_15_0", object{
		"RedfishVersion": "1.17.0",
		"Vendor":         m.Manufacturer,
		"Systems":        t.addCollection(systemsPath, "ComputerSystem", t.addSystem(m)),
		"Chassis":        t.addCollection(path.Dir(ChassisPath), "Chassis", t.addChassis(m)),
		"Managers":       t.addCollection(path.Dir(ManagerPath), "Manager", t.addManager(m)),
		"UpdateService":  t.addUpdateService(m),
		"Registries":     link(path.Dir(registryPath)),
		"SessionService": link(t.add(sessionServicePath, "SessionService.v1_1_8", object{"ServiceEnabled": true})),
		"ProtocolFeaturesSupported": object{
			"ExpandQuery": fullExpand(),
		},
	})
	t.addImageBoot(m)
	return t
}

// add puts a resource of a kind such as "Drive.v1_15_0" in the tree, and returns its path.
func (t tree) add(at, kind string, properties object) string {
	t[at] = resource(at, kind, properties)
	return at
}

func resource(at, kind string, properties object) object {
	name := kind[:len(kind)-len(path.Ext(kind))]
	o := object{odataID: at, "@odata.type": "#" + kind + "." + name, "Id": path.Base(at), "Name": path.Base(at)}
	maps.Copy(o, properties)
	return o
}

func (t tree) addCollection(at, kind string, members ...string) object {
	t[at] = collection(at, kind, members...)
	return link(at)
}

func healthy() object { return object{"State": "Enabled", "Health": string(OK)} }

func (t tree) addSystem(m Machine) string {
	return t.add(SystemPath, "ComputerSystem.v1_20_0", object{
		"Name":               "System",
		"SystemType":         "Physical",
		"Manufacturer":       m.Manufacturer,
		"Model":              m.Model,
		"BiosVersion":        m.BIOSVersion,
		"PowerState":         string(Off),
		locatorKey:           false,
		"Status":             with(healthy(), string(OK), "HealthRollup"),
		"ProcessorSummary":   object{"Count": m.Sockets, "CoreCount": m.Cores, "LogicalProcessorCount": 2 * m.Cores, "Status": healthy()},
		"MemorySummary":      object{"TotalSystemMemoryGiB": m.MemoryGiB, "Status": healthy()},
		"Processors":         t.addProcessors(m),
		"Memory":             t.addMemory(m),
		"Storage":            t.addStorage(m),
		"EthernetInterfaces": t.addNICs(m),
		"Bios":               t.addBIOS(),
		"SecureBoot":         t.addSecureBoot(),
		"Boot": object{
			enabledKey: overrideDisabled, targetKey: targetNone, modeKey: "UEFI",
			targetKey + allowable: array(targetNone, "Pxe", "Hdd", "Cd", "Usb", "BiosSetup", "UefiHttp"),
			"BootOrder":           array("Boot0001", "Boot0002"),
		},
		"Actions": object{resetAction: object{
			"target":                SystemPath + "/Actions/ComputerSystem.Reset",
			"ResetType" + allowable: array(usualResetTypes...),
		}},
		"Links": object{"Chassis": []any{link(ChassisPath)}, "ManagedBy": []any{link(ManagerPath)}},
	})
}

// splitEvenly returns part i of total split n ways; the first part takes the remainder.
func splitEvenly(total, n, i int) int {
	if i == 0 {
		return total/n + total%n
	}
	return total / n
}

func (t tree) addProcessors(m Machine) object {
	var members []string
	for i := range m.Sockets {
		cores := splitEvenly(m.Cores, m.Sockets, i)
		members = append(members, t.add(fmt.Sprintf("%s/Processors/CPU%d", SystemPath, i+1), "Processor.v1_18_0", object{
			"ProcessorType": "CPU", "Model": "Simulated CPU", "TotalCores": cores, "TotalThreads": 2 * cores, "MaxSpeedMHz": 3600, "Status": healthy(),
		}))
	}
	for i, gpu := range m.GPUs {
		members = append(members, t.add(fmt.Sprintf("%s/Processors/GPU%d", SystemPath, i+1), "Processor.v1_18_0", object{
			"ProcessorType": "GPU", "Model": cmp.Or(gpu.Model, "Simulated GPU"), "Status": healthy(),
			"MemorySummary": object{"TotalMemorySizeMiB": gpu.MemoryGiB << 10},
		}))
	}
	return t.addCollection(SystemPath+"/Processors", "Processor", members...)
}

func (t tree) addMemory(m Machine) object {
	var members []string
	for i := range builtInDIMMs {
		members = append(members, t.add(fmt.Sprintf("%s/Memory/DIMM%d", SystemPath, i+1), "Memory.v1_17_0", object{
			"MemoryType": "DRAM", "CapacityMiB": splitEvenly(m.MemoryGiB<<10, builtInDIMMs, i), "OperatingSpeedMhz": 4800, "Status": healthy(),
		}))
	}
	return t.addCollection(SystemPath+"/Memory", "Memory", members...)
}

func nicPath(i int) string { return fmt.Sprintf("%s/EthernetInterfaces/NIC%d", SystemPath, i+1) }

func (t tree) addNICs(m Machine) object {
	var members []string
	for i := range m.MACs {
		members = append(members, t.add(nicPath(i), "EthernetInterface.v1_9_0", object{"SpeedMbps": 25000, "LinkStatus": "LinkUp", "Status": healthy()}))
	}
	return t.addCollection(SystemPath+"/EthernetInterfaces", "EthernetInterface", members...)
}

func (t tree) addChassis(m Machine) string {
	sensor := func(name, reading string, value int) object {
		return object{"MemberId": name, "Name": name, reading: value, "Status": healthy()}
	}
	fan := func(name string) object { return with(sensor(name, "Reading", 7200), "RPM", "ReadingUnits") }
	return t.add(ChassisPath, "Chassis.v1_23_0", object{
		"ChassisType": "RackMount", "Manufacturer": m.Manufacturer, "Model": m.Model, "Status": healthy(),
		"Thermal": link(t.add(ChassisPath+"/Thermal", "Thermal.v1_7_1", object{
			"Temperatures": []any{sensor("Inlet Temp", "ReadingCelsius", 22), sensor("CPU1 Temp", "ReadingCelsius", 48)},
			"Fans":         []any{fan("Fan 1"), fan("Fan 2")},
		})),
		"Power": link(t.add(ChassisPath+"/Power", "Power.v1_7_1", object{
			"PowerControl":  []any{sensor("System Power", "PowerConsumedWatts", 310)},
			"Voltages":      []any{sensor("12V Rail", "ReadingVolts", 12)},
			"PowerSupplies": []any{sensor("PSU 1", "PowerInputWatts", 160), sensor("PSU 2", "PowerInputWatts", 150)},
		})),
		"Links": object{"ComputerSystems": []any{link(SystemPath)}, "ManagedBy": []any{link(ManagerPath)}},
	})
}

func (t tree) addManager(m Machine) string {
	const log = ManagerPath + "/LogServices/SEL"
	first := t.add(log+"/Entries/1", "LogEntry.v1_15_0", object{
		"EntryType": "SEL", "Created": "2025-01-01T00:00:00Z", "Severity": string(OK), "Message": "The log was cleared.",
	})
	t[log+"/Entries"] = withMembers(collection(log+"/Entries", "LogEntry"), []any{t[first]})
	t.add(log, "LogService.v1_4_0", object{"Name": "System Event Log", "LogEntryType": "SEL", "ServiceEnabled": true, "Entries": link(log + "/Entries")})
	return t.add(ManagerPath, "Manager.v1_17_0", object{
		"ManagerType": "BMC", "FirmwareVersion": m.BMCVersion, "Status": healthy(),
		"LogServices": t.addCollection(path.Dir(log), "LogService", log),
		"Links":       object{"ManagerForServers": []any{link(SystemPath)}, "ManagerForChassis": []any{link(ChassisPath)}},
	})
}
