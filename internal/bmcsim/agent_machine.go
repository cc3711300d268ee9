package bmcsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// smbios returns the identity that the host sees.
func (s *System) smbios() (uuid string, serials []string) {
	body := s.bmc.withInventoryFaults(s.path, s.bmc.part(s.path))
	serial, tag := text(body, "SerialNumber"), text(body, "SKU")
	switch {
	case s.agentFaults.OtherIdentity:
		return systemUUID(0, 0), []string{"SIM0000000"}
	case s.agentFaults.ServiceTagOnly:
		return "", []string{cmp.Or(tag, serial)}
	}
	return strings.ToLower(text(body, "UUID")), slices.DeleteFunc([]string{tag, serial}, func(s string) bool { return s == "" })
}

// blockDevices returns the disks that the host sees: each volume, and each drive that is in none.
func (s *System) blockDevices() []blockDevice {
	devices, faults := []blockDevice{}, s.agentFaults
	for i, d := range s.drives {
		body := s.bmc.part(d.Path)
		device := blockDevice{
			Serial: s.serialOf(d), Model: text(body, "Model"), Bytes: number(body, "CapacityBytes"), SectorBytes: 512,
			Media: strings.ToLower(cmp.Or(text(body, "MediaType"), "SSD")), drives: []*drive{d},
		}
		name := "ata-" + strings.ReplaceAll(device.Model, " ", "_") + "_" + device.Serial
		if v := s.volumeOf(d); v != nil {
			if v.drives[0] != d {
				continue
			}
			device.showVolume(s.bmc.part(v.path))
			name, device.drives = "wwn-"+device.WWN, v.drives
		}
		device.Links = []string{"/dev/disk/by-id/" + name, fmt.Sprintf("/dev/disk/by-path/pci-0000:18:00.0-scsi-0:0:%d:0", i)}
		for _, part := range device.drives {
			device.serials = append(device.serials, s.serialOf(part))
		}
		if device.has(faults.LargeSectors) {
			device.SectorBytes = 4096
		}
		if !faults.NoDisks && !device.has(faults.HiddenDrive) {
			devices = append(devices, device)
		}
	}
	if faults.ReordersDisks && len(devices) > 0 {
		by := s.agent.Starts % len(devices)
		devices = slices.Concat(devices[by:], devices[:by])
	}
	for i := range devices {
		devices[i].Path = "/dev/sd" + diskLetters(i)
	}
	return devices
}

// showVolume spells a volume's identifier as Linux does. Nothing shows of its drives.
func (d *blockDevice) showVolume(body object) {
	d.Serial, d.Model, d.Bytes = "", "LOGICAL VOLUME", number(body, "CapacityBytes")
	if identifiers := list(body, "Identifiers"); len(identifiers) > 0 {
		d.Serial = strings.ToLower(strings.ReplaceAll(text(identifiers[0], "DurableName"), "-", ""))
		d.WWN = "0x" + d.Serial
	}
}

func (d *blockDevice) has(serial string) bool {
	return serial != "" && slices.Contains(d.serials, serial)
}

// diskLetters counts a to z, and then aa.
func diskLetters(i int) string {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if i < len(letters) {
		return letters[i : i+1]
	}
	return diskLetters(i/len(letters)-1) + diskLetters(i%len(letters))
}
