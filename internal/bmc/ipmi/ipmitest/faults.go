package ipmitest

import (
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"
)

// Faults are the ways in which a Server departs from the specification, or from a blank BMC.
// A number counts down as the fault happens.
type Faults struct {
	// IgnoresNoOverride accepts boot flags that name no device, and keeps the old ones.
	IgnoresNoOverride bool
	// KeepsBootDevice boots from the last device that was named every time, and always shows it as valid, for one boot, and legacy.
	// While the machine is on it shows the device that it started with, as libvirt does of a running domain.
	KeepsBootDevice bool
	// AlwaysShowsValid never shows the valid bit as clear, and shows no device instead.
	AlwaysShowsValid bool
	// MakesFlagsPersistent turns a one-time boot into a standing one, and shows that.
	MakesFlagsPersistent bool
	// DropsFlags accepts boot flags and forgets them.
	DropsFlags bool
	// IgnoresBootOptions accepts every boot option but the flags, does nothing, and cannot show it.
	IgnoresBootOptions bool
	// AbortsWithoutTimeout accepts a power-on and stays off, once the boot timeout is switched off.
	AbortsWithoutTimeout bool
	// StandingDisk starts with a persistent EFI override to disk.
	StandingDisk bool
	// Supermicro gives that maker's ID, and boots the disk under EFI by device 9, which is remote media elsewhere.
	Supermicro bool
	// NoInventory has no GUID, FRU, sensors or event log.
	NoInventory bool

	// PowerBusy refuses the next power commands with "node busy", PowerNotNow with "not supported
	// in present state", and PowerUpdating with "firmware update mode".
	PowerBusy, PowerNotNow, PowerUpdating int
	// SlowRefusals lets a minute pass at each of those refusals.
	SlowRefusals bool
	// PowerUnconfirmed carries out the next power commands, and answers them with a timeout.
	PowerUnconfirmed int
}

// VirtualBMC is how OpenStack's VirtualBMC behaves.
var VirtualBMC = Faults{IgnoresNoOverride: true, KeepsBootDevice: true, IgnoresBootOptions: true, NoInventory: true}

const (
	timeoutOption, flagsOption = 3, 5
	timeoutOff                 = 0x08

	flagValid, flagPersistent, flagEFI             = 0x80, 0x40, 0x20
	noDevice, pxeDevice, diskDevice, primaryRemote = 0, 1, 2, 9
)

var inventoryCommands = []types.Command{types.CommandGetSystemGUID, types.CommandReadFRUData, types.CommandGetSDR, types.CommandGetSELInfo}

// SetFaults replaces the faults. StandingDisk sets its override now.
func (s *Server) SetFaults(faults Faults) {
	s.With(func(state *State) {
		if state.Faults = faults; faults.StandingDisk {
			state.Options[flagsOption] = faults.StandingFlags()
		}
	})
}

// StandingFlags returns the boot flags that StandingDisk starts with.
func (f Faults) StandingFlags() []byte {
	if f.Supermicro {
		return []byte{flagValid | flagPersistent | flagEFI, primaryRemote << 2, 0, 0, 0}
	}
	return []byte{flagValid | flagPersistent | flagEFI, diskDevice << 2, 0, 0, 0}
}

// refusal returns the code with which a fault refuses a command, or zero.
func (s *State) refusal(command types.Command) (code types.CompletionCode) {
	switch faults := &s.Faults; {
	case faults.NoInventory && slices.Contains(inventoryCommands, command):
		return 0xc1
	case command != types.CommandChassisControl:
	case consume(&faults.PowerBusy):
		code = 0xc0
	case consume(&faults.PowerNotNow):
		code = 0xd5
	case consume(&faults.PowerUpdating):
		code = 0xd1
	}
	if code != 0 && s.Faults.SlowRefusals {
		s.LetMinutePass()
	}
	return code
}

func consume(left *int) bool {
	if *left <= 0 {
		return false
	}
	*left--
	return true
}
