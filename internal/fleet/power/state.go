package power

import (
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Settings is what users ask of one machine's power.
type Settings struct {
	Access
	Power store.Power
	store.PowerWaits
	Boot       *store.Boot
	ReadyCheck *store.ReadyCheck

	// firstBoot is set for an apply whose plan expected to give the server its first one-time boot.
	firstBoot bool
}

// Status is one machine's power as it was last seen.
type Status struct {
	Grant Grant
	lifecycle.Observed
	lifecycle.Provisioning
	// Revoked means that the right to the server is lost, so nothing more is written.
	Revoked bool
	// Login is the Endpoint's for next time. It is set after a write to a BMC that has no record to keep it in.
	Login string
}

func (s Settings) goal() lifecycle.Goal {
	return lifecycle.Goal{Power: s.Power, Boot: s.Boot, ReadyCheck: s.ReadyCheck}
}

// access is the right to hold the power state, which a holder must have left to others.
func (s Settings) access() *Access {
	access := s.Access
	access.allowed = func(server *store.Server, claim *store.Claim) error {
		if claim.Settings.Power != store.PowerIgnore {
			return problem.Errorf(problem.PowerNotIgnored, "server %s is held by claim %s with power = %q. Give the claim `power = \"ignore\"`, "+
				"so that only one resource manages the power.",
				server.Name, claim.Name, claim.Settings.Power)
		}
		return nil
	}
	return &access
}

func statusOf(h *host.Host, grant Grant) Status {
	grant.Checkpoint = recovery.Checkpoint(nil, []*store.Server{h.Server()})
	return Status{Grant: grant, Observed: h.Observed(), Provisioning: h.Provisioning()}
}

func (c Controller) revoked(ctx context.Context, grant Grant, why error, warnings *problem.Warnings) (_ Status, err error) {
	warnings.Add("This resource no longer powers its server", "%v\n\nThis resource no longer sends anything to the server's BMC. If that is intended, remove the resource.", why)
	grant.Checkpoint, err = recovery.Revoke(ctx, c.DB, grant.Checkpoint)
	return Status{Grant: grant, Observed: lifecycle.Unobserved, Provisioning: lifecycle.Provisioning{Progress: lifecycle.ProgressSettled}, Revoked: true}, err
}

// Observe polls one machine and changes nothing. It returns problem.ErrGone if the server is no longer registered.
func (c Controller) Observe(ctx context.Context, settings Settings, prior Status, wait time.Duration, warnings *problem.Warnings) (Status, error) {
	access := settings.access()
	h, _, err := c.open(ctx, access, host.Writer{Warnings: warnings})
	if problem.Of(err) == problem.NoSuchServer {
		return Status{}, problem.ErrGone
	}
	if err != nil && !forbidden(err) {
		return Status{}, err
	}
	if err == nil && prior.Revoked && settings.ClaimID == "" && settings.Grant.LastHolder == nil {
		// The first release pinned nothing, so only the state knows of the loss.
		err = lostToClaim(settings.ServerName)
	}
	h.Recall(prior.Grant.Checkpoint, prior.Progress)
	if err := h.Refresh(ctx, wait, warnings); err != nil {
		return Status{}, err
	}
	if err != nil {
		status, err := c.revoked(ctx, settings.Grant, err, warnings)
		status.Observed = h.Observed()
		return status, err
	}
	// Only an apply ties the resource to an owner.
	access.Grant.Owner = settings.Grant.Owner
	status := statusOf(h, access.Grant)
	if status.Unconfirmed {
		status.Provisioning, _ = h.Readiness(ctx, status.Observed, settings.goal())
	}
	return status, nil
}

// Create brings one machine to its power state for the first time. It never reinstalls, since no plan could have said so.
// A revision that differs shows in the next plan.
func (c Controller) Create(ctx context.Context, settings Settings, warnings *problem.Warnings) (Status, error) {
	settings.Grant, settings.firstBoot = Grant{}, true
	return c.apply(ctx, settings, warnings, func(h *host.Host, goal lifecycle.Goal) error {
		if settings.Power == store.PowerOn {
			warnings.PoweredOn(h.Server())
		}
		goal.BootLimit = lifecycle.FirstBootOnly
		goal.New = true
		return h.Converge(ctx, goal.After(lifecycle.Goal{Boot: goal.Boot}), nil)
	})
}

// Update carries out PlanUpdate(before, after, prior).
func (c Controller) Update(ctx context.Context, before, after Settings, prior Status, warnings *problem.Warnings) (Status, error) {
	if newClaim(before, after) {
		return c.Create(ctx, after, warnings)
	}
	after.Grant = prior.Grant
	if before.ClaimID != after.ClaimID {
		after.Grant.Owner = ""
	} else if prior.Revoked {
		return c.Observe(ctx, after, prior, 0, warnings)
	}
	work, _ := PlanUpdate(before, after, prior)
	after.firstBoot = work.Boots() && !work.Reinstall
	status, err := c.apply(ctx, after, warnings, func(h *host.Host, goal lifecycle.Goal) error {
		h.Recall(prior.Grant.Checkpoint, prior.Progress)
		return h.Apply(ctx, goal, work)
	})
	if forbidden(err) {
		return c.revoked(ctx, prior.Grant, err, warnings)
	}
	return status, err
}

// Destroy cancels or ends a boot that this resource left unfinished, and powers the machine off if asked to.
// It does neither if its BMC is dead, or if the right to the server is lost or was when the plan was made.
func (c Controller) Destroy(ctx context.Context, settings Settings, prior Status, powerOff bool, warnings *problem.Warnings) error {
	heading := "An unfinished boot was not cancelled"
	settings.Power, settings.Boot, settings.ReadyCheck = store.PowerIgnore, nil, nil
	if powerOff {
		settings.Power, heading = store.PowerOff, "The server was not powered off"
	}
	_, err := c.apply(ctx, settings, warnings, func(h *host.Host, goal lifecycle.Goal) error {
		if prior.Revoked {
			return problem.Errorf(problem.NotHolder, "server %s was left alone, because this resource was not allowed to manage its power when the plan was made.", settings.ServerName)
		}
		return h.Converge(ctx, goal.After(lifecycle.Goal{}), nil)
	})
	if forbidden(err) || problem.IsUnreachable(err) || problem.Of(err) == problem.NoSuchServer || problem.Of(err) == problem.OtherMachine {
		warnings.Add(heading, "%v", err)
		return nil
	}
	return err
}

func (c Controller) apply(ctx context.Context, settings Settings, warnings *problem.Warnings, work func(*host.Host, lifecycle.Goal) error) (Status, error) {
	access, goal := settings.access(), settings.goal()
	source := c.Env.NewBootSource(goal)
	defer source.Close()
	h, claim, err := c.open(ctx, access, host.Writer{Waits: settings.PowerWaits, Boot: source, Warnings: warnings})
	if err != nil {
		return Status{}, err
	}
	defer h.Close(ctx)
	if goal.ReadyCheck != nil && h.Server().Declared.Host == "" {
		return Status{}, problem.Errorf(problem.NotReady, "server %s has no `host`, so its ready_check cannot run. Set `host` on its baremetal_server.", h.Name())
	}
	if claim != nil {
		if err := checkClaimBoot(settings, claim, h.Provisioning().BootRevision); err != nil {
			return Status{}, err
		}
		goal.IfRunning = claim.Settings.IfRunning
	}
	if err = work(h, goal); problem.Of(err) == problem.InMaintenance {
		warnings.Add(string(problem.InMaintenance)+" ("+h.Name()+")", "%v", err)
		err = nil
	}
	status := statusOf(h, access.Grant)
	if c.DB == nil {
		status.Login = h.Login()
	}
	return status, err
}

// FindAccess returns the right under which a server's power would be held, for an import.
func (c Controller) FindAccess(ctx context.Context, serverName string) (Access, error) {
	settings := Settings{Access: Access{Subject: Subject{ServerName: serverName}, Grant: Grant{StoreID: c.StoreID}}}
	h, err := c.Host(ctx, settings.Subject)
	if err != nil || h.Server().Binding == nil {
		return settings.Access, err
	}
	claim, err := c.DB.Claims.Get(ctx, h.Server().Binding.ClaimName)
	if err == nil {
		settings.ClaimID = claim.PublicID()
	}
	if err == nil || errors.Is(err, store.ErrNotFound) {
		_, err = c.authorize(ctx, *settings.access(), h.Server())
	}
	return settings.Access, err
}

// SettingFor returns the power setting that leaves a machine as it is, or "" if that is not known.
func SettingFor(state hardware.PowerState) store.Power {
	switch state {
	case hardware.PowerOn, hardware.PoweringOn:
		return store.PowerOn
	case hardware.PowerOff, hardware.PoweringOff:
		return store.PowerOff
	default:
		return ""
	}
}
