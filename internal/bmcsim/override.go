package bmcsim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
)

const (
	enabledKey = "BootSourceOverrideEnabled"
	targetKey  = "BootSourceOverrideTarget"
	modeKey    = "BootSourceOverrideMode"

	overrideDisabled   = "Disabled"
	overrideOnce       = "Once"
	overrideContinuous = "Continuous"
	targetNone         = "None"
)

// writableBoot has the Boot properties that a PATCH may set, each with the
// values that it takes when the BMC lists none.
var writableBoot = map[string][]string{
	enabledKey: {overrideDisabled, overrideOnce, overrideContinuous},
	targetKey:  {targetNone, "Pxe", "Hdd", "Cd", "Usb", "BiosSetup"},
	modeKey:    {"UEFI", "Legacy"},
}

// Override is a boot override in Redfish's words, such as {"Once", "Pxe", "UEFI"}.
type Override struct{ Enabled, Target, Mode string }

// Armed reports whether the next boot follows the override.
func (o Override) Armed() bool {
	return o.Enabled != "" && o.Enabled != overrideDisabled && o.Target != "" && o.Target != targetNone
}

// merge returns o with the fields that change sets.
func (o Override) merge(change Override) Override {
	return Override{cmp.Or(change.Enabled, o.Enabled), cmp.Or(change.Target, o.Target), cmp.Or(change.Mode, o.Mode)}
}

// Override returns what the next boot will follow.
func (s *System) Override() Override {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	next, _ := s.nextOverride()
	return next
}

// SetOverride changes the override without a write. Empty fields stay as they are.
func (s *System) SetOverride(o Override) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.override = s.override.merge(o)
	s.version++
}

func requestedOverride(patch object) Override {
	return Override{text(patch, "Boot", enabledKey), text(patch, "Boot", targetKey), text(patch, "Boot", modeKey)}
}

// withOverride shows o in those override properties that body has.
func withOverride(body object, o Override) object {
	boot, _ := body["Boot"].(object)
	if boot == nil {
		return body
	}
	boot = maps.Clone(boot)
	for key, value := range map[string]string{enabledKey: o.Enabled, targetKey: o.Target, modeKey: o.Mode} {
		if _, has := boot[key]; has && value != "" {
			boot[key] = value
		}
	}
	return with(body, boot, "Boot")
}

// checkPatch returns what a PATCH of the system or its settings object would
// do, or the reason to refuse it.
func (s *System) checkPatch(r *request) (effect, *reply) {
	if refusal := s.checkETag(r); refusal != nil {
		return nil, refusal
	}
	if locatorOf(r.json) != "" {
		return s.bmc.checkLocator(r)
	}
	if refusal := s.checkProperties(r); refusal != nil {
		return nil, refusal
	}
	faults, change := &s.bmc.faults, requestedOverride(r.json)
	uri, setsURI := requestedHTTPURI(r.json)
	switch next := s.override.merge(change); {
	case faults.BootOnSettingsOnly && r.path == s.path:
		return nil, errorReply(http.StatusBadRequest, "PropertyNotWritable", "The property %q can be written only at %s.", "Boot", s.settingsPath())
	case faults.RefusesBootInPOST && s.inPOST(), consumeFault(&faults.StillInPOST):
		return nil, errorReply(http.StatusBadRequest, "UnableToModifyDuringSystemPOST", "Boot settings cannot change while the system is in POST.")
	case s.jobQueued:
		return nil, errorReply(http.StatusConflict, "ResourceInUse", "A configuration job is waiting for the next boot.")
	case faults.RefusesDisabledWithNone && change.Enabled == overrideDisabled && change.Target == targetNone:
		return nil, errorReply(http.StatusBadRequest, "PropertyValueConflict", "The property %q cannot be written together with %q.", targetKey, enabledKey)
	case faults.NeedsBootMode && change.Mode == "":
		return nil, errorReply(http.StatusBadRequest, "PropertyMissing", "The property %s is required, and must be in the request.", modeKey)
	case faults.AlwaysContinuous && change.Target == targetNone:
		return nil, errorReply(http.StatusInternalServerError, "GeneralError", "There is no boot source %s.", targetNone)
	case faults.AlwaysContinuous && change.Target == "" && change.Mode == "" && uri == "":
		return nil, errorReply(http.StatusBadRequest, "GeneralError", "One of %s, %s and %s is missing.", targetKey, modeKey, httpURIKey)
	case s.bmc.settingsFaults.SetupOnlyOnce && next.Enabled == overrideContinuous && next.Target == Setup:
		return nil, errorReply(http.StatusInternalServerError, "GeneralError", "The target %s is only for one boot.", Setup)
	case faults.RefusesImages && uri != "":
		return nil, imageErrorReply(uri)
	case faults.DropsOverride:
		return nil, nil
	}
	return func() {
		s.jobQueued = faults.ModeWriteStartsJob && change.Mode != ""
		if faults.ResetsOmittedMode {
			change.Mode = cmp.Or(change.Mode, "Legacy")
		}
		if faults.AlwaysContinuous {
			change.Enabled = overrideContinuous
		}
		if setsURI && !faults.DropsImages {
			s.httpURI = uri
		}
		s.override = s.override.merge(change)
		s.version++
	}, nil
}

func (s *System) checkETag(r *request) *reply {
	sent := r.Header.Get("If-Match")
	if sent == "" {
		if s.bmc.faults.RequiresIfMatch {
			return errorReply(http.StatusPreconditionRequired, "PreconditionRequired", "A PATCH needs an If-Match header.")
		}
		return nil
	}
	if sent != "*" && consumeFault(&s.bmc.faults.StaleETags) {
		s.version++
	}
	if !s.bmc.acceptsETag(sent, s.etag(r.path)) {
		return errorReply(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag %s is not the resource's.", sent)
	}
	return nil
}

// acceptsETag leaves a BMC that refuses its own ETag, and yet requires one, a way to be written to.
func (b *BMC) acceptsETag(sent, own string) bool {
	if b.faults.RefusesOwnETag {
		return sent == "*" && b.faults.RequiresIfMatch
	}
	return sent == "*" || sent == own
}

func (s *System) checkProperties(r *request) *reply {
	current := s.bmc.view(r.path)
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		if name != "Boot" {
			return unwritable(current, name)
		}
	}
	change, _ := r.json["Boot"].(object)
	if len(change) == 0 {
		return errorReply(http.StatusBadRequest, "EmptyJSON", "The request sets no property.")
	}
	boot, _ := current["Boot"].(object)
	for _, name := range slices.Sorted(maps.Keys(change)) {
		if _, has := boot[name]; has && name == httpURIKey {
			continue
		}
		allowed := writableBoot[name]
		if _, has := boot[name]; !has || allowed == nil {
			return unwritable(boot, name)
		}
		if listed := texts(boot, name+allowable); listed != nil {
			allowed = listed
		}
		if value := text(change, name); !slices.Contains(allowed, value) {
			return errorReply(http.StatusBadRequest, "PropertyValueNotInList", "The value %q is not allowed for %q.", value, name)
		}
	}
	return nil
}

func unwritable(current object, name string) *reply {
	if _, has := current[name]; has {
		return errorReply(http.StatusBadRequest, "PropertyNotWritable", "The property %q is read-only.", name)
	}
	return errorReply(http.StatusBadRequest, "PropertyUnknown", "The resource has no property %q.", name)
}
