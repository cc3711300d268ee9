package bmcsim

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"
)

// Machine describes a server. The zero value is a healthy one that is off and
// has an identity and MACs of its own.
type Machine struct {
	// Name is only for the caller to tell BMCs apart by.
	Name string
	// Power is On or Off. It defaults to Off, or to what the capture recorded.
	Power PowerState
	// Health defaults to OK, or to what the capture recorded.
	Health Health
	Faults Faults
	// AgentFaults are not used with VM.
	AgentFaults AgentFaults
	EraseFaults EraseFaults
	// SettingsFaults are those of BIOS settings, secure boot and firmware updates.
	SettingsFaults SettingsFaults
	// ApplyTime is how long a boot takes to apply pending settings and staged firmware. By default they show at once.
	ApplyTime time.Duration
	// FlashTime is how long an image takes to write, and RestartTime how long the BMC is then away. Each defaults to 50 ms.
	FlashTime, RestartTime time.Duration
	// SecureBoot starts it with secure boot on.
	SecureBoot bool
	// ResetTypes replaces the reset types that the machine allows.
	ResetTypes []string
	// SerialNumber and UUID replace those of the first system.
	SerialNumber, UUID string

	// Capture is served instead of the built-in tree.
	Capture *Capture
	// OwnIdentity gives the capture's systems new serial numbers and UUIDs, so
	// that many copies of it can be registered.
	OwnIdentity bool
	// VM runs behind the BMC, in place of the simulated operating system.
	VM VM

	// The rest describes the built-in tree, and is not used with Capture.

	Manufacturer, Model     string
	BIOSVersion, BMCVersion string
	// Sockets defaults to 2, and Cores, the total of all sockets, to 16 a socket.
	Sockets, Cores int
	// MemoryGiB defaults to 128.
	MemoryGiB int
	// Drives defaults to two SSDs of 960 GiB; an empty slice gives none.
	Drives  []Drive
	Volumes []Volume
	GPUs    []GPU
	// MACs defaults to two; an empty slice gives none.
	MACs []string
	// NoMedia leaves out virtual media, NoHTTPBoot the UefiHttp target, and NoHTTPBootURI only HttpBootUri.
	NoMedia, NoHTTPBoot, NoHTTPBootURI bool
	// NoSetup leaves out the BiosSetup target.
	NoSetup bool
}

// Drive is a disk. Media is "SSD" (the default) or "HDD".
type Drive struct {
	SizeGiB      int
	Media, Model string
	// SecureErase has the BMC offer to erase it.
	SecureErase bool
}

// Volume is a RAID volume, which the host sees in place of its drives.
type Volume struct {
	// Drives has indexes into Machine.Drives.
	Drives []int
	// Striped makes it RAID 0, not RAID 1.
	Striped bool
}

// GPU is an accelerator, listed among the processors.
type GPU struct {
	Model     string
	MemoryGiB int
}

// machineCount numbers identities, so that they differ between fleets too.
var machineCount atomic.Uint32

func (m Machine) withDefaults(number uint32) Machine {
	if m.Capture == nil || m.OwnIdentity {
		m.SerialNumber = cmp.Or(m.SerialNumber, fmt.Sprintf("SIM%07d", number))
		m.UUID = cmp.Or(m.UUID, systemUUID(number, 0))
	}
	m.Manufacturer = cmp.Or(m.Manufacturer, "Simulated Systems")
	m.Model = cmp.Or(m.Model, "SIM-1000")
	m.BIOSVersion = cmp.Or(m.BIOSVersion, "2.10.1")
	m.BMCVersion = cmp.Or(m.BMCVersion, "7.0.3")
	m.FlashTime = cmp.Or(m.FlashTime, 50*time.Millisecond)
	m.RestartTime = cmp.Or(m.RestartTime, 50*time.Millisecond)
	m.Sockets = cmp.Or(m.Sockets, 2)
	m.Cores = cmp.Or(m.Cores, 16*m.Sockets)
	m.MemoryGiB = cmp.Or(m.MemoryGiB, 128)
	if m.Drives == nil {
		m.Drives = []Drive{{SizeGiB: 960}, {SizeGiB: 960}}
	}
	if m.MACs == nil {
		for port := range 2 {
			m.MACs = append(m.MACs, fmt.Sprintf("02:5A:%02X:%02X:%02X:%02X", number>>16&0xff, number>>8&0xff, number&0xff, port+1))
		}
	}
	return m
}

func systemUUID(machine uint32, system int) string {
	return fmt.Sprintf("5b3c91d7-%04x-4e6a-9f20-%012x", system, machine)
}

// treeFor returns m's tree, shared with every machine of the same hardware.
// What differs between those is left to personalise.
func (f *Fleet) treeFor(m Machine) tree {
	if m.Capture != nil {
		return m.Capture.tree
	}
	key := fmt.Sprintf("%#v", []any{m.Manufacturer, m.Model, m.BIOSVersion, m.BMCVersion, m.Sockets, m.Cores, m.MemoryGiB, m.Drives, m.Volumes, m.GPUs, len(m.MACs),
		m.NoMedia, m.NoHTTPBoot, m.NoHTTPBootURI, m.NoSetup})
	if f.trees[key] == nil {
		f.trees[key] = builtInTree(m)
	}
	return f.trees[key]
}

func (b *BMC) applyIdentity(m Machine, number uint32) {
	b.SetIdentity(m.SerialNumber, m.UUID)
	if m.OwnIdentity {
		for i, s := range b.systems[1:] {
			s.SetIdentity(fmt.Sprintf("%s-%d", m.SerialNumber, i+2), systemUUID(number, i+1))
		}
	}
	if m.Health != "" {
		b.SetHealth(m.Health)
	}
	if m.Capture == nil {
		for i, mac := range m.MACs {
			b.edit(nicPath(i), mac, "MACAddress")
			b.edit(nicPath(i), mac, "PermanentMACAddress")
		}
	}
}
