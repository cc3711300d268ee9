package store

// Binding gives a server to a claim, and records what that claim has done with it.
type Binding struct {
	ClaimName string `json:"claim_name"`
	ClaimID   string `json:"claim_id"`
	Index     int    `json:"index"`
	// Epoch fences out the claim's operations that are older than it.
	Epoch int64 `json:"epoch"`
	// FirstEpoch is that of the operation which took the server, so it orders the times that one claim has held it.
	FirstEpoch int64 `json:"first_epoch,omitempty"`
	// BootWrites counts the writes that changed Boot or the installed revision.
	BootWrites int64 `json:"boot_writes,omitempty"`
	// Generation starts at the record's, and counts the holder's writes from there.
	Generation int64 `json:"generation,omitempty"`
	// OnRelease is the claim's when it took the server. A rollback honours it, even by a later apply with other settings.
	OnRelease OnRelease `json:"on_release,omitempty"`
	// WipeOnRelease is the wipe that the claim's settings ask for. It holds however the server leaves the claim.
	WipeOnRelease WipeMode `json:"wipe_on_release,omitempty"`

	// Written means that the holder may have written to the BMC.
	Written bool `json:"written,omitempty"`
	// PoweredOn means that the server runs, if it does, because the holder started it.
	PoweredOn bool `json:"powered_on,omitempty"`
	// Ran means that the server may have run for the holder, and so may have its data.
	Ran bool `json:"ran,omitempty"`

	// Service is how far its hooks have got.
	Service Service `json:"service,omitzero"`

	// Preparation is the work on firmware and settings that is not finished, if there is any.
	Preparation *Preparation `json:"preparation,omitempty"`
	// Firmware has the versions that an apply last read, for a refresh that cannot afford to.
	Firmware map[string]string `json:"firmware,omitempty"`

	// Install is nil until the server has had a one-time boot, or has been adopted.
	Install *Install `json:"install,omitempty"`
	// Disk is the one that the agent last installed to.
	Disk InstallDisk `json:"disk,omitzero"`
	// Boot is the one-time boot that is not finished, if there is one.
	Boot *PendingBoot `json:"boot,omitempty"`
	// Release is set before a release begins, so that it can be resumed.
	Release *Release `json:"release,omitempty"`
	// Cleaning is set before the release's wipe touches a disk, and Wiped once that is confirmed.
	Cleaning bool     `json:"cleaning,omitempty"`
	Wiped    WipeMode `json:"wiped,omitempty"`
}

// InstallDisk is a disk that was installed to, and what chose it.
type InstallDisk struct {
	// Serial is its serial number, or else its WWN. It is empty for a disk with neither.
	Serial string `json:"serial,omitempty"`
	// Selector is the claim's at the time, and Default the server's metadata `disk`.
	Selector DiskSelector `json:"selector,omitzero"`
	Default  string       `json:"default,omitempty"`
}

// Install is what a server was last provisioned with.
type Install struct {
	// Revision is nil for a server that was adopted by a claim with no boot.
	Revision *string `json:"revision,omitempty"`
	// KubernetesVersion is empty if it is the claim's.
	KubernetesVersion string `json:"kubernetes_version,omitempty"`
	// Adopted means that the holder never booted it.
	Adopted bool `json:"adopted,omitempty"`
	// Failed means that the boot was cut off and is to be repeated. The disks may have been written to.
	Failed bool `json:"failed,omitempty"`
	// Unconfirmed is the served boot that made it, if nothing had confirmed that when the next boot was set up.
	Unconfirmed PendingBoot `json:"unconfirmed,omitzero"`
}

// PendingBoot is a one-time boot, from its first BMC write until it is finished or cancelled.
type PendingBoot struct {
	Stage             BootStage `json:"stage"`
	Revision          string    `json:"revision,omitempty"`
	KubernetesVersion string    `json:"kubernetes_version,omitempty"`
	// HasReadyCheck means that the boot is not finished until a ready check has passed.
	HasReadyCheck bool `json:"has_ready_check,omitempty"`
	// AwaitsPowerOff means that the installer has yet to be seen powering the server off.
	AwaitsPowerOff bool `json:"awaits_power_off,omitempty"`
	// ByPowerState means that a baremetal_power_state waits for the boot, and not the claim.
	ByPowerState bool `json:"by_power_state,omitempty"`
	// Attempt tells this boot from an earlier one for the same revision. It is the binding's Generation when it was set up.
	Attempt int64 `json:"attempt,omitempty"`
	// CheckUnreliable means that another machine may answer the ready check.
	CheckUnreliable bool `json:"check_unreliable,omitempty"`
	// Continuous means that the override only emulates a one-time boot: it lasts until it is cleared.
	Continuous bool `json:"continuous,omitempty"`

	// Served means that the boot depends on URLs that die with the apply that set it up. ServesImage means that its image has one.
	Served      bool `json:"served,omitempty"`
	ServesImage bool `json:"serves_image,omitempty"`
	// ImageRead is set before the file server sends enough of the image to boot it. Without it, no installer has run.
	ImageRead bool `json:"image_read,omitempty"`
	// Confirmed means that a served boot has shown that it worked.
	Confirmed bool `json:"confirmed,omitempty"`
	// Abandoned means that it has not, and that its dead URLs have been ejected.
	Abandoned bool `json:"abandoned,omitempty"`
	// Unready means that an apply stopped waiting for it, as min_ready_replicas allowed. It then needs confirming, as a served boot does.
	Unready bool `json:"unready,omitempty"`

	// Agent means that the boot is an install. ImageRead is then set before the agent gets its job, and Committed before it may make the disk bootable.
	Agent     bool `json:"agent,omitempty"`
	Committed bool `json:"committed,omitempty"`
}

// BootStage is how far a one-time boot has come.
type BootStage string

// The stages, in order.
const (
	// BootPrepared: an image may be inserted, but the override is not known to have been sent.
	BootPrepared BootStage = "prepared"
	// BootArming: the override has been sent, and not read back.
	BootArming BootStage = "arming"
	// BootArmed: the BMC has the override, so the next power-on starts the installer.
	BootArmed BootStage = "armed"
	// BootStarted: the server has used the override. This cannot be undone.
	BootStarted BootStage = "started"
	// BootFailed: the holder powered the server on, and knows that the boot did not work. It may be repeated or cancelled.
	BootFailed BootStage = "failed"
)

// Release is how a server is being freed.
type Release struct {
	OnRelease OnRelease `json:"on_release"`
	// Wipe is zero unless the disks are to be wiped, and otherwise has no zero field.
	Wipe Wipe `json:"wipe,omitzero"`
	// Rollback means that the apply which added the server did not finish.
	Rollback bool `json:"rollback,omitempty"`
	// Faulty means that it did not come up where others did, so it is quarantined.
	Faulty bool   `json:"faulty,omitempty"`
	Reason string `json:"reason"`
}
