package lifecycle

import (
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// A write whose reply was lost may be decided again on its own result, so each of these is safe to repeat.

// Bind gives an available server to a claim.
func Bind(server *store.Server, binding store.Binding, actor Actor, reason string) error {
	if server.NeedsWipe != "" {
		return errors.New("it needs a wipe, so it cannot be claimed")
	}
	return transition(server, triggerBind, actor, reason, func() { bind(server, binding) })
}

func bind(server *store.Server, binding store.Binding) {
	binding.FirstEpoch, binding.Generation = binding.Epoch, server.Generation
	server.Binding, server.Step, server.BootLeft = &binding, nil, server.BootLeft || server.HasMedia()
}

// Adopt counts a server as provisioned as it is, at the revision that RevisionToRecord gives.
func Adopt(server *store.Server, boot *store.Boot, actor Actor) error {
	b := server.Binding
	if b.Install == nil {
		err := transition(server, triggerAdopt, actor, "counted as provisioned without a boot", func() { b.Install = &store.Install{Adopted: true} })
		if err != nil {
			return err
		}
	}
	MarkRun(server)
	b.Install.Failed = false
	if revision := RevisionToRecord(b.Install.Revision, boot); revision != nil {
		b.Install.Revision = revision
	}
	return nil
}

// RevisionToRecord returns what an adoption records in place of a server's revision, or nil if it keeps that.
// A boot without a revision erases none: another resource may go by it, and would reinstall the server.
func RevisionToRecord(recorded *string, boot *store.Boot) *string {
	if boot == nil || recorded != nil && (boot.Revision == "" || boot.Revision == *recorded) {
		return nil
	}
	return new(boot.Revision)
}

// BeginRelease records how a held server is to be freed.
func BeginRelease(server *store.Server, release store.Release, actor Actor) error {
	b := server.Binding
	return transition(server, triggerBeginRelease, actor, "", func() { b.Release = &release })
}

// CancelRelease keeps a member whose release did not finish.
func CancelRelease(server *store.Server, actor Actor) error {
	if server.Binding.Release == nil {
		return nil
	}
	return transition(server, triggerCancelRelease, actor, "", func() { server.Binding.Release = nil })
}

// Unbind ends a release. The server is quarantined if the release asks for that, if failure is not empty, or if it still needs a wipe.
func Unbind(server *store.Server, actor Actor, failure string) error {
	b := server.Binding
	if b.Release == nil {
		return transition(server, triggerUnbind, actor, "", func() {})
	}
	outcome, reason := ReleaseOutcome(*b, *b.Release), b.Release.Reason
	need, quarantine := NeedsWipe(server), server.Quarantine
	if b.Wiped != "" {
		quarantine = nil
	}
	switch {
	case failure != "":
		reason = failure
	case need != "" && !outcome.Quarantine:
		reason = fmt.Sprintf("it needs a %s wipe, and has not had one: %s", need, reason)
	case outcome.Untouched:
		reason = "handed back untouched: " + reason
	case b.Release.Rollback:
		reason = "handed back: " + reason
	}
	if outcome.Quarantine || failure != "" || need != "" && quarantine == nil {
		quarantine = &store.Quarantine{Reason: reason, Since: actor.Time}
	}
	trigger := triggerUnbind
	if quarantine != nil {
		trigger = triggerQuarantine
	}
	return transition(server, trigger, actor, reason, func() {
		keepDisks(server)
		if !outcome.Untouched {
			server.LastHolder = b.ClaimID
		}
		// Only a release that failed can leave an unfinished boot's override set.
		server.BootLeft = server.BootLeft || failure != "" && b.Boot != nil
		server.Binding, server.Step, server.Quarantine = nil, nil, quarantine
	})
}

// Outcome is how a release leaves a server, if its BMC does as it is asked.
type Outcome struct {
	// Untouched means that its BMC is not contacted.
	Untouched  bool
	PowerOff   bool
	Wipe       bool
	Quarantine bool
	// Preparing means that work on its firmware or settings is not finished.
	Preparing bool
	// Drains means that a before_shutdown hook is to run.
	Drains bool
	// Erasing means that the BMC may be erasing a drive. The wipe then powers the server off, once that has ended.
	Erasing bool
}

// ReleaseOutcome applies a release's policy. A rollback never wipes, powers off only what the claim powered on, and quarantines only what it booted.
func ReleaseOutcome(b store.Binding, release store.Release) Outcome {
	quarantine := release.OnRelease == store.ReleaseQuarantine
	if !release.Rollback {
		return Outcome{PowerOff: release.OnRelease != store.ReleaseKeepRunning, Wipe: release.OnRelease == store.ReleaseWipe, Quarantine: quarantine}
	}
	booted := b.Install != nil && !b.Install.Adopted
	return Outcome{Untouched: !b.Written, PowerOff: b.PoweredOn || PreparingOf(&b, store.Activity{}).InSetup, Quarantine: release.Faulty || booted && (quarantine || b.OnRelease == store.ReleaseQuarantine)}
}

// Quarantine withholds a server that is available.
func Quarantine(server *store.Server, quarantine store.Quarantine, actor Actor) error {
	return transition(server, triggerQuarantine, actor, quarantine.Reason, func() { server.Quarantine = &quarantine })
}

// ClearQuarantine makes a server available, if it is quarantined.
func ClearQuarantine(server *store.Server, actor Actor, reason string) error {
	if server.Quarantine == nil {
		return nil
	}
	return transition(server, triggerClear, actor, reason, func() { server.Quarantine = nil })
}

// Recover sets a server's holder and quarantine to what Terraform's state shows.
func Recover(server *store.Server, binding *store.Binding, quarantine *store.Quarantine, actor Actor) error {
	return transition(server, TriggerRecover, actor, "the store was brought up to date from Terraform's state", func() {
		if was := server.Binding; was != nil && (binding == nil || binding.ClaimID != was.ClaimID) {
			keepDisks(server)
		}
		server.Binding, server.Quarantine = binding, quarantine
	})
}
