package hardware

// SecureErase says whether a BMC can erase a machine's drives.
type SecureErase string

// The values of SecureErase.
const (
	// SecureEraseUnknown means that the drives have not been read for it.
	SecureEraseUnknown SecureErase = ""
	// SecureEraseAll means that the BMC lists at least one drive, and offers to erase each.
	SecureEraseAll    SecureErase = "all"
	SecureEraseNotAll SecureErase = "not_all"
)

// BootSetup stops a machine in its firmware's set-up, so that it has power and runs nothing. Users cannot ask for it.
const BootSetup BootDevice = "bios"

// Storage is a machine's drives and RAID volumes, as its BMC lists them now.
type Storage struct {
	Drives  []StorageDrive
	Volumes []Volume
	// Incomplete says why the BMC may have further drives, such as a link that is dead. It is empty if all were read.
	Incomplete string
}

// StorageDrive is a drive that is present.
type StorageDrive struct {
	// ID is the driver's name for it, and Name the BMC's, for people.
	ID, Name string
	Serial   string
	// Bytes is zero if the BMC does not tell.
	Bytes    int64
	CanErase bool
}

// Volume is a disk that a controller makes of drives. A drive that is only passed through has none.
type Volume struct {
	Name string
	// Identifiers are its durable names, such as an NAA or an EUI.
	Identifiers []string
	Bytes       int64
	// Drives has their IDs.
	Drives []string
}

// SecureErase returns what the drives amount to. A drive in a RAID volume cannot be erased.
func (s Storage) SecureErase() SecureErase {
	if len(s.Drives) == 0 || len(s.Volumes) > 0 || s.Incomplete != "" {
		return SecureEraseNotAll
	}
	for _, drive := range s.Drives {
		if !drive.CanErase {
			return SecureEraseNotAll
		}
	}
	return SecureEraseAll
}
