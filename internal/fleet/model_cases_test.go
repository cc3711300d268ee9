package fleet_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// These sequences once broke a promise. They are spelled out, since a few seeds may not reach them.
func TestModel_KeepsThePromisesInKnownHardCases(t *testing.T) {
	t.Parallel()
	var (
		apply, destroy = applyMove(fault{}), destroyMove(fault{})
		killWhenArmed  = applyMove(fault{effect: killed, writes: 1, kind: bmcsim.OverrideSet})
		killWhenBooted = applyMove(fault{effect: killed, writes: 2, kind: bmcsim.Reset})
		failReadyCheck = applyMove(fault{effect: neverReady})
		pressPower     = powerButtonMove(0)
		revert         = (*changeRun).revert
		export         = (*changeRun).exportStore
		restore        = (*changeRun).restoreStore

		revisionB   = editMove(func(c *userConfig) { c.revision = "B" })
		ignorePower = editMove(func(c *userConfig) { c.power = store.PowerIgnore })
		powerOff    = editMove(func(c *userConfig) { c.power = store.PowerOff })
		powerOn     = editMove(func(c *userConfig) { c.power = store.PowerOn })
		noBoot      = editMove(func(c *userConfig) { c.device = "" })
		bootCD      = editMove(func(c *userConfig) { c.device = hardware.BootCD })
		readyCheck  = editMove(func(c *userConfig) { c.readyCheck = true })
		adopt       = editMove(func(c *userConfig) { c.ifRunning = store.IfRunningAdopt })
		powerState  = editMove(func(c *userConfig) { c.viaPowerState = true })
		keepRunning = editMove(func(c *userConfig) { c.onRelease = store.ReleaseKeepRunning })
		quarantine  = editMove(func(c *userConfig) { c.onRelease = store.ReleaseQuarantine })
	)
	for name, moves := range map[string][]move{
		"armed boot is reverted":        {ignorePower, bootCD, apply, revisionB, killWhenArmed, revert, apply},
		"armed boot is used by hand":    {apply, revisionB, killWhenArmed, pressPower, apply},
		"unrecorded boot is reverted":   {apply, revisionB, killWhenBooted, revert, apply},
		"added boot fails and changes":  {noBoot, powerOff, apply, bootCD, powerOn, readyCheck, failReadyCheck, revisionB, apply},
		"added boot fails and returns":  {noBoot, powerOff, apply, bootCD, powerOn, readyCheck, failReadyCheck, noBoot, apply, bootCD, revisionB, apply},
		"boot moves to the claim":       {powerState, apply, editMove(func(c *userConfig) { c.viaPowerState = false }), revisionB, apply},
		"state lacks the first boot":    {powerState, noBoot, powerOff, apply, bootCD, powerOn, apply, olderStateMove(1), revisionB, apply},
		"running server is claimed":     {pressPower, powerButtonMove(1), powerButtonMove(2), adopt, apply},
		"power state finds it running":  {powerState, adopt, powerOff, apply, pressPower, powerOn, apply},
		"failed destroy is abandoned":   {apply, destroyMove(fault{effect: wrongPassword}), apply, (*changeRun).restartMember},
		"store lacks a rollout":         {apply, export, revisionB, apply, restore},
		"store lacks the claim":         {export, apply, restore},
		"state lacks on_release":        {apply, keepRunning, apply, olderStateMove(1), destroy},
		"failed create is quarantined":  {quarantine, readyCheck, failReadyCheck},
		"two resources boot one server": {(*changeRun).bootFromBothResources},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r := playMoves(t, teststores.SQLite, moves); r.findings != nil {
				t.Error("\n" + strings.Join(r.transcript, "\n"))
			}
		})
	}
}
