package bmcsim

import (
	"net/http"
	"slices"
	"time"
)

// effect is what an accepted write does. Nil is a write that is accepted and ignored.
type effect func()

// operation is a write that a path takes.
type operation struct {
	system *System
	method string
	check  func(*request) (effect, *reply)
	reset  bool
	erase  *erase
	// media classifies a write to a virtual media slot.
	media func(*request) WriteKind
	// kind classifies any other write that its path alone tells.
	kind WriteKind
	// accepted may return another reply than the usual one, once the write has been applied.
	accepted func() *reply
	notJSON  bool
}

// operationAt is the table of all that can be written. It returns nil for any other path.
func (b *BMC) operationAt(path string) *operation {
	if path == "" {
		return nil
	}
	for _, s := range b.systems {
		switch path {
		case s.resetPath():
			return &operation{system: s, method: http.MethodPost, check: s.checkReset, reset: true}
		case s.path, s.settingsPath():
			return &operation{system: s, method: http.MethodPatch, check: s.checkPatch}
		}
		if op := s.biosOperationAt(path); op != nil {
			return op
		}
	}
	if op := b.updateOperationAt(path); op != nil {
		return op
	}
	if path == AttributesPath && b.faults.hasAttributes() {
		return &operation{system: b.System, method: http.MethodPatch, check: b.checkAttributes}
	}
	if op := b.chassisOperationAt(path); op != nil {
		return op
	}
	if op := b.eraseOperationAt(path); op != nil {
		return op
	}
	return b.mediaOperationAt(path)
}

func (b *BMC) write(r *request) *reply {
	op, faults := b.operationAt(r.path), &b.faults
	switch {
	case op == nil && b.view(r.path) == nil:
		return notFound(r.path)
	case op == nil:
		return notAllowed(r, http.MethodGet)
	case r.Method != op.method:
		return notAllowed(r, op.method)
	case faults.FailsWrites:
		return errorReply(http.StatusInternalServerError, "InternalError", "The request failed because of an internal error.")
	case op.reset && consumeFault(&faults.LoseResets):
		return &reply{}
	}
	if refusal := r.checkJSON(); refusal != nil && !op.notJSON {
		return refusal
	}
	do, refusal := op.check(r)
	if refusal != nil && refusal.deferred && faults.Tasks {
		return b.startTask(true, list(refusal.body, "error", "@Message.ExtendedInfo")[0].(object))
	}
	if refusal != nil {
		return refusal
	}
	if do != nil && !faults.TasksFail {
		do()
		r.applied = true
	}
	if op.accepted != nil && r.applied {
		if answer := op.accepted(); answer != nil {
			return answer
		}
	}
	switch {
	case op.reset && consumeFault(&faults.LoseResetReplies):
		return &reply{}
	case op.erase != nil && r.applied:
		return op.erase.accepted()
	case faults.Tasks || faults.TasksFail:
		return b.startTask(faults.TasksFail, nil)
	case faults.ErrorInSuccess:
		return &reply{status: http.StatusOK, body: errorBody(message("Success", "OK", "The request succeeded."))}
	}
	return &reply{status: http.StatusNoContent}
}

// describeWrite classifies a write by what it asks for, before it is answered.
func (b *BMC) describeWrite(r *request, now time.Time) Write {
	w := Write{Time: now, Method: r.Method, Path: r.path, Body: string(r.body), IfMatch: r.Header.Get("If-Match"), Kind: OtherWrite, Power: b.power}
	op := b.operationAt(r.path)
	if op == nil {
		return w
	}
	w.System, w.Power = op.system.path, op.system.power
	if op.reset {
		w.Kind, w.ResetType = Reset, text(r.json, "ResetType")
		return w
	}
	if op.erase != nil {
		w.Kind, w.Drive = Erase, op.system.serialOf(op.erase.drive)
		return w
	}
	if op.kind != "" {
		w.Kind = op.kind
		return w
	}
	if op.media != nil {
		w.Kind = op.media(r)
		return w
	}
	if w.Locator = locatorOf(r.json); w.Locator != "" {
		w.Kind = LocatorSet
		return w
	}
	w.Override = requestedOverride(r.json)
	switch first := text(r.json, "Attributes", firstBootKey); {
	case first != "" && first != normalBoot:
		w.Kind, w.Override.Target = OverrideSet, first
	case first == normalBoot, w.Override.Enabled == overrideDisabled, w.Override.Target == targetNone:
		w.Kind = OverrideCleared
	case w.Override.Enabled != "" || w.Override.Target != "":
		w.Kind = OverrideSet
	}
	return w
}

func (b *BMC) recordWrite(w Write) {
	b.record.writes = append(b.record.writes, w)
	// Ahead of the boot that the write may have caused.
	if hook := b.fleet.opts.OnWrite; hook != nil {
		b.pendingHooks = slices.Insert(b.pendingHooks, 0, func() { hook(b, w) })
	}
	if hook := b.afterWrite; hook != nil && w.Applied {
		b.pendingHooks = append(b.pendingHooks, func() { hook(w) })
	}
}
