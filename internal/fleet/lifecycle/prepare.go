package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Preparing a server gives it its firmware, BIOS settings and secure boot state. All but a BMC's own firmware is written
// while the server is off, and takes effect in the next boot. So a server that is on while the record has something
// outstanding may be in the middle of applying it, and must keep its power.

// DefaultPrepareTimeout is how long a flash, or a boot that applies changes, may take, unless prepare_timeout says otherwise.
const DefaultPrepareTimeout = time.Hour

// maxFlashes is how many images a server's record remembers.
const maxFlashes = 32

// Need is what it takes to give a server its baseline.
type Need int

// The needs, from the least to the most.
const (
	NeedsNothing Need = iota
	NeedsBMCUpdate
	NeedsRestart
)

// Preparing is what a record has outstanding of that work.
type Preparing struct {
	Begun, WasOn, InSetup bool
	// Writing and Staged mean that some flash is at that stage.
	Writing, Staged bool
}

// PreparingOf reads a record's parts. The binding may be nil.
func PreparingOf(b *store.Binding, activity store.Activity) (p Preparing) {
	if b != nil && b.Preparation != nil {
		p = Preparing{Begun: true, WasOn: b.Preparation.WasOn, InSetup: b.Preparation.InSetup}
	}
	for _, flash := range activity.Flashes {
		p.Writing, p.Staged = p.Writing || flash.Stage == store.FlashWriting, p.Staged || flash.Stage == store.FlashStaged
	}
	return p
}

// Outstanding reports whether firmware may be at work, or may be in the next boot.
func (p Preparing) Outstanding() bool { return p.Begun || p.Writing || p.Staged }

// BeginPreparing records that a server's firmware or settings are about to be changed.
func BeginPreparing(server *store.Server, running bool, timeout time.Duration, actor Actor) error {
	if p := server.Binding.Preparation; p != nil {
		p.WasOn, p.Timeout = p.WasOn || running, timeout
		return nil
	}
	return transition(server, triggerBeginPreparing, actor, "", func() { server.Binding.Preparation = &store.Preparation{WasOn: running, Timeout: timeout} })
}

// FinishPreparing records that nothing of the holder's is pending.
func FinishPreparing(server *store.Server, actor Actor) error {
	if server.Binding.Preparation == nil {
		return nil
	}
	return transition(server, triggerFinishPreparing, actor, "", func() { server.Binding.Preparation = nil })
}

// FlashOf returns the record of an image that a server has been given, or nil.
func FlashOf(server *store.Server, sha256 string) *store.Flash {
	if i := slices.IndexFunc(server.Flashes, func(f store.Flash) bool { return f.SHA256 == sha256 }); i >= 0 {
		return &server.Flashes[i]
	}
	return nil
}

// BeginFlash records an image that is about to be sent. It takes the place of one that is staged for the same component.
func BeginFlash(server *store.Server, flash store.Flash) {
	ForgetFlash(server, flash.SHA256)
	server.Flashes = slices.DeleteFunc(server.Flashes, func(f store.Flash) bool { return f.Component == flash.Component && f.Stage == store.FlashStaged })
	server.Flashes = append(server.Flashes[max(0, len(server.Flashes)-maxFlashes+1):], flash)
}

// ForgetFlash is for an image that the BMC did not take.
func ForgetFlash(server *store.Server, sha256 string) {
	server.Flashes = slices.DeleteFunc(server.Flashes, func(f store.Flash) bool { return f.SHA256 == sha256 })
}

// ForgetEndedFlashes lets a server that has been repaired be given the same images again.
func ForgetEndedFlashes(server *store.Server) {
	server.Flashes = slices.DeleteFunc(server.Flashes, func(f store.Flash) bool { return f.Stage == store.FlashDone || f.Stage == store.FlashFailed })
}

// AdvanceFlash records the stage that a flash has come to, and an event if that is its end.
func AdvanceFlash(server *store.Server, sha256 string, stage store.FlashStage, failure string, actor Actor) {
	flash := FlashOf(server, sha256)
	if flash == nil || flash.Stage == stage {
		return
	}
	flash.Stage, flash.Failure = stage, failure
	switch what := fmt.Sprintf("%s to %s", flash.Component, flash.Version); stage { //nolint:exhaustive // The others are no end.
	case store.FlashDone:
		addEvent(server, server.Binding, "firmware_updated", what, actor)
	case store.FlashFailed:
		addEvent(server, server.Binding, "firmware_failed", what+": "+failure, actor)
	}
}

// prepares: the server gets its baseline now. That waits while it is to be off, and while an installer may be at work.
// A running server that has just been adopted is left for a plan that can name it.
func (s situation) prepares() bool {
	installing := !s.boots() && (s.Progress.Started() || s.wantsBoot() && !s.Provisioned && !s.adopts())
	return s.Need != NeedsNothing && s.Power != store.PowerOff && s.known() && !installing && (!s.Joining || !s.running() || s.takesOver())
}

// takesOver: a server that was found running is powered off for its new holder.
func (s situation) takesOver() bool {
	return s.foundRunning() && s.IfRunning == store.IfRunningPowerOff
}

func (s situation) restarts() bool { return s.prepares() && s.Need == NeedsRestart }

// resumesRunning: power = "ignore" does not leave a server off that was running before it was prepared.
func (s situation) resumesRunning() bool {
	return s.Power == store.PowerIgnore && s.Claim && !s.Joining && (s.restarts() && s.running() || s.Preparing.WasOn)
}

// appliesOnDiskBoot: the server has this holder's system, so one boot can apply the changes and bring it back.
func (s situation) appliesOnDiskBoot() bool { return s.restarts() && s.bootsFromDisk() && !s.Joining }

// endsPreparing holds for an earlier attempt's work too, whether or not that is still wanted.
func (s situation) endsPreparing() bool {
	outstanding := s.Preparing.Begun || s.Preparing.Writing || s.Preparing.Staged && s.running()
	return s.prepares() || s.Claim && s.known() && outstanding
}

func (s situation) endsPreparingWhenReady() bool {
	return s.endsPreparing() && !s.boots() && !s.Joining
}

// leavesSetup is for a server that an earlier attempt left in its firmware's set-up. All other steps take that for off.
func (s situation) leavesSetup() bool { return s.Claim && s.Preparing.InSetup && s.known() }

func newSituation(goal Goal, power hardware.PowerState, p Provisioning) situation {
	s := situation{Goal: goal, Provisioning: p, power: power}
	if s.leavesSetup() {
		s.power = hardware.PowerOff
	}
	return s
}
