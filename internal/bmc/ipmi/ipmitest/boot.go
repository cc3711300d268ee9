package ipmitest

import (
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"
)

func (s *State) chassisControl(request []byte) ([]byte, types.CompletionCode) {
	switch wasOn := s.On; {
	case request[0] != 1:
		s.On = false
	case !wasOn && (!s.Faults.AbortsWithoutTimeout || !s.timeoutIsOff()):
		s.PressPowerButton()
	}
	if consume(&s.Faults.PowerUnconfirmed) {
		return nil, 0xc3
	}
	return nil, 0
}

func (s *State) getBootOption(request []byte) ([]byte, types.CompletionCode) {
	option, value := request[0], s.Options[request[0]]
	switch {
	case value == nil, s.Faults.IgnoresBootOptions && option != flagsOption:
		return nil, types.CodeParameterNotSupported
	case s.Faults.KeepsBootDevice && option == flagsOption && s.On:
		value = []byte{flagValid, s.startDevice, 0, 0, 0}
	case s.Faults.KeepsBootDevice && option == flagsOption:
		value = []byte{flagValid, value[1], 0, 0, 0}
	case s.Faults.AlwaysShowsValid && option == flagsOption && value[0]&flagValid == 0:
		value = []byte{flagValid, noDevice, 0, 0, 0}
	}
	return append([]byte{1, option}, value...), 0
}

func (s *State) setBootOption(request []byte) ([]byte, types.CompletionCode) {
	option, value := request[0], slices.Clone(request[1:])
	switch faults := s.Faults; {
	case faults.IgnoresBootOptions && option != flagsOption:
	case s.Options[option] == nil:
		return nil, types.CodeParameterNotSupported
	case option != flagsOption:
		s.Options[option] = value
	case faults.DropsFlags, (faults.IgnoresNoOverride || faults.KeepsBootDevice) && value[1]>>2 == noDevice:
	default:
		if faults.MakesFlagsPersistent && value[0]&flagValid != 0 {
			value[0] |= flagPersistent
		}
		s.Options[option] = value
	}
	return nil, 0
}

// NextBoot returns where the machine would boot from now: "pxe", "disk" or "media".
func (s *State) NextBoot() string {
	flags := s.Options[flagsOption]
	switch device := flags[1] >> 2; {
	case flags[0]&flagValid == 0 && !s.Faults.KeepsBootDevice, device == noDevice, device == diskDevice:
		return "disk"
	case device == primaryRemote && s.Faults.Supermicro && flags[0]&flagEFI != 0:
		return "disk"
	case device == pxeDevice:
		return "pxe"
	}
	return "media"
}

// PressPowerButton starts the machine, and does what a BIOS does with the boot flags.
func (s *State) PressPowerButton() {
	s.On, s.Boots, s.startDevice = true, append(s.Boots, s.NextBoot()), s.Options[flagsOption][1]
	if flags := s.Options[flagsOption]; flags[0]&flagPersistent == 0 {
		flags[0] &^= flagValid
	}
	if acknowledged := s.Options[4]; acknowledged != nil {
		acknowledged[1] &^= 1
	}
}

// LetMinutePass drops unused boot flags, unless that timeout is switched off.
func (s *State) LetMinutePass() {
	if !s.timeoutIsOff() {
		s.Options[flagsOption][0] &^= flagValid
	}
}

func (s *State) timeoutIsOff() bool {
	return s.Options[timeoutOption] != nil && s.Options[timeoutOption][0]&timeoutOff != 0
}
