package bmcsim

import "path"

// More paths in the built-in tree.
const (
	BIOSPath          = SystemPath + "/Bios"
	BIOSSettingsPath  = BIOSPath + "/Settings"
	SecureBootPath    = SystemPath + "/SecureBoot"
	UpdateServicePath = rootPath + "/UpdateService"
	FirmwarePath      = UpdateServicePath + "/FirmwareInventory"

	registryPath = rootPath + "/Registries/BiosAttributeRegistry"
	registryFile = registryPath + "/en.json"
	dellJobsPath = ManagerPath + "/Oem/Dell/Jobs"
)

// ForeignAttribute is the one that ForeignPending sets.
const ForeignAttribute = "AssetTag"

// MaxFirmwareBytes is the largest image that the built-in machine takes.
const MaxFirmwareBytes = 256 << 20

// addBIOS adds an attribute of each kind. ProcCStates is read-only until SysProfile is Custom.
func (t tree) addBIOS() object {
	values, entries := object{}, []any{}
	add := func(name, kind string, value any, entry object) {
		values[name], entries = value, append(entries, with(with(entry, name, "AttributeName"), kind, "Type"))
	}
	choose := func(name string, choices ...string) {
		var listed []any
		for _, choice := range choices {
			listed = append(listed, object{"ValueName": choice, "ValueDisplayName": "Set to " + choice})
		}
		add(name, "Enumeration", choices[0], object{"Value": listed})
	}
	choose("SriovGlobalEnable", "Disabled", "Enabled")
	choose("LogicalProc", "Enabled", "Disabled")
	choose("SysProfile", "Performance", "PowerSaving", "Custom")
	choose("ProcCStates", "Disabled", "Enabled")
	choose("SerialBaudRate", "115200", "57600", "9600")
	add("PowerOnDelay", "Integer", 60, object{"LowerBound": 0, "UpperBound": 600})
	add("QuietBoot", "Boolean", true, nil)
	add(ForeignAttribute, "String", "", object{"MinLength": 0, "MaxLength": 32})
	add("SystemMemoryType", "String", "ECC DDR5", object{"ReadOnly": true})
	add("SetupPassword", "Password", nil, object{"WriteOnly": true})
	add("SHA256SetupPassword", "String", "simulated-password-hash", nil)
	add("IscsiChapSecret", "String", "simulated-chap-secret", nil)

	t.add(registryFile, "AttributeRegistry.v1_3_6", object{"RegistryEntries": object{"Attributes": entries, "Dependencies": []any{
		object{"DependencyFor": "ProcCStates", "Type": "Map", "Dependency": object{
			"MapFrom":        []any{object{"MapFromAttribute": "SysProfile", "MapFromProperty": "CurrentValue", "MapFromCondition": "NEQ", "MapFromValue": "Custom"}},
			"MapToAttribute": "ProcCStates", "MapToProperty": "ReadOnly", "MapToValue": true,
		}},
	}}})
	t.add(registryPath, "MessageRegistryFile.v1_1_3", object{
		"Registry": "BiosAttributeRegistry.1.0", "Location": []any{object{"Language": "en", "Uri": registryFile}},
	})
	t.addCollection(path.Dir(registryPath), "MessageRegistryFile", registryPath)
	return link(t.add(BIOSPath, "Bios.v1_2_0", object{
		"AttributeRegistry": "BiosAttributeRegistry.v1_0_0", "Attributes": values,
		settingsKey: object{"SettingsObject": link(t.add(BIOSSettingsPath, "Bios.v1_2_0", object{"Attributes": object{}}))},
	}))
}

func (t tree) addSecureBoot() object {
	return link(t.add(SecureBootPath, "SecureBoot.v1_1_0", object{secureBootEnable: false, secureBootCurrent: "Disabled", "SecureBootMode": "UserMode"}))
}

// addUpdateService lists two NICs that share a name, and a copy of the BIOS that is not in use.
func (t tree) addUpdateService(m Machine) object {
	component := func(id, name, version string) string {
		return t.add(FirmwarePath+"/"+id, "SoftwareInventory.v1_10_0", object{"Name": name, "Version": version, "Updateable": true, "Status": healthy()})
	}
	return link(t.add(UpdateServicePath, "UpdateService.v1_11_0", object{
		"ServiceEnabled": true, "MaxImageSizeBytes": MaxFirmwareBytes, pushKey: UpdateServicePath + "/upload",
		"Actions": object{simpleUpdateAction: object{
			"target": UpdateServicePath + "/Actions/UpdateService.SimpleUpdate", "TransferProtocol" + allowable: array("HTTP", "HTTPS"),
		}},
		"FirmwareInventory": t.addCollection(FirmwarePath, "SoftwareInventory",
			component("BIOS", "BIOS", m.BIOSVersion), component("BMC", "BMC", m.BMCVersion), component("Backup_BIOS", "BIOS Backup", "1.0.0"),
			component("CPLD", "System CPLD", "1.0.5"), component("NIC1", "Simulated NIC", "22.31.6"), component("NIC2", "Simulated NIC", "22.31.6")),
	}))
}

// asDell adds to the built-in resources what an iDRAC has for its jobs.
func asDell(at string, body object) object {
	switch at {
	case BIOSPath:
		return with(body, array(onReset), settingsKey, "SupportedApplyTimes")
	case BIOSSettingsPath:
		body = with(body, link(dellJobsPath), "Oem", "Dell", "Jobs")
		return with(body, at+"/Actions/Oem/DellManager.ClearPending", "Actions", "Oem", clearPendingAction, "target")
	case UpdateServicePath:
		return with(body, array(immediate, onReset), "Actions", simpleUpdateAction, applyTimeKey+"Support", "SupportedValues")
	}
	return body
}

// styled returns a stored resource in the style that the faults give the built-in tree.
func (b *BMC) styled(at string) object {
	body, faults := b.stored(at), &b.settingsFaults
	if body == nil || b.captured {
		return body
	}
	if faults.DellJobs {
		body = asDell(at, body)
	}
	if at == UpdateServicePath && faults.NoPush {
		body = without(body, pushKey)
	}
	if at == UpdateServicePath && faults.NoSimpleUpdate {
		body = without(body, "Actions", simpleUpdateAction)
	}
	return body
}
