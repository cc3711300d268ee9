package bmcsim

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
)

const (
	settingsKey        = "@Redfish.Settings"
	settingsTimeKey    = "@Redfish.SettingsApplyTime"
	clearPendingAction = "DellManager.v1_0_0#DellManager.ClearPending"
	onReset            = "OnReset"
	immediate          = "Immediate"
)

// biosState is what waits for a system's next boot. The current values are in the tree.
type biosState struct {
	// pending is replaced, never changed.
	pending object
	jobs    []*settingsJob
	// failed says that the latest attempt to apply settings failed.
	failed bool
}

// BIOS returns the current settings: strings, bools, float64s and nils.
func (s *System) BIOS() map[string]any {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return plainValues(s.attributes())
}

// PendingBIOS returns the settings that wait for the next boot, and differ from the current ones.
func (s *System) PendingBIOS() map[string]any {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	pending, current := plainValues(s.bios.pending), s.attributes()
	maps.DeleteFunc(pending, func(name string, value any) bool { return value == plainValue(current[name]) })
	return pending
}

// SetBIOS changes a setting at once, as a person in the firmware's set-up would.
func (s *System) SetBIOS(name string, value any) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.bmc.edit(s.biosPath(), value, "Attributes", name)
	s.version++
}

// SetPendingBIOS makes a setting pending, as another tool would. On a Dell it gets a job.
func (s *System) SetPendingBIOS(name string, value any) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.setPending(object{name: value})
}

func (s *System) setPending(values object) {
	s.addPending(values)
	if s.jobsPath() != "" && s.openJob() == nil {
		s.createJob()
	}
}

func (s *System) addPending(values object) {
	s.bios.pending = merged(s.bios.pending, values)
	s.version++
}

func merged(old, changes object) object {
	all := make(object, len(old)+len(changes))
	maps.Copy(all, old)
	maps.Copy(all, changes)
	return all
}

// plainValue gives every number one type.
func plainValue(value any) any {
	switch number := value.(type) {
	case int:
		return float64(number)
	case json.Number:
		parsed, _ := number.Float64()
		return parsed
	}
	return value
}

func plainValues(values object) object {
	return rewrite(values, "", func(_ string, value any) any { return plainValue(value) }).(object)
}

func (s *System) biosPath() string { return target(s.bmc.stored(s.path), "Bios") }

func (s *System) biosSettingsPath() string {
	return target(s.bmc.stored(s.biosPath()), settingsKey, "SettingsObject")
}

func (s *System) clearPendingPath() string {
	return text(s.bmc.styled(s.biosSettingsPath()), "Actions", "Oem", clearPendingAction, "target")
}

func (s *System) attributes() object {
	values, _ := s.bmc.stored(s.biosPath())["Attributes"].(object)
	if s.jobsPath() != "" && values != nil {
		return with(values, enabledOrDisabled(s.secureBootEnabled()), secureBootAttribute)
	}
	return values
}

// biosView returns nil for a path that has nothing to do with the system's settings.
func (s *System) biosView(at string) object {
	b := s.bmc
	body := b.styled(at)
	switch {
	case at == s.biosPath() && body["Attributes"] != nil:
		body = with(body, s.attributes(), "Attributes")
		if s.bios.failed {
			body = with(body, []any{message("GeneralError", "Critical", settingsFailure)}, settingsKey, "Messages")
		}
	case at == s.biosSettingsPath() && body != nil:
		if listed, _ := body["Attributes"].(object); len(listed) > 0 || b.settingsFaults.FullCopy {
			body = with(body, merged(s.attributes(), s.bios.pending), "Attributes")
		} else if len(s.bios.pending) > 0 {
			body = with(body, s.bios.pending, "Attributes")
		}
	case at == s.secureBootPath() && body != nil:
		body = with(body, s.secureBootMode(), "SecureBootMode")
	case at == registryFile && !b.captured:
		return s.registryView()
	default:
		return s.jobView(at)
	}
	return with(body, s.reportedETag(at), "@odata.etag")
}

func (s *System) biosOperationAt(at string) *operation {
	op := &operation{system: s, method: http.MethodPatch, accepted: s.settingsAccepted}
	switch job := s.jobAt(at); {
	case at == s.biosSettingsPath():
		op.kind, op.check = BIOSSet, s.checkBIOS
	case at == s.secureBootPath():
		op.kind, op.check = SecureBootSet, s.checkSecureBoot
	case at == s.clearPendingPath():
		op.kind, op.check, op.method, op.accepted = PendingCleared, s.checkClearPending, http.MethodPost, nil
	case job != nil:
		op.kind, op.check, op.method, op.accepted, op.notJSON = JobDeleted, job.checkDelete, http.MethodDelete, nil, true
	default:
		return nil
	}
	return op
}

func (s *System) checkBIOS(r *request) (effect, *reply) {
	if refusal := s.checkETag(r); refusal != nil {
		return nil, refusal
	}
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		listed := texts(s.bmc.styled(s.biosPath()), settingsKey, "SupportedApplyTimes")
		if name != "Attributes" && (name != settingsTimeKey || !slices.Contains(listed, text(r.json, name, "ApplyTime"))) {
			return nil, errorReply(http.StatusBadRequest, "PropertyUnknown", "The property %q is not taken here.", name)
		}
	}
	change, _ := r.json["Attributes"].(object)
	switch {
	case len(change) == 0:
		return nil, errorReply(http.StatusBadRequest, "EmptyJSON", "The request sets no attribute.")
	case s.openJob() != nil:
		return nil, alreadyCommitted()
	}
	for _, name := range slices.Sorted(maps.Keys(change)) {
		if refusal := s.checkAttribute(name, change[name]); refusal != nil {
			return nil, refusal
		}
	}
	return func() {
		// An iDRAC makes no job for values that are pending already.
		isNew := !maps.Equal(merged(s.bios.pending, change), s.bios.pending)
		if s.addPending(change); isNew && r.json[settingsTimeKey] != nil && s.jobsPath() != "" {
			s.createJob()
		}
	}, nil
}

// settingsAccepted returns nil for the usual reply.
func (s *System) settingsAccepted() *reply {
	switch job := s.openJob(); {
	case consumeFault(&s.bmc.settingsFaults.LoseSettingsReplies):
		return &reply{}
	case job != nil:
		return (&reply{status: http.StatusAccepted}).set("Location", tasksPath+"/"+job.id)
	}
	return nil
}

func (s *System) checkClearPending(*request) (effect, *reply) {
	if s.openJob() != nil {
		return nil, alreadyCommitted()
	}
	return func() { s.bios.pending = nil; s.version++ }, nil
}
