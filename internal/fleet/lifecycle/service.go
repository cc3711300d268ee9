package lifecycle

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// A member with hooks is out of service from the start of before_shutdown, or from a power-on, until after_ready has
// succeeded. The record says so from before either begins, so an apply that fails or is killed leaves after_ready due.

// OutOfService reports whether a member is waiting for its after_ready hook.
func OutOfService(b store.Binding) bool {
	return b.Service.Stage == store.ServiceOut || b.Service.Stage == store.ServicePartial
}

// MayServe reports whether a hook may have given the server workloads.
func MayServe(b store.Binding) bool {
	return b.Service.Stage == store.ServiceIn || b.Service.Stage == store.ServicePartial
}

// BeginDrain records that before_shutdown is about to run.
func BeginDrain(b *store.Binding) { b.Service.Stage, b.Service.Drained = store.ServicePartial, true }

// EndDrain records that it has succeeded.
func EndDrain(b *store.Binding) { b.Service.Stage = store.ServiceOut }

// OweAfterReady records that the server is about to start. Of two reasons, the one for which the hook has more to do is kept.
func OweAfterReady(b *store.Binding, reason store.HookReason) {
	b.Service.Stage = store.ServiceOut
	if slices.Index(startReasons, reason) > slices.Index(startReasons, b.Service.Reason) {
		b.Service.Reason = reason
	}
}

var startReasons = []store.HookReason{store.ReasonPowerOn, store.ReasonRestart, store.ReasonReinstall, store.ReasonJoin}

// BeginReturn records that after_ready is about to run.
func BeginReturn(b *store.Binding) { b.Service.Stage = store.ServicePartial }

// ReturnReason returns the reason for the after_ready hook that is outstanding.
func ReturnReason(b store.Binding) store.HookReason {
	if slices.Contains(startReasons, b.Service.Reason) {
		return b.Service.Reason
	}
	return store.ReasonCancel
}

// EndReturn records that it has succeeded.
func EndReturn(b *store.Binding) { b.Service = store.Service{Stage: store.ServiceIn} }

// drains: the server may have workloads. One that has yet to get its first boot has none.
func (s situation) drains() bool {
	return s.Hooks.BeforeShutdown != nil && s.powersOff() && !s.Joining && (s.Provisioned || s.Boot == nil)
}

func (s situation) staysOn() bool { return s.running() && !s.powersOff() }

func (s situation) owesAfterReady() bool {
	comesUp := s.powersOn() || s.staysOn() && (s.finishesBoot() || s.Joining && !s.PoweredOn)
	return s.Hooks.AfterReady != nil && comesUp
}

// returnsToService leaves out a new server, whose hook waits until the whole set is up.
func (s situation) returnsToService() bool {
	switch {
	case s.Joining || s.Restart || !s.OutOfService && !s.drains() && !s.owesAfterReady():
		return false
	case s.powersOn():
		return true
	case s.finishesBoot(), s.Preparing.Begun:
		return s.staysOn()
	}
	// One that is not ready is not waited for, or no plan would ever be empty.
	return s.staysOn() && !s.Unready && !s.Unconfirmed && !s.foundRunning()
}
