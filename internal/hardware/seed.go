package hardware

// SeedSlot says whether a BMC's virtual media can hold a seed: a small disk image with a server's user data.
type SeedSlot string

// The kinds of seed slot.
const (
	// SeedSlotUnknown means that the virtual media has not been read for it.
	SeedSlotUnknown SeedSlot = ""
	SeedSlotNone    SeedSlot = "none"
	// SeedSlotAlone means that a seed fits, but not together with a CD.
	SeedSlotAlone  SeedSlot = "alone"
	SeedSlotWithCD SeedSlot = "with_cd"
)
