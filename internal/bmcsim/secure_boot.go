package bmcsim

import (
	"maps"
	"net/http"
	"slices"
)

const (
	secureBootEnable  = "SecureBootEnable"
	secureBootCurrent = "SecureBootCurrentBoot"
	// secureBootAttribute is the same switch among a Dell's BIOS attributes.
	secureBootAttribute = "SecureBoot"
)

// SecureBoot returns the setting for the next boot, and whether it was active at the latest.
func (s *System) SecureBoot() (enabled, active bool) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.secureBootState()
}

func (s *System) secureBootState() (enabled, active bool) {
	return s.secureBootEnabled(), text(s.bmc.stored(s.secureBootPath()), secureBootCurrent) == "Enabled"
}

// SetSecureBoot switches it at once, as a person in the firmware's set-up would.
func (s *System) SetSecureBoot(on bool) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.setSecureBoot(on, on)
}

func (s *System) setSecureBoot(enabled, active bool) {
	at := s.secureBootPath()
	if body := s.bmc.stored(at); body != nil && (body[secureBootEnable] != enabled || body[secureBootCurrent] != enabledOrDisabled(active)) {
		s.bmc.edit(at, enabled, secureBootEnable)
		s.bmc.edit(at, enabledOrDisabled(active), secureBootCurrent)
		s.version++
	}
}

func enabledOrDisabled(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}

func (s *System) secureBootPath() string { return target(s.bmc.stored(s.path), "SecureBoot") }

func (s *System) secureBootEnabled() bool {
	return s.bmc.stored(s.secureBootPath())[secureBootEnable] == true
}

func (s *System) secureBootMode() any {
	if s.bmc.settingsFaults.SetupMode {
		return "SetupMode"
	}
	return s.bmc.stored(s.secureBootPath())["SecureBootMode"]
}

func (s *System) checkSecureBoot(r *request) (effect, *reply) {
	if refusal := s.checkETag(r); refusal != nil {
		return nil, refusal
	}
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		if name != secureBootEnable {
			return nil, unwritable(s.bmc.stored(r.path), name)
		}
	}
	enable, ok := r.json[secureBootEnable].(bool)
	switch {
	case !ok:
		return nil, errorReply(http.StatusBadRequest, "PropertyValueTypeError", "The property %q must be true or false.", secureBootEnable)
	case s.openJob() != nil:
		return nil, alreadyCommitted()
	case s.jobsPath() != "":
		return func() { s.setPending(object{secureBootAttribute: enabledOrDisabled(enable)}) }, nil
	}
	return func() { s.bmc.edit(r.path, enable, secureBootEnable); s.version++ }, nil
}
