package bmcsim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Content is what a drive holds.
type Content string

// The contents. Only a drive that is Wiped gives nothing away.
const (
	// OldData is anything that the agent did not put there, with or without a system.
	OldData Content = "old data"
	// Partial is left by an install or a wipe that has begun and not ended.
	Partial    Content = "partial"
	Installed  Content = "installed"
	QuickWiped Content = "quick-wiped"
	Wiped      Content = "wiped"
)

// Writer is who changed a drive.
type Writer string

// The writers. A drive that is as the machine came has none.
const (
	ByAgent     Writer = "agent"
	ByBMC       Writer = "bmc"
	ByInstaller Writer = "installer"
	ByOS        Writer = "os"
	ByTest      Writer = "test"
)

// DiskState is one drive and what it holds. The drives of a RAID volume hold the same.
type DiskState struct {
	// Path is the drive's in Redfish.
	Path, Serial string
	Bytes        int64

	Content  Content
	By       Writer
	Bootable bool
	// CRC32 is the IEEE checksum of the image that the agent's stream described, zeros included, while Content is Installed.
	CRC32 uint32
	// Installs counts the agent's finished installs, and Wipes all finished wipes and erases.
	Installs, Wipes int
}

// drive is guarded by the BMC's lock. It lacks the serial number and size, which are the tree's.
type drive DiskState

// volume is a disk that a controller makes of drives.
type volume struct {
	path   string
	drives []*drive
}

// findDrives gives the system the drives and volumes of its controllers. Each drive holds an old system.
func (s *System) findDrives() {
	t := s.bmc.shared
	for _, member := range list(t[target(t[s.path], "Storage")], "Members") {
		controller := t[target(member)]
		for _, reference := range list(controller, "Drives") {
			if at := target(reference); number(t[at], "CapacityBytes") > 0 && s.driveAt(at) == nil {
				s.drives = append(s.drives, &drive{Path: at, Content: OldData, Bootable: true})
			}
		}
		for _, reference := range list(t[target(controller, "Volumes")], "Members") {
			v := volume{path: target(reference)}
			for _, part := range list(t[v.path], "Links", "Drives") {
				if d := s.driveAt(target(part)); d != nil {
					v.drives = append(v.drives, d)
				}
			}
			if len(v.drives) > 0 && text(t[v.path], "VolumeType") != "RawDevice" {
				s.volumes = append(s.volumes, v)
			}
		}
	}
}

func number(v any, keys ...string) int64 {
	switch n := lookup(v, keys...).(type) {
	case int:
		return int64(n)
	case int64:
		return n
	case json.Number:
		whole, _ := n.Int64()
		return whole
	}
	return 0
}

func (s *System) driveAt(path string) *drive {
	if i := slices.IndexFunc(s.drives, func(d *drive) bool { return d.Path == path }); i >= 0 {
		return s.drives[i]
	}
	return nil
}

func (s *System) volumeOf(d *drive) *volume {
	if i := slices.IndexFunc(s.volumes, func(v volume) bool { return slices.Contains(v.drives, d) }); i >= 0 {
		return &s.volumes[i]
	}
	return nil
}

// part returns a drive's or a volume's resource. A link that a test has made dead takes no hardware away.
func (b *BMC) part(path string) object {
	if body := b.stored(path); body != nil {
		return body
	}
	return b.shared[path]
}

func (s *System) serialOf(d *drive) string {
	return strings.TrimSpace(text(s.bmc.part(d.Path), "SerialNumber"))
}

// Disks returns the drives in the order that the BMC lists them. Those of a VM are not followed.
func (s *System) Disks() []DiskState {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	all := make([]DiskState, len(s.drives))
	for i, d := range s.drives {
		all[i] = DiskState(*d)
		all[i].Serial, all[i].Bytes = s.serialOf(d), number(s.bmc.part(d.Path), "CapacityBytes")
	}
	return all
}

// PlantData puts OldData on the drives with these serial numbers, or on all. One that
// was bootable stays so. It panics if there is no such drive.
func (s *System) PlantData(serials ...string) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	planted := 0
	for _, d := range s.drives {
		if len(serials) == 0 || slices.Contains(serials, s.serialOf(d)) {
			d.Content, d.By, d.CRC32 = OldData, ByTest, 0
			planted++
		}
	}
	if planted < len(serials) {
		panic(fmt.Sprintf("bmcsim: the machine lacks one of the drives %q", serials))
	}
}

// overwrite ends whatever the drives held. The seed and its call go with the system that they belong to.
func (s *System) overwrite(drives []*drive, content Content, by Writer) {
	for _, d := range drives {
		d.Content, d.By, d.Bootable, d.CRC32 = content, by, false, 0
		if d == s.systemDrive {
			s.systemDrive, s.seed, s.pendingCall = nil, Seed{}, nil
		}
	}
}

// putSystem makes the drives the ones that the machine boots from.
func (s *System) putSystem(drives []*drive, content Content, by Writer, seed Seed) {
	s.overwrite(drives, content, by)
	for _, d := range drives {
		d.Bootable, s.systemDrive = true, d
	}
	s.seed, s.pendingCall = seed, nil
}

// runInstaller is any image but the agent's. It puts a system on the first disk.
func (s *System) runInstaller(seed Seed) {
	first := s.drives[:min(1, len(s.drives))]
	if len(first) > 0 && s.volumeOf(first[0]) != nil {
		first = s.volumeOf(first[0]).drives
	}
	s.putSystem(first, OldData, ByInstaller, seed)
	s.runSystem(ByInstaller)
}

// runFromDisk starts the system on the disks, if there is one. A machine whose BMC lists no drives has one elsewhere.
func (s *System) runFromDisk() {
	if len(s.drives) == 0 || slices.ContainsFunc(s.drives, func(d *drive) bool { return d.Bootable }) {
		s.runSystem(ByOS)
	}
}

// runSystem assumes the worst: a system that runs writes to every disk.
func (s *System) runSystem(by Writer) {
	s.runsSystem = true
	for _, d := range s.drives {
		if d.Content == Wiped || d.Content == QuickWiped {
			d.Content, d.By = OldData, by
		}
	}
}
