package lifecycle

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// An install is a served boot of the agent. It counts as started only when the agent is given its job, and the agent
// makes the disk bootable only once the record allows that. So the record always tells which of three things the disk
// holds: the old system, nothing that boots, or perhaps the new system.

// BeginInstall records that the agent is about to write to this disk.
func BeginInstall(server *store.Server, disk store.InstallDisk, actor Actor) error {
	boot := UnfinishedBoot(server)
	if boot == nil || !boot.Agent || !OverrideSent(server) && boot.Stage != store.BootStarted {
		return errBootChanged
	}
	boot.ImageRead, server.Binding.Disk = true, disk
	return Started(server, actor)
}

// CommitInstall records that the agent may make the disk bootable.
func CommitInstall(server *store.Server) error {
	boot := UnfinishedBoot(server)
	if boot == nil || boot.Stage != store.BootStarted {
		return errBootChanged
	}
	boot.Committed = true
	return nil
}

// InstallUnfinished reports whether the record proves that an install has begun, and has left nothing that boots.
func InstallUnfinished(server *store.Server) bool {
	boot := UnfinishedBoot(server)
	return boot != nil && boot.Agent && boot.Stage == store.BootStarted && !boot.Committed
}
