package store

import "time"

// Wipe is how a server's disks are wiped. In what users ask for, a zero field stands for its default.
type Wipe struct {
	Method  WipeMethod    `json:"method,omitempty"`
	Mode    WipeMode      `json:"mode,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// WipeMethod is what wipes the disks.
type WipeMethod string

// The values of WipeMethod.
const (
	WipeAuto    WipeMethod = "auto"
	WipeByBMC   WipeMethod = "bmc"
	WipeByAgent WipeMethod = "agent"
)

// WipeMode is how thorough a wipe is. The empty one is no wipe.
type WipeMode string

// The values of WipeMode.
const (
	WipeFull  WipeMode = "full"
	WipeQuick WipeMode = "quick"
)

// Or returns the more thorough of two modes. One that this release does not know counts as full.
func (m WipeMode) Or(other WipeMode) WipeMode {
	switch {
	case m == "" && other == "":
		return ""
	case (m == "" || m == WipeQuick) && (other == "" || other == WipeQuick):
		return WipeQuick
	}
	return WipeFull
}

// Covers reports whether a wipe of this mode meets a need.
func (m WipeMode) Covers(need WipeMode) bool { return m.Or(need) == m }

// Erase is a BMC's erase of one drive, from just before it is asked for.
type Erase struct {
	// Drive and Task are the driver's names. Task is empty until the BMC has named one.
	Drive  string `json:"drive"`
	Serial string `json:"serial,omitempty"`
	Task   string `json:"task,omitempty"`
	Done   bool   `json:"done,omitempty"`
}

// Disks is what is known of the data on a machine's disks. It belongs to the machine, and outlasts its holders and its names.
type Disks struct {
	// NeedsWipe is the wipe that must be confirmed before another holder gets it.
	NeedsWipe WipeMode `json:"needs_wipe,omitempty"`
	// Erases are those of the wipe that is under way, and any that an earlier one left running or waiting.
	Erases []Erase `json:"erases,omitempty"`
	// AgentDisks is how many disks the agent last found. A BMC that lists fewer cannot erase them all.
	AgentDisks int `json:"agent_disks,omitempty"`
}

// Merge adds what another record knows of the same disks.
func (d *Disks) Merge(other Disks) {
	d.NeedsWipe, d.AgentDisks = d.NeedsWipe.Or(other.NeedsWipe), max(d.AgentDisks, other.AgentDisks)
	if len(d.Erases) == 0 {
		d.Erases = other.Erases
	}
}
