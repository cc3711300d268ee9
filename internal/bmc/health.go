package bmc

import "github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"

// Report is a machine's health in detail. Sensors and Events are nil if they cannot be read, and empty if there are none.
type Report struct {
	Status Status
	// Problems are sentences that name the failing part.
	Problems []string
	Sensors  []Sensor
	// Events are the latest entries of the BMC's log, newest first.
	Events []LogEntry
}

// Sensor is one reading.
type Sensor struct {
	Name   string
	Kind   string // temperature, fan, voltage, power, current and so on
	Value  *float64
	Unit   string
	Health hardware.Health
}

// LogEntry is one entry of a BMC's log.
type LogEntry struct {
	Time     string // RFC 3339, or empty
	Severity hardware.Health
	Message  string
}
