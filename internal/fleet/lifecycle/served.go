package lifecycle

import (
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// A served boot depends on URLs of the apply that set it up: an image, a seed or phone_home. If that apply ends before
// the boot is confirmed, the record alone must say whether the server may be working.

// ImageUnread reports whether the record proves that the unfinished boot has run no installer.
func ImageUnread(server *store.Server) bool {
	boot := UnfinishedBoot(server)
	return boot != nil && boot.ServesImage && !boot.ImageRead
}

// StartedWithoutImage reports whether the holder's power-on has started something other than the served image.
func StartedWithoutImage(server *store.Server, observed Observed) bool {
	running := observed.Power != hardware.PowerUnknown && observed.Power != hardware.PowerOff
	return running && OverrideSent(server) && PowerOnSent(server) && ImageUnread(server)
}

// Unconfirmed reports whether a served boot has started, and nothing has shown that it worked.
func Unconfirmed(server *store.Server) bool {
	boot := UnfinishedBoot(server)
	return boot != nil && boot.Stage == store.BootStarted && (boot.Served || boot.Unready) && !boot.Confirmed && !InstallUnfinished(server)
}

// StopWaiting has a boot that has started wait for its ready check, without any apply waiting for it.
func StopWaiting(boot *store.PendingBoot) {
	if boot.Stage == store.BootStarted {
		boot.Unready, boot.Abandoned, boot.Confirmed = true, true, false
	}
}

// takeUnconfirmed returns the boot that is outstanding again once its successor is cancelled, or nil. Its URLs and its override are gone.
func takeUnconfirmed(install *store.Install) *store.PendingBoot {
	if install == nil || install.Unconfirmed.Stage == "" {
		return nil
	}
	boot := install.Unconfirmed
	boot.Abandoned, boot.Continuous, install.Unconfirmed = true, false, store.PendingBoot{}
	return &boot
}

// FailBoot records that a boot for which the server was powered on did not work.
func FailBoot(server *store.Server, actor Actor, why string) error {
	boot := UnfinishedBoot(server)
	if boot == nil || boot.Stage == store.BootFailed {
		return nil
	}
	return transition(server, triggerFailBoot, actor, fmt.Sprintf("the one-time boot for revision %q failed: %s", boot.Revision, why), func() {
		if boot.Stage == store.BootStarted {
			server.Binding.Install.Failed = true
		}
		boot.Stage, server.Step = store.BootFailed, nil
	})
}

// ExplainUnconfirmed says why a server is left alone after a served boot that was cut off, and what ends that.
func ExplainUnconfirmed(goal Goal) string {
	accept := "Once its `ready_check` passes, the next apply accepts the boot, unless the server is known to have missed its seed or a part of its image."
	if goal.ReadyCheck == nil {
		accept = "To accept the boot, add a `ready_check` that passes."
	}
	if goal.WaitsForPowerOff() && !goal.Boot.Installs() {
		accept += " The ready check does not count until the installer has powered off, because the installer itself may be answering it. " +
			"If the console shows the installed system, remove `boot.wait_for_power_off`, or power the server off and apply."
	}
	return "The apply that booted it ended before the boot was confirmed. The server may be in use, so it is not booted again, but it does not count as ready. " + accept +
		" To reinstall it, change `" + goal.Boot.Attribute() + ".revision`. In a pool, add it to `exclude` to replace it."
}
