package bmcsim

import (
	"cmp"
	"net/http"
	"slices"
)

const (
	resetAction = "#ComputerSystem.Reset"
	actionInfo  = "@Redfish.ActionInfo"
)

var usualResetTypes = []string{"On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle", "PushPowerButton", "Nmi"}

func (s *System) storedReset() object {
	action, _ := lookup(s.bmc.stored(s.path), "Actions", resetAction).(object)
	return action
}

func (s *System) resetPath() string { return trimSlash(text(s.storedReset(), "target")) }

// actionInfoPath returns where the reset types are listed, or "" if not in a resource of their own.
func (s *System) actionInfoPath() string {
	own := trimSlash(text(s.storedReset(), actionInfo))
	switch {
	case s.bmc.faults.ResetTypesUnlisted:
		return ""
	case s.bmc.faults.ResetTypesInActionInfo:
		return cmp.Or(own, s.path+"/ResetActionInfo")
	}
	return own
}

func (s *System) listedResetTypes() []string {
	if s.resetTypes != nil {
		return s.resetTypes
	}
	action := s.storedReset()
	if inline := texts(action, "ResetType"+allowable); inline != nil {
		return inline
	}
	for _, parameter := range list(s.bmc.stored(trimSlash(text(action, actionInfo))), "Parameters") {
		if text(parameter, "Name") == "ResetType" {
			return texts(parameter, "AllowableValues")
		}
	}
	return usualResetTypes
}

func (s *System) allowedResetTypes() []string {
	var allowed []string
	for _, resetType := range s.listedResetTypes() {
		if resetType == "On" && s.bmc.faults.LacksOn {
			resetType = "ForceOn"
		}
		if !slices.Contains(allowed, resetType) && (resetType != "ForceOff" || !s.bmc.faults.LacksForceOff) {
			allowed = append(allowed, resetType)
		}
	}
	return allowed
}

func (s *System) withResetTypes(body object) object {
	stored, faults := s.storedReset(), &s.bmc.faults
	if stored == nil {
		return body
	}
	action := without(without(stored, actionInfo), "ResetType"+allowable)
	if path := s.actionInfoPath(); path != "" {
		action[actionInfo] = path
	}
	if stored["ResetType"+allowable] != nil && !faults.ResetTypesUnlisted && !faults.ResetTypesInActionInfo {
		action["ResetType"+allowable] = array(s.allowedResetTypes()...)
	}
	return with(body, action, "Actions", resetAction)
}

func (s *System) actionInfoView() object {
	return resource(s.actionInfoPath(), "ActionInfo.v1_1_2", object{"Parameters": []any{
		object{"Name": "ResetType", "Required": true, "DataType": "String", "AllowableValues": array(s.allowedResetTypes()...)},
	}})
}

// checkReset returns what the reset would do, or the reason to refuse it.
func (s *System) checkReset(r *request) (effect, *reply) {
	faults := &s.bmc.faults
	if faults.RefusesIfMatchOnAction && r.Header.Get("If-Match") != "" {
		return nil, errorReply(http.StatusPreconditionFailed, "PreconditionFailed", "An action takes no If-Match header.")
	}
	for name := range r.json {
		if name != "ResetType" {
			return nil, errorReply(http.StatusBadRequest, "ActionParameterUnknown", "Reset has no parameter %q.", name)
		}
	}
	resetType := text(r.json, "ResetType")
	if resetType == "" {
		return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "Reset needs the parameter %q.", "ResetType")
	}
	if !slices.Contains(s.allowedResetTypes(), resetType) {
		return nil, errorReply(http.StatusBadRequest, "ActionParameterValueNotInList", "The value %q is not allowed for %q.", resetType, "ResetType")
	}
	do, possible := s.resetEffect(resetType)
	switch {
	case !possible && faults.SameStateIs400:
		return nil, errorReply(http.StatusBadRequest, "OperationNotAllowed", "%s is not possible while power is %s.", resetType, string(s.power))
	case !possible:
		return nil, errorReply(http.StatusConflict, "ResourceInUse", "%s is not possible while power is %s.", resetType, string(s.power))
	case consumeFault(&faults.ResetConflicts):
		return nil, errorReply(http.StatusConflict, "ActionParameterValueConflict", "The parameter %q cannot have the value %q.", "ResetType", resetType)
	case consumeFault(&faults.ResetsNotReady):
		return nil, errorReply(http.StatusBadRequest, "InvalidOperationForSystemState", "The system is not ready for %s.", resetType)
	case consumeFault(&faults.ResetsBusy):
		return nil, errorReply(http.StatusInternalServerError, "GeneralError", "Another power operation is in progress.")
	case faults.IgnoresResets:
		return nil, nil
	}
	return do, nil
}

func (s *System) resetEffect(resetType string) (do effect, possible bool) {
	faults := &s.bmc.faults
	start := func() { s.startChange(On, s.bmc.transition) }
	stop := func() { s.startChange(Off, s.bmc.transition) }
	running := s.power == On || s.power == PoweringOn

	switch resetType {
	case "On", "ForceOn":
		return start, s.power == Off
	case "ForceOff":
		if s.power == PoweringOff && s.change != nil {
			return func() {}, true // Cutting power never delays a shutdown that is about to end.
		}
		return stop, s.power != Off
	case "PushPowerButton", "GracefulShutdown", "Off":
		switch {
		case s.power == Off:
			return start, resetType == "PushPowerButton"
		case faults.IgnoresGracefulShutdown:
			return nil, running
		case faults.ShutdownNeverEnds:
			return func() { s.cancelChange(); s.enter(PoweringOff) }, running
		}
		return s.askGuest(false, stop), running
	case "GracefulRestart":
		if faults.IgnoresGracefulShutdown || faults.ShutdownNeverEnds {
			return nil, running
		}
		return s.askGuest(true, start), running
	case "ForceRestart", "PowerCycle", "FullPowerCycle":
		return start, s.power != Off
	}
	return func() {}, running // Nmi and the like leave power alone.
}
