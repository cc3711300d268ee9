package store

import "time"

// Models limits an entry to some servers, as a selector does. The zero value matches all.
type Models struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	Model        string `json:"model,omitempty"`
}

// BIOSEntry is the BIOS attributes that some servers are to have.
type BIOSEntry struct {
	Models
	Attributes map[string]string `json:"attributes"`
}

// FirmwareUpdate raises one component of some servers to a version.
type FirmwareUpdate struct {
	Models
	Component string `json:"component"`
	Version   string `json:"version"`
	// Image is a path or a URL. Like Boot.File, it is never stored.
	Image    string   `json:"-"`
	Checksum string   `json:"checksum,omitempty"`
	Targets  []string `json:"targets,omitempty"`
	// OEM is a JSON object.
	OEM string `json:"oem,omitempty"`
}

// Preparation is a holder's work on firmware and settings, from before its power-off until the server is back.
type Preparation struct {
	// WasOn means that the server was running, and so is to run again.
	WasOn bool `json:"was_on,omitempty"`
	// InSetup means that it may have been started into its firmware's set-up or the idle agent.
	InSetup bool `json:"in_setup,omitempty"`
	// BIOS and SecureBoot are what may be pending, from before they are written. Job is the BMC's, if it made one.
	BIOS       map[string]string `json:"bios,omitempty"`
	SecureBoot *bool             `json:"secure_boot,omitempty"`
	Job        string            `json:"job,omitempty"`
	// SwitchedSecureBoot means that the holder wrote SecureBoot, and did not find it set for the next boot already.
	SwitchedSecureBoot bool `json:"switched_secure_boot,omitempty"`
	// Timeout is how long a boot may take to apply them.
	Timeout time.Duration `json:"timeout"`
}

// Flash is a firmware image that a BMC was given, from just before it is sent.
type Flash struct {
	Component string     `json:"component"`
	Version   string     `json:"version"`
	SHA256    string     `json:"sha256"`
	Stage     FlashStage `json:"stage"`
	// Task is empty until the BMC has named one.
	Task string    `json:"task,omitempty"`
	Time time.Time `json:"time"`
	// Timeout is how long the writing may take, and then the boot that activates it.
	Timeout time.Duration `json:"timeout"`
	// Failure is the BMC's reason, if it gave one.
	Failure string `json:"failure,omitempty"`
}

// FlashStage is how far a flash has come.
type FlashStage string

// The stages.
const (
	FlashWriting FlashStage = "writing"
	// FlashStaged: it takes effect when the machine next starts.
	FlashStaged FlashStage = "staged"
	FlashDone   FlashStage = "done"
	FlashFailed FlashStage = "failed"
)
