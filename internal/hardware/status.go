// Package hardware has the plain values that describe a machine: its power state, health, identity and inventory.
// Drivers produce them and stores keep them, so their JSON names are part of the store's format.
package hardware

// PowerState is a machine's power as its BMC reports it.
type PowerState string

// The power states, spelled as users see them.
const (
	PowerOn      PowerState = "on"
	PowerOff     PowerState = "off"
	PoweringOn   PowerState = "powering_on"
	PoweringOff  PowerState = "powering_off"
	PowerUnknown PowerState = "unknown"
)

// InTransition reports whether the state will change by itself.
func (s PowerState) InTransition() bool { return s == PoweringOn || s == PoweringOff }

// Health is a BMC's verdict on a machine or a part.
type Health string

// The health values, spelled as users see them.
const (
	HealthOK       Health = "ok"
	HealthWarning  Health = "warning"
	HealthCritical Health = "critical"
	HealthUnknown  Health = "unknown"
)

// Identity tells machines apart. A value that is missing or a placeholder is empty.
type Identity struct {
	UUID   string `json:"uuid,omitempty"` // lower case
	Serial string `json:"serial,omitempty"`
}

// Contradicts reports whether the two must be different machines.
func (i Identity) Contradicts(other Identity) bool {
	return i.UUID != other.UUID && differ(i.UUIDKey(), other.UUIDKey()) || differ(i.Serial, other.Serial)
}

// Summary is the little that a status reply says of the hardware. What it does not say is zero.
type Summary struct {
	BIOSVersion string  `json:"bios_version,omitempty"`
	CPUs        int64   `json:"cpus,omitempty"`
	MemoryGiB   float64 `json:"memory_gib,omitempty"`
}

// Outdates reports whether s tells something that the earlier summary did not. Silence is
// no change: some BMCs forget these values while the machine is off.
func (s Summary) Outdates(earlier Summary) bool {
	return news(s.BIOSVersion, earlier.BIOSVersion) || news(s.CPUs, earlier.CPUs) || news(s.MemoryGiB, earlier.MemoryGiB)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func news[T comparable](now, earlier T) bool {
	var silent T
	return now != silent && now != earlier
}
