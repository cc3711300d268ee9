package lifecycle

import (
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Observed is what a BMC reported when it was last polled.
type Observed struct {
	Power hardware.PowerState
	// Halted is what the BMC reads if the machine has power and is not running.
	Halted    string
	Health    hardware.Health
	Reachable bool
	// OverrideGone means that no one-time override is waiting. It is read only for a server that is off after a power-on.
	OverrideGone bool
}

// Running reports whether the machine is on and has not halted.
func (o Observed) Running() bool { return o.Power == hardware.PowerOn && o.Halted == "" }

// Unobserved stands for a BMC that did not answer.
var Unobserved = Observed{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}

// Provisioning is what a server's record says of its holder's work. Terraform's state has all of it but PoweredOn, partly in the checkpoint.
type Provisioning struct {
	State       store.State
	Provisioned bool
	// BootRevision is nil if it was never booted, or was adopted with no boot.
	BootRevision *string
	Progress     Progress
	// Unconfirmed means that a served boot has started, and that nothing has shown that it worked.
	Unconfirmed bool
	PoweredOn   bool
	BootLeft    bool
	// OutOfService means that it is waiting for its after_ready hook.
	OutOfService bool
	Maintenance  bool
	Preparing    Preparing
}

// Progress is whether a member has a boot outstanding.
type Progress string

// The values of Progress.
const (
	ProgressSettled Progress = "settled"
	ProgressArmed   Progress = "armed"   // a one-time boot was set up, and can still be cancelled
	ProgressBooting Progress = "booting" // it has started, and is not finished
	// ProgressFailed: the server was powered on for a boot that is known not to have worked.
	ProgressFailed Progress = "failed"
	// ProgressUnconfirmed: no apply waits for its boot any more. It may be working, so it is left alone.
	ProgressUnconfirmed Progress = "unconfirmed"
	ProgressLost        Progress = "lost" // the store no longer gives the server to this claim
)

// ProvisioningOf reads a record. It counts a boot that the BMC shows to have started, which a refresh may not write down.
// The same goes for one that an earlier refresh saw start: see StartSeen.
func ProvisioningOf(server *store.Server, observed Observed, seen *store.Binding) Provisioning {
	p, b := Provisioning{State: server.State, Progress: ProgressSettled, Maintenance: server.Declared.Maintenance != ""}, server.Binding
	if p.Preparing = PreparingOf(b, server.Activity); b == nil {
		return p
	}
	p.PoweredOn, p.BootLeft, p.OutOfService = b.PoweredOn, server.BootLeft, OutOfService(*b)
	if b.Install != nil && !b.Install.Failed && !InstallUnfinished(server) {
		p.Provisioned, p.BootRevision = true, b.Install.Revision
	}
	switch {
	case b.Boot == nil:
	case OverrideUsed(server, observed), StartSeen(server, seen):
		p.Provisioned, p.BootRevision, p.Progress = true, new(b.Boot.Revision), ProgressBooting
		p.Unconfirmed = b.Boot.Served
	case b.Boot.Stage == store.BootFailed, StartedWithoutImage(server, observed), InstallUnfinished(server):
		p.Progress = ProgressFailed
	case Unconfirmed(server) && b.Boot.Abandoned:
		p.Progress, p.Unconfirmed = ProgressUnconfirmed, true
	case b.Boot.Stage == store.BootStarted:
		p.Progress, p.Unconfirmed = ProgressBooting, Unconfirmed(server)
	default:
		p.Progress = ProgressArmed
	}
	return p
}

// Started reports whether a boot has started and is not finished.
func (p Progress) Started() bool { return p == ProgressBooting || p == ProgressUnconfirmed }

// NeedsBoot reports whether the server has yet to get the one-time boot that boot asks for.
func (p Provisioning) NeedsBoot(boot *store.Boot) bool {
	if boot == nil {
		return false
	}
	return !p.Provisioned || boot.Revision != "" && p.BootRevision != nil && *p.BootRevision != boot.Revision
}

// Phase is the coarse form of a state that the first release had.
type Phase string

// The phases.
const (
	PhaseAvailable   Phase = "available"
	PhaseReserved    Phase = "reserved"
	PhaseQuarantined Phase = "quarantined"
)

// PhaseOf returns a server's phase.
func PhaseOf(server *store.Server) Phase {
	switch server.State {
	case available:
		return PhaseAvailable
	case quarantined:
		return PhaseQuarantined
	default:
		return PhaseReserved
	}
}
