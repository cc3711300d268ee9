// Package protocol is what the provider and the agent say to each other.
//
// The provider writes Settings into the agent's ISO as it serves it. The agent then POSTs its whole state, a Report, to
// the URL in them: at once when its step changes, and otherwise about every two seconds. Each answer is a Reply. Neither
// side keeps track of single messages, so any of them may be lost or sent twice. A 404 means that the job is withdrawn.
package protocol

// Version is raised by any change that an agent or a provider of another version would misread.
const Version = 1

// MaxReportBytes holds a report on more than 2,000 disks, and MaxReplyBytes a job with the largest seed.
const (
	MaxReportBytes = 1 << 20
	MaxReplyBytes  = 16 << 20
)

// Report is the agent's state.
type Report struct {
	Version int `json:"version"`
	// BootID is new each time the agent starts. A job goes to one start only.
	BootID  string  `json:"boot_id"`
	Machine Machine `json:"machine"`
	// Disks are the local ones: never virtual media, iSCSI or Fibre Channel.
	Disks []Disk `json:"disks"`

	Step Step `json:"step"`
	// DoneBytes of TotalBytes is the job's progress. Both are zero where it is not known.
	DoneBytes  int64 `json:"done_bytes,omitempty"`
	TotalBytes int64 `json:"total_bytes,omitempty"`
	// Error says why, at StepFailed.
	Error string `json:"error,omitempty"`
	// Warnings are failures that did not stop the job, such as a boot entry that the firmware refused.
	Warnings []string `json:"warnings,omitempty"`
	// Wiped has an entry for each disk of a wipe, at StepDone and at StepFailed.
	Wiped []WipedDisk `json:"wiped,omitempty"`
}

// Machine is what the firmware's SMBIOS tables say.
type Machine struct {
	UUID string `json:"uuid,omitempty"`
	// Serials are the system's, the chassis's and the board's. BMCs differ in which they report.
	Serials []string `json:"serials,omitempty"`
}

// Disk is one local block device: a drive, or a RAID volume.
type Disk struct {
	// Path is the kernel's name, such as /dev/sda. It holds for this start only.
	Path string `json:"path"`
	// Links are its other names, under /dev/disk/by-id and /dev/disk/by-path.
	Links  []string `json:"links,omitempty"`
	Serial string   `json:"serial,omitempty"`
	WWN    string   `json:"wwn,omitempty"`
	Model  string   `json:"model,omitempty"`
	Bytes  int64    `json:"bytes"`
	// SectorBytes is the logical sector size.
	SectorBytes int64 `json:"sector_bytes"`
	// Media is "ssd" or "hdd".
	Media string `json:"media"`
}

// Step is what the agent is doing.
type Step string

// The steps. An install goes from waiting through writing and written, and a wipe through wiping, to done or failed.
const (
	StepWaiting Step = "waiting"
	StepWriting Step = "writing"
	// StepWritten: all is on the disk but its partition table, so it does not boot. The agent waits for Reply.Commit.
	StepWritten Step = "written"
	StepWiping  Step = "wiping"
	// StepDone: the agent powers the server off once this report has been answered. After an install it does so even if none comes.
	StepDone Step = "done"
	// StepFailed: the agent stays on, with the error on the console.
	StepFailed Step = "failed"
)

// WipedDisk is the outcome for one disk.
type WipedDisk struct {
	Path string `json:"path"`
	// Method is the one that passed the read-back, such as "nvme-format" or "overwrite". It is empty if none did.
	Method string `json:"method,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Reply is the provider's answer. With nothing but the version, it means "go on".
type Reply struct {
	Version int `json:"version"`
	// Refusal ends the agent's work, and says why.
	Refusal string `json:"refusal,omitempty"`
	// Install and Wipe are jobs. At most one is set, and only in the answer to StepWaiting.
	Install *Install `json:"install,omitempty"`
	Wipe    *Wipe    `json:"wipe,omitempty"`
	// Commit lets the agent make the disk bootable. The provider has recorded that first, so a record without it proves that the install did not finish.
	Commit bool `json:"commit,omitempty"`
}

// Install is the job of writing an image to one disk.
type Install struct {
	// Disk is the Path of one of the reported disks.
	Disk string `json:"disk"`
	// ImageURL serves the image as a stream of extents, with Range support, under the pinned certificate.
	//
	// Each extent is a header of 16 bytes and then its data. The header has, in big-endian order, the offset on the disk (8 bytes),
	// the length (4 bytes, at most MaxExtentBytes) and the data's CRC-32C (4 bytes). Offsets rise, and a length of zero ends the
	// stream. All that no extent covers, up to ImageBytes, is zeros.
	ImageURL    string `json:"image_url"`
	ImageBytes  int64  `json:"image_bytes"`
	StreamBytes int64  `json:"stream_bytes"`
	// Seed, if any, is a FAT volume that becomes a partition at the end of the disk.
	Seed []byte `json:"seed,omitempty"`
}

// MaxExtentBytes bounds an extent of an image's stream.
const MaxExtentBytes = 4 << 20

// BytesNeeded returns the size of the smallest disk that holds an image, a seed, their alignment and the backup GPT.
func BytesNeeded(imageBytes, seedBytes int64) int64 {
	if seedBytes == 0 {
		return imageBytes
	}
	return imageBytes + seedBytes + 3<<20
}

// Wipe is the job of wiping every reported disk.
type Wipe struct {
	// Quick removes only partition tables and signatures.
	Quick bool `json:"quick,omitempty"`
}
