package lifecycle

import (
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// UnfinishedBoot returns the server's one-time boot that has been neither finished nor cancelled, or nil.
func UnfinishedBoot(server *store.Server) *store.PendingBoot {
	if server.Binding == nil {
		return nil
	}
	return server.Binding.Boot
}

// OverrideSent reports whether the next power-on is expected to start an installer.
func OverrideSent(server *store.Server) bool {
	boot := UnfinishedBoot(server)
	return boot != nil && (boot.Stage == store.BootArming || boot.Stage == store.BootArmed)
}

// OverrideLasts reports whether an emulated one-time boot may still be set, so that every restart would start the installer.
func OverrideLasts(server *store.Server) bool {
	boot := UnfinishedBoot(server)
	return boot != nil && boot.Continuous && boot.Stage != store.BootPrepared
}

// OverrideEnded records that the override of an emulated one-time boot has been cleared.
func OverrideEnded(server *store.Server) {
	if boot := UnfinishedBoot(server); boot != nil && (boot.Stage == store.BootStarted || boot.Stage == store.BootFailed) {
		boot.Continuous = false
	}
}

// PowerOnSent reports whether a power-on may be on its way, whatever the BMC shows.
func PowerOnSent(server *store.Server) bool { return server.Step != nil && server.Step.Name == PowerOn }

// OverrideUsed reports whether the server has started a boot that its record does not show as started.
//
// The override was set while the server was off, so if it is on now, it has used it. If it is off and the override is
// gone, only our own power-on shows that it was used: someone may have cleared it to save the disk.
func OverrideUsed(server *store.Server, observed Observed) bool {
	if !OverrideSent(server) || observed.Power == hardware.PowerUnknown || OverrideMayExpire(server) || ImageUnread(server) {
		return false
	}
	return observed.Power != hardware.PowerOff || observed.OverrideGone && PowerOnSent(server)
}

// StartSeen reports whether the server's armed boot is the one that an earlier refresh saw start. seen is the binding as it was then.
func StartSeen(server *store.Server, seen *store.Binding) bool {
	return seen != nil && seen.Boot != nil && OverrideSent(server) && seen.ClaimID == server.Binding.ClaimID && *seen.Boot == *server.Binding.Boot
}

// OverrideMayExpire reports whether the BMC may have dropped the override by itself. A start that no apply
// saw then proves nothing: the server may be running its old system.
func OverrideMayExpire(server *store.Server) bool {
	return OverrideSent(server) && server.Declared.Options.KeepBootTimeout
}

// PrepareBoot records a one-time boot at a stage before its start.
func PrepareBoot(server *store.Server, boot store.PendingBoot, actor Actor) error {
	if PowerOnSent(server) {
		return errBootChanged
	}
	boot.Attempt = server.Binding.Generation
	return transition(server, triggerPrepareBoot, actor, "", func() {
		if b := server.Binding; Unconfirmed(server) {
			b.Install.Unconfirmed = *b.Boot
		}
		server.Binding.Boot = &boot
	})
}

// A claim and its baremetal_power_state share no lease, so each makes sure that the other has not overtaken it.
var errBootChanged = problem.Errorf(problem.StalePlan, "another apply is working on its one-time boot. Wait for it to finish, then run `terraform plan` again.")

// Disarm records that the override of a boot that has not started is being cleared, or was refused.
func Disarm(server *store.Server) error {
	if PowerOnSent(server) {
		return errBootChanged
	}
	if OverrideSent(server) {
		server.Binding.Boot.Stage = store.BootPrepared
	}
	return nil
}

// SendPowerOn records a power-on: into the one-time boot for this revision, or from the disk if that is nil.
func SendPowerOn(server *store.Server, revision *string) error {
	if OverrideSent(server) != (revision != nil) || revision != nil && *revision != server.Binding.Boot.Revision {
		return errBootChanged
	}
	if revision != nil {
		server.Binding.Boot.Stage = store.BootArmed
	} else if boot := UnfinishedBoot(server); boot != nil {
		// Only a server that is off is powered on.
		boot.AwaitsPowerOff = false
	}
	if server.Binding != nil {
		server.Binding.PoweredOn = true
	}
	MarkRun(server)
	return nil
}

// NotStarted records that a power-on had no effect.
func NotStarted(server *store.Server) {
	server.Step = nil
	if server.Binding != nil {
		server.Binding.PoweredOn = false
	}
}

// Started records that the server has started, and with it the one-time boot that was armed, if any.
func Started(server *store.Server, actor Actor) error {
	server.Step = nil
	if !OverrideSent(server) {
		return nil
	}
	b, reason := server.Binding, "one-time boot"
	if b.Boot.Revision != "" {
		reason = fmt.Sprintf("one-time boot for revision %q", b.Boot.Revision)
	}
	return transition(server, triggerStartBoot, actor, reason, func() {
		MarkRun(server)
		if b.Boot.Stage = store.BootStarted; !b.Boot.Agent {
			// Another installer may put the system on any disk, and data on this one.
			b.Disk = store.InstallDisk{}
		}
		b.Install = &store.Install{Revision: new(b.Boot.Revision), KubernetesVersion: b.Boot.KubernetesVersion}
	})
}

// Waits reports whether a boot that has started has more to wait for.
func Waits(boot *store.PendingBoot) bool {
	return boot != nil && (boot.HasReadyCheck || boot.AwaitsPowerOff || boot.Served)
}

// FinishBoot ends a one-time boot that has started.
func FinishBoot(server *store.Server, actor Actor) error {
	if boot := UnfinishedBoot(server); boot == nil || boot.Stage != store.BootStarted {
		return nil
	}
	return transition(server, triggerFinishBoot, actor, "", func() { server.Binding.Boot = nil })
}

// CancelBoot ends a one-time boot whose override has been cleared.
func CancelBoot(server *store.Server, actor Actor) error {
	boot := UnfinishedBoot(server)
	if boot == nil {
		return nil
	}
	if boot.Stage != store.BootPrepared && boot.Stage != store.BootFailed {
		return errBootChanged
	}
	reason := fmt.Sprintf("the one-time boot for revision %q was cancelled before it started", boot.Revision)
	return transition(server, triggerCancelBoot, actor, reason, func() { server.Binding.Boot = takeUnconfirmed(server.Binding.Install) })
}
