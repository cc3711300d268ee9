package fleet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Reporter hears of each step of an action, in words for the user.
type Reporter func(message string)

func (r Reporter) tell(m *machine, format string, args ...any) {
	r(m.title() + ": " + fmt.Sprintf(format, args...))
}

func (m *machine) title() string { return cmp.Or(m.server.Name, m.server.Declared.Address) }

// PowerCycle powers a machine off, starts it from its disk, and waits for its holder's ready check.
func (f *Fleet) PowerCycle(ctx context.Context, access Access, waits store.PowerWaits, progress Reporter, warnings *problem.Warnings) error {
	access.purpose = toRestart
	m, claim, err := f.enterToWrite(ctx, &access)
	if err != nil {
		return err
	}
	defer m.close(ctx)
	m.waits, m.warnings = waits, warnings
	if _, err := m.catchUp(ctx); err != nil {
		return m.cutShort(ctx, err, "Its power was not changed.")
	}
	if m.off() {
		progress.tell(m, "already off, so it is only powered on")
	} else {
		progress.tell(m, "powering off")
		if err := m.powerOff(ctx); err != nil {
			return m.cutShort(ctx, err, "It was not seen off. If a power-off reached it, it will go off and stay off.")
		}
		progress.tell(m, "off; powering on")
	}
	if err := m.start(ctx, nil); err != nil {
		if m.server.Annotations.PowerOnSent {
			return m.cutShort(ctx, err, "The machine was off, and may still be: a power-on was sent, but it was not seen on.")
		}
		return m.cutShort(ctx, err, "The machine is off. Invoke the action again to power it on.")
	}
	warnings.PoweredOn(m.server)
	if claim == nil || claim.Settings.ReadyCheck == nil {
		progress.tell(m, "on")
		return nil
	}
	progress.tell(m, "on; waiting for the ready check of claim %s", claim.Name)
	if err := m.awaitReady(ctx, claim.Settings.ReadyCheck); err != nil {
		return m.cutShort(ctx, err, "The machine was restarted, and is left on.")
	}
	progress.tell(m, "ready")
	return nil
}

// cutShort adds to an error how it leaves the machine.
func (m *machine) cutShort(ctx context.Context, err error, left string) error {
	if ctx.Err() != nil {
		return problem.Errorf(problem.RestartInterrupted, "the restart of %s was stopped before it was done. %s", m.title(), left)
	}
	return fmt.Errorf("%w\n\n%s", err, left)
}

// restartable returns why a held server must not get a plain boot now, or nil.
func restartable(server *store.Server, claim *store.Claim) error {
	a := server.Annotations
	switch {
	case claim.Operation != nil:
		return problem.Errorf(problem.ClaimBusy, "server %s is held by claim %s, on which an apply is working, in workspace %s. "+
			"Wait for it to end. If it was killed, apply there again first.", server.Name, claim.Name, claim.Workspace)
	case server.Binding.Leaving != "":
		return problem.Errorf(problem.NotHolder, "server %s is being released by claim %s.", server.Name, claim.Name)
	case claim.Settings.Power == store.PowerOff:
		return problem.Errorf(problem.PowerNotIgnored, "server %s is held by claim %s with power = \"off\", and a restart would leave it on. "+
			"To start it, change the claim's `power`.", server.Name, claim.Name)
	case a.Stage == store.StageArmed || a.Stage == store.StageResetSent || a.AwaitingReady:
		return problem.Errorf(problem.BootUnfinished, "server %s is in the middle of a one-time boot for claim %s, and a restart could cut its installation short. "+
			"Apply that claim's configuration to finish the boot first.", server.Name, claim.Name)
	case bootDue(claim.Settings.Boot, a.Provisioned, a.Revision):
		return problem.Errorf(problem.BootUnfinished, "server %s has yet to get the boot that claim %s asks for, and a restart would start whatever its disk holds. "+
			"Apply that claim's configuration first.", server.Name, claim.Name)
	}
	return nil
}
