package bmcsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const allowable = "@Redfish.AllowableValues"

// System is one computer behind a BMC, with its own power and boot override.
type System struct {
	bmc        *BMC
	path       string
	resetTypes []string

	// Guarded by the BMC's lock.
	power      PowerState
	settled    PowerState // The last of On and Off.
	change     *time.Timer
	override   Override
	serverBoot serverBoot
	httpURI    string
	jobQueued  bool
	version    int

	bios     biosState
	applying *applying

	startup     *startup
	holds       []*Hold
	seed        Seed
	pendingCall *phoneHome

	drives  []*drive
	volumes []volume
	// systemDrive holds the system that seed and pendingCall belong to.
	systemDrive *drive
	// runsSystem says that an operating system or an installer has started, and not the agent, the firmware's set-up or nothing.
	runsSystem bool
	// inSetup says that the latest boot stopped in the firmware's set-up, which is part of POST.
	inSetup     bool
	agent       AgentState
	agentFaults AgentFaults
	eraseFaults EraseFaults
	// erases are those that have not ended.
	erases []*erase
}

func newSystem(b *BMC, path string, m Machine) *System {
	body := b.shared[path]
	s := &System{bmc: b, path: path, power: Off, resetTypes: slices.Clone(m.ResetTypes), version: 1}
	if cmp.Or(m.Power, PowerState(text(body, "PowerState"))) == On {
		s.power = On
	}
	s.runsSystem, s.agentFaults, s.eraseFaults = s.power == On, m.AgentFaults, m.EraseFaults
	s.settled, s.httpURI = s.power, text(body, "Boot", httpURIKey)
	s.override = Override{
		Enabled: cmp.Or(text(body, "Boot", enabledKey), overrideDisabled),
		Target:  cmp.Or(text(body, "Boot", targetKey), targetNone),
		Mode:    text(body, "Boot", modeKey),
	}
	if m.Faults.AlwaysContinuous {
		s.override.Enabled, s.override.Target = overrideContinuous, "Hdd"
	}
	return s
}

// Path returns the system's Redfish path.
func (s *System) Path() string { return s.path }

// Address returns the BMC's address with this system's path.
func (s *System) Address() string { return s.bmc.Address() + s.path }

// settingsPath returns where the system's pending settings are, or "".
func (s *System) settingsPath() string {
	own := target(s.bmc.stored(s.path), "@Redfish.Settings", "SettingsObject")
	if own == "" && s.bmc.faults.BootOnSettingsOnly {
		return s.path + "/Settings"
	}
	return own
}

// etag differs between the system and its settings object, as they are two resources.
func (s *System) etag(path string) string {
	return fmt.Sprintf(`W/"%04X%04X"`, len(path), s.version)
}

func (s *System) reportedETag(path string) string {
	if s.bmc.faults.GzipETag {
		return strings.TrimSuffix(s.etag(path), `"`) + `-gzip"`
	}
	return s.etag(path)
}

// view returns the system's resource with its live state.
func (s *System) view() object {
	faults := &s.bmc.faults
	power, override := s.power, s.override
	if faults.StalePower {
		power = s.settled
	}
	body := with(s.bmc.stored(s.path), string(power), "PowerState")
	body["@odata.etag"] = s.reportedETag(s.path)
	switch {
	case power == On && faults.Halted:
		body = with(with(body, "Paused", "PowerState"), "StandbyOffline", "Status", "State")
	case power == On && faults.Sleeping:
		body["PowerState"] = "Sleeping"
	}
	if faults.BootOnSettingsOnly {
		override.Enabled, override.Target = overrideDisabled, targetNone
		body = with(body, link(s.settingsPath()), "@Redfish.Settings", "SettingsObject")
	}
	return s.withResetTypes(s.withImageBoot(withOverride(body, override)))
}

func (s *System) settingsView() object {
	path := s.settingsPath()
	body := s.bmc.stored(path)
	if body == nil {
		body = resource(path, "ComputerSystem.v1_20_0", object{"Boot": s.bmc.stored(s.path)["Boot"]})
	}
	return with(s.withImageBoot(withOverride(body, s.override)), s.reportedETag(path), "@odata.etag")
}
