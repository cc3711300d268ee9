package scheduler

import (
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// WipeMethod returns what would wipe a server, or why nothing can. Drives that have not been read count as ones that the BMC can erase.
func WipeMethod(server *store.Server, wanted store.WipeMethod) (store.WipeMethod, *Reason) {
	byBMC, noAgent := server.Facts.SecureErase != hardware.SecureEraseNotAll, agentUnmet(server)
	if listed := len(server.Facts.Hardware.Drives); listed > 0 && listed < server.AgentDisks {
		byBMC = false
	}
	switch {
	case byBMC && wanted != store.WipeByAgent:
		return store.WipeByBMC, nil
	case wanted == store.WipeByBMC:
		return "", being("unable to erase every drive from the BMC").withAdvice("With the wipe method \"auto\", the agent wipes such a server.")
	case noAgent == nil:
		return store.WipeByAgent, nil
	case wanted == store.WipeByAgent:
		return "", noAgent
	}
	const noErase = "unable to erase every drive from the BMC, and "
	return "", &Reason{One: "is " + noErase + noAgent.One, many: "are " + noErase + noAgent.many, advice: noAgent.advice}
}

// wipeUnmet returns why a claim with these settings could not wipe a server, or nil.
func (c Criteria) wipeUnmet(server *store.Server) *Reason {
	if c.OnRelease != store.ReleaseWipe {
		return nil
	}
	method, why := WipeMethod(server, c.Wipe.Method)
	if method == store.WipeByAgent && c.NoAgent != nil {
		return having("drives that only the agent can wipe").withAdvice("For `on_release = \"wipe\"`, " + c.NoAgent.Error())
	}
	return why
}

// agentUnmet returns why a server cannot run the agent, or nil.
func agentUnmet(server *store.Server) *Reason {
	switch _, why := seed.AgentNetwork(server); {
	case !slices.Contains(server.Facts.BootDevices, hardware.BootCD):
		return having("no virtual CD to boot the agent from").withAdvice("The agent needs Redfish virtual media. " + adviseReadAgain)
	case server.Facts.Identity == hardware.Identity{}:
		return having("no UUID or serial number for the agent to identify it by").withAdvice("The agent gets a job only on the machine that was registered.")
	case why != nil:
		return having(why.Has).withAdvice(why.Advice)
	}
	return nil
}
