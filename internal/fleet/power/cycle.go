package power

import (
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Reporter hears of each step of an action, in words for the user.
type Reporter func(message string)

func (r Reporter) report(h *host.Host, format string, args ...any) {
	r(h.Name() + ": " + fmt.Sprintf(format, args...))
}

// Cycle powers a machine off, starts it from its disk, and waits for its holder's ready check.
func (c Controller) Cycle(ctx context.Context, access Access, waits store.PowerWaits, progress Reporter, warnings *problem.Warnings) error {
	access.allowed = restartable
	h, claim, err := c.open(ctx, &access, host.Writer{Waits: waits, Warnings: warnings})
	if err != nil {
		return err
	}
	defer h.Close(ctx)
	goal := lifecycle.Goal{Power: store.PowerOn, Restart: true}
	if claim != nil {
		goal.ReadyCheck = claim.Settings.ReadyCheck
	}

	left, done, wasOff := "Its power was not changed.", "on", false
	err = h.Converge(ctx, goal, func(step store.StepName) {
		switch step {
		case lifecycle.PowerOff:
			if wasOff = h.Observed().Power == hardware.PowerOff; wasOff {
				progress.report(h, "already off, so it is only powered on")
			} else {
				progress.report(h, "powering off")
			}
			left = "The BMC had not reported it off yet. If the power-off reached the BMC, the machine will go off and stay off."
		case lifecycle.WaitTurn:
			if left = "The machine is off. Invoke the action again to power it on."; !wasOff {
				progress.report(h, "off; powering on")
			}
		case lifecycle.WaitReady:
			progress.report(h, "on; waiting for the ready check of claim %s", claim.Name)
			left, done = "The machine was restarted, and is left on.", "ready"
		}
	})
	if err == nil {
		warnings.PoweredOn(h.Server())
		progress.report(h, "%s", done)
		return nil
	}
	if lifecycle.PowerOnSent(h.Server()) {
		left = "The machine was off, and may still be. A power-on was sent, but the BMC had not reported it on yet."
	}
	if ctx.Err() != nil {
		return problem.Errorf(problem.RestartInterrupted, "the restart of %s was stopped before it was done. %s", h.Name(), left)
	}
	return fmt.Errorf("%w\n\n%s", err, left)
}

// restartable returns why a held server must not get a plain boot now, or nil.
func restartable(server *store.Server, claim *store.Claim) error {
	switch {
	case claim.Operation != nil:
		return problem.Errorf(problem.ClaimBusy, "server %s is held by claim %s, and an apply is working on that claim in workspace %s. Wait for it to end. "+
			"If it was killed, apply there again first.", server.Name, claim.Name, claim.Workspace)
	case server.State == store.StateDeprovisioning:
		return problem.Errorf(problem.NotHolder, "server %s is being released by claim %s. Destroy the claim again, or apply it to keep it.", server.Name, claim.Name)
	case claim.Settings.Power == store.PowerOff:
		return problem.Errorf(problem.PowerNotIgnored, "server %s is held by claim %s with power = \"off\", and a restart would leave it on. "+
			"To start it, change the claim's `power`.", server.Name, claim.Name)
	case server.Binding.Preparation != nil:
		return problem.Errorf(problem.BootUnfinished, "server %s is in the middle of a change of firmware or BIOS settings for claim %s. "+
			"Apply that claim's configuration to finish it first.", server.Name, claim.Name)
	case lifecycle.UnfinishedBoot(server) != nil && !server.Binding.Boot.Abandoned:
		return problem.Errorf(problem.BootUnfinished, "server %s is in the middle of a one-time boot for claim %s, and a restart could interrupt its installation. "+
			"Apply that claim's configuration to finish the boot first.", server.Name, claim.Name)
	case lifecycle.GoalAt(claim.Settings, claim.IndexOf(server)).NeedsBoot(lifecycle.ProvisioningOf(server, lifecycle.Unobserved, nil)):
		return problem.Errorf(problem.BootUnfinished, "server %s has not yet had the boot that claim %s asks for, and a restart would start whatever is on its disk. "+
			"Apply that claim's configuration first.", server.Name, claim.Name)
	}
	return nil
}
