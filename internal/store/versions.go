package store

import "slices"

// Kubernetes is what a claim's servers run, and what that is checked against.
type Kubernetes struct {
	Version              string    `json:"version"`
	ControlPlaneVersions []string  `json:"control_plane_versions,omitempty"`
	Bootstrap            string    `json:"bootstrap,omitempty"`
	Role                 Role      `json:"role"`
	Cluster              string    `json:"cluster,omitempty"`
	Mode                 CheckMode `json:"mode"`
	SkipChecks           []string  `json:"skip_checks,omitempty"`
}

// Role is a claim's part in a cluster.
type Role string

// The roles.
const (
	RoleWorker       Role = "worker"
	RoleControlPlane Role = "control_plane"
)

// CheckMode is what a failed check does.
type CheckMode string

// The values of CheckMode.
const (
	ModeEnforce CheckMode = "enforce"
	ModeWarn    CheckMode = "warn"
)

// Firmware is the least that a server must have, and the updates that it is given.
type Firmware struct {
	MinBIOSVersion string           `json:"min_bios_version,omitempty"`
	MinBMCVersion  string           `json:"min_bmc_version,omitempty"`
	Updates        []FirmwareUpdate `json:"updates,omitempty"`
}

// Running returns what the claim's servers may be running: the last version applied, any on its way, and any left behind.
func (c *Claim) Running() []Kubernetes {
	others := slices.Concat(c.Pending, c.Lagging)
	if c.Settings.Kubernetes == nil || c.Settings.Replicas == 0 {
		return others
	}
	return append(others, *c.Settings.Kubernetes)
}

// InCluster matches the claims that have a role in a cluster.
func InCluster(cluster string, role Role) Filter {
	return Filter{Labels: map[string]string{string(role) + "/" + cluster: "member"}}
}
