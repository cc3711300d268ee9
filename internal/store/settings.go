package store

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Settings is what users ask of a claim. A single claim is a pool of one.
type Settings struct {
	Replicas        int           `json:"replicas"`
	ServerName      string        `json:"server_name,omitempty"`
	Selector        Selector      `json:"selector"`
	Tolerations     []string      `json:"tolerations,omitempty"`
	WaitForCapacity time.Duration `json:"wait_for_capacity"`
	Power           Power         `json:"power"`
	PowerWaits
	Boot       *Boot       `json:"boot,omitempty"`
	IfRunning  IfRunning   `json:"if_running"`
	ReadyCheck *ReadyCheck `json:"ready_check,omitempty"`
	OnRelease  OnRelease   `json:"on_release"`
	Wipe       Wipe        `json:"wipe,omitzero"`
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`
	Firmware   *Firmware   `json:"firmware,omitempty"`
	BIOS       []BIOSEntry `json:"bios,omitempty"`
	SecureBoot *bool       `json:"secure_boot,omitempty"`
	// PrepareTimeout is zero if none was set.
	PrepareTimeout time.Duration `json:"prepare_timeout,omitempty"`
	PhoneHome      *PhoneHome    `json:"phone_home,omitempty"`
	// Seed is never stored: it has secrets, and other teams can read and write the store.
	Seed  *Seed `json:"-"`
	Hooks Hooks `json:"-"`

	DeletionProtection bool `json:"deletion_protection,omitempty"`

	Spread           *Spread       `json:"spread,omitempty"`
	MaxUnavailable   int           `json:"max_unavailable"`
	ReplaceUnhealthy bool          `json:"replace_unhealthy,omitempty"`
	Exclude          []string      `json:"exclude,omitempty"`
	PowerOnInterval  time.Duration `json:"power_on_interval,omitempty"`
	// MinReadyReplicas is nil for all.
	MinReadyReplicas *int `json:"min_ready_replicas,omitempty"`
	// Partition is the lowest index that gets a new revision.
	Partition      int      `json:"partition,omitempty"`
	ScaleDownFirst []string `json:"scale_down_first,omitempty"`
}

// Equal reports whether two claims have the same settings. ServerName is left out: Terraform fills it in from the member.
func (s Settings) Equal(other Settings) bool {
	s.ServerName, other.ServerName = "", ""
	// As JSON, an empty list or map is the same as none.
	a, _ := json.Marshal(s)
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}

// Selector selects the servers that can be claimed. The zero value takes any.
type Selector struct {
	MatchLabels  map[string]string `json:"match_labels,omitempty"`
	LabelQuery   string            `json:"label_query,omitempty"`
	MinCPUCores  int64             `json:"min_cpu_cores,omitempty"`
	MinMemoryGiB int64             `json:"min_memory_gib,omitempty"`
	MinDrives    int64             `json:"min_drives,omitempty"`
	MinDriveGiB  int64             `json:"min_drive_gib,omitempty"`
	MinGPUs      int64             `json:"min_gpus,omitempty"`
	Manufacturer string            `json:"manufacturer,omitempty"`
	Model        string            `json:"model,omitempty"`
}

// PowerWaits bounds power changes.
type PowerWaits struct {
	PowerTimeout            time.Duration `json:"power_timeout"`
	GracefulShutdownTimeout time.Duration `json:"graceful_shutdown_timeout"`
}

// Boot is the one-time boot that provisions a server.
type Boot struct {
	Device   hardware.BootDevice `json:"device"`
	Image    string              `json:"image,omitempty"`
	Revision string              `json:"revision,omitempty"`
	// File is a local image. It is never stored, so that nobody can make an apply serve another file by editing the store.
	File            string `json:"-"`
	WaitForPowerOff bool   `json:"wait_for_power_off,omitempty"`
	// Timeout is zero if none was set.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Install is set if the boot is the agent's, from a CD, to write a disk image.
	Install *DiskImage `json:"install,omitempty"`
}

// Installs reports whether there is a boot, and it is an install.
func (b *Boot) Installs() bool { return b != nil && b.Install != nil }

// Attribute returns the name under which users configure the boot.
func (b *Boot) Attribute() string {
	if b.Installs() {
		return "install"
	}
	return "boot"
}

// DiskImage is what the agent writes, and where.
type DiskImage struct {
	// Location is a path or a URL. Like Boot.File, it is never stored.
	Location string       `json:"-"`
	Checksum string       `json:"checksum,omitempty"`
	Disk     DiskSelector `json:"disk,omitzero"`
}

// DiskSelector selects the disk to install to. The zero value leaves that to the default.
type DiskSelector struct {
	Path         string `json:"path,omitempty"`
	SerialNumber string `json:"serial_number,omitempty"`
	MinGiB       int64  `json:"min_gib,omitempty"`
	MaxGiB       int64  `json:"max_gib,omitempty"`
	Media        string `json:"media,omitempty"`
}

// Seed is the files that a server is given on a volume beside its boot image.
type Seed struct {
	// UserData makes it a NoCloud volume, whose other files are generated unless Files has them.
	UserData *string
	Label    string
	Files    map[string]string
}

// PhoneHome is how long to wait for a booted server to call its URL.
type PhoneHome struct {
	Timeout time.Duration `json:"timeout"`
}

// ReadyCheck is how to tell that a server's operating system is up.
type ReadyCheck struct {
	Scheme  string        `json:"scheme"`
	Port    int           `json:"port"`
	Path    string        `json:"path,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// Spread shares a pool out over one label's values.
type Spread struct {
	Label       string `json:"label"`
	MaxPerValue int    `json:"max_per_value,omitempty"`
}

// Power is the state to hold.
type Power string

// The values of Power.
const (
	PowerOn     Power = "on"
	PowerOff    Power = "off"
	PowerIgnore Power = "ignore"
)

// IfRunning is what to do with a free server that is found running.
type IfRunning string

// The values of IfRunning.
const (
	IfRunningSkip     IfRunning = "skip"
	IfRunningPowerOff IfRunning = "power_off"
	IfRunningAdopt    IfRunning = "adopt"
)

// OnRelease is how a server is left.
type OnRelease string

// The values of OnRelease.
const (
	ReleasePowerOff    OnRelease = "power_off"
	ReleaseKeepRunning OnRelease = "keep_running"
	ReleaseQuarantine  OnRelease = "quarantine"
	ReleaseWipe        OnRelease = "wipe"
)
