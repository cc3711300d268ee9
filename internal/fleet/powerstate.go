package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// PowerSettings is what users ask of one machine's power.
type PowerSettings struct {
	Access
	Power store.Power
	store.PowerWaits
	Boot *store.Boot
}

// PowerStatus is one machine's power as it was last seen.
type PowerStatus struct {
	Grant Grant
	Observed
	Provisioning
	// Revoked means that the server has another holder now, so nothing more is written.
	Revoked bool
	// Login is the Endpoint's for next time. It is set after a write to a BMC that has no record to keep it in.
	Login string
}

func (s PowerSettings) goal() goal { return goal{power: s.Power, boot: s.Boot} }

func (m *machine) powerStatus(grant Grant) PowerStatus {
	return PowerStatus{Grant: grant, Observed: m.live(), Provisioning: provisioningOf(m.server.Annotations)}
}

func revoked(grant Grant, why error, warnings *problem.Warnings) PowerStatus {
	warnings.Add("This resource no longer powers its server", "%v\n\nNothing is written to it from here. If that is as it should be, remove this resource.", why)
	return PowerStatus{Grant: grant, Observed: notSeen, Provisioning: Provisioning{Progress: ProgressSettled}, Revoked: true}
}

// ObservePower looks at one machine's power and changes nothing. It returns ErrGone if the server is no longer registered.
func (f *Fleet) ObservePower(ctx context.Context, access Access, wait time.Duration, warnings *problem.Warnings) (PowerStatus, error) {
	grant := access.Grant
	m, _, err := f.enter(ctx, &access)
	if problem.Of(err) == problem.NoSuchServer {
		return PowerStatus{}, problem.ErrGone
	}
	if err != nil && !forbidden(err) {
		return PowerStatus{}, err
	}
	if lookErr := m.refresh(ctx, wait, warnings); lookErr != nil {
		return PowerStatus{}, lookErr
	}
	if err != nil {
		status := revoked(grant, err, warnings)
		status.Observed = m.live()
		return status, nil
	}
	return m.powerStatus(grant), nil
}

// PlanPower decides, from prior state and configuration alone, what an update of one machine's power does.
func PlanPower(before, after PowerSettings, seen PowerStatus) (Action, []problem.Warning) {
	if before.ClaimID != after.ClaimID {
		return firstPowerAction(after), BootWarning(after)
	}
	if seen.Revoked {
		return Stay, nil
	}
	action := memberAction(before.goal(), after.goal(), seen.Observed, seen.Provisioning)
	var warnings problem.Warnings
	if action == Reinstall {
		warnings.Add(WillReinstall+" ("+after.ServerName+")", "Server %s: %s", after.ServerName, reinstallDetail(store.Settings{Boot: after.Boot, MaxUnavailable: 1}, 1))
	}
	if action == Provision {
		warnings.Add(WillProvision+" ("+after.ServerName+")", "Server %s. %s", after.ServerName, ProvisionDetail)
	}
	return action, warnings.List()
}

// firstPowerAction is for a resource that has no prior look at its server. It never
// reinstalls: no plan could have said so. A revision that differs shows in the next plan.
func firstPowerAction(settings PowerSettings) Action {
	switch {
	case settings.Power == store.PowerOff:
		return PowerOff
	case settings.Boot != nil:
		return Provision
	}
	return PowerOn
}

// BootWarning announces the boot that a first use of these settings may bring.
func BootWarning(settings PowerSettings) []problem.Warning {
	if firstPowerAction(settings) != Provision || settings.ServerName == "" {
		return nil
	}
	return []problem.Warning{{Summary: WillProvision + " (" + settings.ServerName + ")", Detail: fmt.Sprintf("Server %s, unless this claim has already provisioned it. %s", settings.ServerName, ProvisionDetail)}}
}

// HoldPower brings one machine to its power state for the first time.
func (f *Fleet) HoldPower(ctx context.Context, settings PowerSettings, warnings *problem.Warnings) (PowerStatus, error) {
	settings.Grant = Grant{}
	return f.applyPower(ctx, settings, func(m *machine, g goal) error {
		if settings.Power == store.PowerOn {
			warnings.PoweredOn(m.server)
		}
		action := firstPowerAction(settings)
		if action == Provision && m.server.Annotations.Provisioned {
			action = PowerOn
		}
		return m.drive(ctx, action, g)
	})
}

// UpdatePower carries out PlanPower(before, after, seen).
func (f *Fleet) UpdatePower(ctx context.Context, before, after PowerSettings, seen PowerStatus, warnings *problem.Warnings) (PowerStatus, error) {
	if before.ClaimID != after.ClaimID {
		return f.HoldPower(ctx, after, warnings)
	}
	after.Grant = seen.Grant
	action, _ := PlanPower(before, after, seen)
	status, err := f.applyPower(ctx, after, func(m *machine, g goal) error { return m.keep(ctx, action, g, warnings) })
	if forbidden(err) {
		return revoked(seen.Grant, err, warnings), nil
	}
	return status, err
}

func (f *Fleet) applyPower(ctx context.Context, settings PowerSettings, work func(*machine, goal) error) (PowerStatus, error) {
	m, claim, err := f.enterToWrite(ctx, &settings.Access)
	if err != nil {
		return PowerStatus{}, err
	}
	defer m.close(ctx)
	m.waits = settings.PowerWaits
	g := settings.goal()
	if claim != nil {
		g.ifRunning = claim.Settings.IfRunning
	}
	err = work(m, g)
	status := m.powerStatus(settings.Grant)
	if conn, ok := m.conn.(interface{ Login() string }); ok && m.db == nil {
		status.Login = conn.Login()
	}
	return status, err
}

// PowerOffOnDestroy powers a machine off, unless it has passed out of this access's hands or its BMC is dead.
func (f *Fleet) PowerOffOnDestroy(ctx context.Context, settings PowerSettings, warnings *problem.Warnings) error {
	settings.Power, settings.Boot = store.PowerOff, nil
	_, err := f.applyPower(ctx, settings, func(m *machine, g goal) error { return m.drive(ctx, PowerOff, g) })
	if forbidden(err) || problem.IsUnreachable(err) || problem.Of(err) == problem.NoSuchServer || problem.Of(err) == problem.OtherMachine {
		warnings.Add("The server was not powered off", "%v", err)
		return nil
	}
	return err
}
