package bmcsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Health is a health, as Redfish spells it.
type Health string

// The healths.
const (
	OK       Health = "OK"
	Warning  Health = "Warning"
	Critical Health = "Critical"
)

// Identity returns the system's serial number and UUID.
func (s *System) Identity() (serialNumber, uuid string) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	body := s.bmc.stored(s.path)
	return text(body, "SerialNumber"), text(body, "UUID")
}

// SetIdentity changes the serial number and UUID, as a new mainboard would. An
// empty one stays as it is.
func (s *System) SetIdentity(serialNumber, uuid string) {
	if serialNumber != "" {
		s.bmc.Set(s.path, serialNumber, "SerialNumber")
	}
	if uuid != "" {
		s.bmc.Set(s.path, uuid, "UUID")
	}
}

// SetBIOSVersion changes the BIOS version.
func (s *System) SetBIOSVersion(version string) { s.bmc.Set(s.path, version, "BiosVersion") }

// SetBMCVersion changes the firmware version of every manager.
func (b *BMC) SetBMCVersion(version string) {
	for _, manager := range list(b.shared[rootPath+"/Managers"], "Members") {
		b.Set(target(manager), version, "FirmwareVersion")
	}
}

// SetMemoryGiB changes the memory total, and spreads it over the fitted DIMMs.
func (s *System) SetMemoryGiB(gib int) {
	b := s.bmc
	b.mu.Lock()
	defer b.unlock()
	b.edit(s.path, gib, "MemorySummary", "TotalSystemMemoryGiB")
	s.version++
	var fitted []string
	for _, member := range list(b.stored(target(b.stored(s.path), "Memory")), "Members") {
		if dimm := b.stored(target(member)); dimm != nil && text(dimm, "Status", "State") != "Absent" {
			fitted = append(fitted, target(member))
		}
	}
	for i, path := range fitted {
		b.edit(path, splitEvenly(gib<<10, len(fitted), i), "CapacityMiB")
	}
}

// SetHealth changes the system's health and blames the first fan ("Fan 1" in the
// built-in tree), in the sensors and in the log, where the tree has them.
func (s *System) SetHealth(health Health) {
	b := s.bmc
	b.mu.Lock()
	defer b.unlock()
	b.edit(s.path, string(health), "Status", "Health")
	b.edit(s.path, string(health), "Status", "HealthRollup")
	s.version++

	paths := slices.Sorted(maps.Keys(b.shared))
	thermal := slices.IndexFunc(paths, func(path string) bool {
		return strings.HasSuffix(path, "/Thermal") && len(list(b.stored(path), "Fans")) > 0
	})
	if thermal < 0 {
		return
	}
	fans := slices.Clone(list(b.stored(paths[thermal]), "Fans"))
	fan, _ := fans[0].(object)
	if text(fan, "Status", "Health") == string(health) {
		return
	}
	speed, what := 7200, "is running normally"
	switch health {
	case Warning:
		speed, what = 900, "is running slowly"
	case Critical:
		speed, what = 0, "has failed"
	case OK:
	}
	fans[0] = with(with(with(fan, string(health), "Status", "Health"), speed, "Reading"), "RPM", "ReadingUnits")
	b.edit(paths[thermal], fans, "Fans")
	for _, path := range paths {
		if strings.HasSuffix(path, "/Entries") {
			b.addLogEntry(path, health, fmt.Sprintf("%s %s.", text(fan, "Name"), what))
		}
	}
}

func (b *BMC) addLogEntry(entries string, severity Health, what string) {
	path := fmt.Sprintf("%s/%d", entries, 100000+b.nextID())
	b.edits.add(path, "LogEntry.v1_15_0", object{
		"EntryType": "SEL", "Created": time.Now().UTC().Format(time.RFC3339), "Severity": string(severity), "Message": what,
	})
	log := b.stored(entries)
	b.edits[entries] = withMembers(log, append(slices.Clone(list(log, "Members")), b.edits[path]))
}

// Set puts a JSON value in a resource of this BMC alone, making the resource if
// need be: Set(SystemPath, "N/A", "ProcessorSummary", "Count"). Objects are
// map[string]any and arrays []any, and must not be changed afterwards.
func (b *BMC) Set(path string, value any, property string, nested ...string) {
	b.mu.Lock()
	defer b.unlock()
	b.edit(trimSlash(path), value, append([]string{property}, nested...)...)
	b.touch(trimSlash(path))
}

// Remove takes a property out of a resource. With no property, it takes the
// resource away and leaves the links to it dead.
func (b *BMC) Remove(path string, property ...string) {
	b.mu.Lock()
	defer b.unlock()
	path = trimSlash(path)
	if len(property) == 0 {
		b.edits[path] = nil
	} else {
		b.edits[path] = without(b.stored(path), property...)
	}
	b.touch(path)
}

// touch gives the system at path, if there is one, a new ETag.
func (b *BMC) touch(path string) {
	for _, s := range b.systems {
		if s.path == path {
			s.version++
		}
	}
}
