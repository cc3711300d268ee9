package scheduler

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BootNeeds is what a goal's one-time boot needs of a server.
type BootNeeds struct {
	goal lifecycle.Goal
	// Template is the boot's seed and image URL. It is nil if there is no boot.
	Template *seed.Template
}

// NewBootNeeds reads the seed's files once, for all the servers that are then judged.
func NewBootNeeds(goal lifecycle.Goal) BootNeeds {
	if goal.Boot == nil {
		return BootNeeds{}
	}
	return BootNeeds{goal: goal, Template: seed.NewTemplate(goal.Seed, goal.Boot.Image)}
}

const adviseReadAgain = "If its BMC has gained this feature since the server was registered, change the server's `revision`."

// Unmet returns why a server cannot be given the boot, or nil. A seed slot that has not been read counts as there.
func (n BootNeeds) Unmet(server *store.Server) *Reason {
	boot, facts, hasSeed := n.goal.Boot, server.Facts, n.goal.InsertsSeed()
	switch {
	case boot == nil:
		return nil
	case boot.Installs() && agentUnmet(server) != nil:
		return agentUnmet(server)
	case !slices.Contains(facts.BootDevices, boot.Device):
		return being("unable to boot from " + string(boot.Device)).withAdvice("Choose another `boot.device`. " + adviseReadAgain)
	case boot.Device == hardware.BootHTTP && (boot.Image != "" || boot.File != "") && !facts.TakesHTTPImage:
		return being("unable to accept an image URL for an http boot").withAdvice("Choose another `boot.device`. " + adviseReadAgain)
	case hasSeed && facts.SeedSlot == hardware.SeedSlotNone:
		return having("no virtual media slot for a seed").withAdvice("User data and seeds need one. " + adviseReadAgain)
	case hasSeed && facts.SeedSlot == hardware.SeedSlotAlone && boot.Device == hardware.BootCD:
		return being("unable to hold a CD and a seed at once").withAdvice("Boot such a server by `pxe` or `http`. " + adviseReadAgain)
	case server.Declared.Options.EmulateOneTimeBoot && !n.goal.Confirms():
		return having("emulate_one_time_boot and no ready_check").
			withAdvice("Add `ready_check`, `phone_home` or `boot.wait_for_power_off`: its override can be set back to disk only once the boot is confirmed.")
	}
	if why := n.Template.Unfit(server); why != nil {
		return having(why.Has).withAdvice(why.Advice)
	}
	return nil
}
