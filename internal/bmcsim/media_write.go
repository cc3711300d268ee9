package bmcsim

import (
	"maps"
	"net/http"
	"slices"
)

var insertParameters = []string{"Image", "Inserted", "WriteProtected", "TransferMethod", "TransferProtocolType", "UserName", "Password"}

var transferProtocols = []string{"CIFS", "FTP", "SFTP", "HTTP", "HTTPS", "NFS", "SCP", "TFTP"}

// mediaOperationAt returns the write to a slot that a path takes, or nil.
func (b *BMC) mediaOperationAt(path string) *operation {
	for _, s := range b.slots {
		op := &operation{system: s.system, method: http.MethodPost}
		switch actions := s.actions(); {
		case s.absent():
			continue
		case path == trimSlash(text(actions, insertAction, "target")):
			op.check, op.media = s.checkInsert, func(*request) WriteKind { return MediaInserted }
		case path == trimSlash(text(actions, ejectAction, "target")):
			op.check, op.media = s.checkEject, func(*request) WriteKind { return MediaEjected }
		case path == s.path && s.allowsPatch():
			op.method, op.check, op.media = http.MethodPatch, s.checkPatch, patchKind
		default:
			continue
		}
		return op
	}
	return nil
}

func (s *slot) allowsPatch() bool {
	return len(s.actions()) == 0 && !s.system.bmc.faults.MediaReadOnly
}

func (s *slot) allow() string {
	if s.allowsPatch() {
		return "GET, HEAD, PATCH"
	}
	return "GET, HEAD"
}

func (s *slot) precedesAnotherCD() bool {
	return s.takesCD && slices.ContainsFunc(s.system.bmc.slots, func(other *slot) bool { return other.takesCD && other.path > s.path })
}

func patchKind(r *request) WriteKind {
	if text(r.json, "Image") == "" {
		return MediaEjected
	}
	return MediaInserted
}

func (s *slot) checkPatch(r *request) (effect, *reply) {
	b, sent := s.system.bmc, r.Header.Get("If-Match")
	if sent != "" && consumeFault(&b.faults.StaleETags) {
		s.version++
	}
	switch {
	case sent == "" && b.faults.RequiresIfMatch:
		return nil, errorReply(http.StatusPreconditionRequired, "PreconditionRequired", "A PATCH needs an If-Match header.")
	case sent != "" && !b.acceptsETag(sent, s.etag()):
		return nil, errorReply(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag %s is not the resource's.", sent)
	case b.faults.MediaByPatch && s.precedesAnotherCD():
		return nil, errorReply(http.StatusBadRequest, "PropertyNotWritable", "The property %q is read-only.", "Image")
	case patchKind(r) == MediaEjected:
		return s.eject()
	}
	return s.checkInsert(r)
}

func (s *slot) checkInsert(r *request) (effect, *reply) {
	faults, image := &s.system.bmc.faults, text(r.json, "Image")
	for _, name := range slices.Sorted(maps.Keys(r.json)) {
		if !slices.Contains(insertParameters, name) || faults.RefusesInserted && (name == "Inserted" || name == "WriteProtected") {
			return nil, errorReply(http.StatusBadRequest, "ActionParameterUnknown", "There is no parameter %q.", name)
		}
		if r.json[name] == "" {
			return nil, errorReply(http.StatusBadRequest, "ActionParameterValueFormatError", "The parameter %q cannot be empty.", name)
		}
	}
	switch {
	case faults.RefusesIfMatchOnAction && r.Method == http.MethodPost && r.Header.Get("If-Match") != "":
		return nil, errorReply(http.StatusPreconditionFailed, "PreconditionFailed", "An action takes no If-Match header.")
	case image == "":
		return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "The parameter %q is needed.", "Image")
	case faults.NeedsProtocol && r.json["TransferProtocolType"] == nil:
		return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "The parameter %q is needed.", "TransferProtocolType")
	case r.json["TransferProtocolType"] != nil && !slices.Contains(transferProtocols, text(r.json, "TransferProtocolType")):
		return nil, errorReply(http.StatusBadRequest, "ActionParameterValueNotInList", "The value is not allowed for %q.", "TransferProtocolType")
	case faults.NeedsShareLogin && r.json["UserName"] == nil:
		return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "The parameter %q is needed.", "UserName")
	case faults.NeedsShareLogin && r.json["Password"] == nil:
		return nil, errorReply(http.StatusBadRequest, "ActionParameterMissing", "The parameter %q is needed.", "Password")
	case faults.ConsoleSlotsFirst && s.precedesAnotherCD():
		return nil, errorReply(http.StatusBadRequest, "GeneralError", "This device can be mapped only from the console.")
	case consumeFault(&faults.FailsInserts):
		return nil, errorReply(http.StatusInternalServerError, "InternalError", "The request failed because of an internal error.")
	case s.inserted:
		return nil, s.inUse()
	case faults.OneMedium && len(s.others()) > 0:
		return nil, errorReply(http.StatusBadRequest, "MaximumSessionsReached", "Only one image can be attached, and %s is.", s.others()[0].image)
	case faults.RefusesImages:
		return nil, imageErrorReply(image)
	case faults.DropsImages:
		return nil, nil
	}
	if refusal := s.probe(r, image); refusal != nil {
		return nil, refusal
	}
	return func() {
		if faults.SwapsMedia {
			for _, other := range s.others() {
				other.mount("")
			}
		}
		s.mount(image)
	}, nil
}

func (s *slot) inUse() *reply {
	return errorReply(http.StatusConflict, "ResourceInUse", "The slot already holds %s.", s.image)
}

// imageErrorReply is the one refusal that a BMC with tasks gives only at a task's end.
func imageErrorReply(image string) *reply {
	refusal := errorReply(http.StatusBadRequest, "CouldNotEstablishConnection", "There is no way to reach %s from here.", image)
	refusal.deferred = true
	return refusal
}

func (s *slot) checkEject(r *request) (effect, *reply) {
	if len(r.json) > 0 {
		return nil, errorReply(http.StatusBadRequest, "ActionParameterUnknown", "EjectMedia has no parameters.")
	}
	return s.eject()
}

func (s *slot) eject() (effect, *reply) {
	if !s.inserted && s.system.bmc.faults.EmptyEjectFails {
		return nil, errorReply(http.StatusInternalServerError, "GeneralError", "No virtual media is connected.")
	}
	return func() { s.mount("") }, nil
}
