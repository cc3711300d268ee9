package pool

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// observer returns what is known of a member's power and health.
type observer func(*host.Host, store.Settings) (lifecycle.Observed, error)

// Observe reads a claim and polls its members, and changes nothing. It waits out
// power transitions for at most wait, and returns problem.ErrGone if the claim was released.
func (m Manager) Observe(ctx context.Context, prior plan.ClaimStatus, wait time.Duration, warnings *problem.Warnings) (plan.ClaimStatus, error) {
	return m.status(ctx, prior, warnings, func(h *host.Host, settings store.Settings) (lifecycle.Observed, error) {
		err := h.RefreshMember(ctx, wait, settings, warnings)
		return h.Observed(), err
	})
}

func (m Manager) status(ctx context.Context, prior plan.ClaimStatus, warnings *problem.Warnings, observe observer) (plan.ClaimStatus, error) {
	ref := prior.Ref
	claim, held, err := m.read(ctx, ref)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	held.recall(prior)
	settings := claim.Settings
	switch {
	case ref.Superseded(claim):
		// The new owner's settings would show here as a change that this workspace cannot apply.
		settings = prior.Settings
		if ref.Token == "" {
			// The ID that this import was to get went to the one that came first.
			ref.ID = claim.VoidID()
		}
	case ref.Token == "":
		ref.ID = claim.ImportID()
	}
	// Even a former owner keeps one, or a store from before the import would give it the claim back.
	ref.Checkpoint = recovery.Checkpoint(claim, records(held.present()))
	members, err := describeMembers(ctx, held.members, claim.Members, settings, observe)
	if err != nil {
		return plan.ClaimStatus{}, err
	}
	cluster, err := m.readCluster(ctx, settings)
	if err != nil {
		return plan.ClaimStatus{}, err
	}

	status := plan.NewClaimStatus(ref, settings, clusterOf(claim.Name, settings, append(cluster, claim)), members)
	switch {
	case ref.Superseded(claim):
		status.Standing = plan.StandingSuperseded
		warnings.Add(string(problem.Superseded), "%s", m.supersededDetail(claim))
	case claim.Operation != nil || len(held.pending)+len(held.leaving)+len(claim.Pending)+len(claim.Moved) > 0:
		status.Standing = plan.StandingInterrupted
		status.Ref.Checkpoint.Leaving, status.Ref.Checkpoint.Pending = names(held.leaving), names(held.pending)
	}
	for _, h := range held.present() {
		if why := scheduler.Withheld(h.Server(), settings.Tolerations); why != nil {
			warnings.Add(plan.NoLongerFits, "Server %s %s. It stays in claim %s, because cordons and taints only apply when new servers are chosen.", h.Name(), why.One, claim.Name)
		}
	}
	return status, nil
}

// read returns a claim and its servers, unless it was released or the store is older than the workspace's state.
func (m Manager) read(ctx context.Context, ref plan.ClaimRef) (*store.Claim, membership, error) {
	claim, err := m.DB.Claims.Get(ctx, ref.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && claim.ID != store.ClaimID(ref.ID) {
		return nil, membership{}, recovery.MissingClaim(ctx, m.DB, ref.Checkpoint)
	}
	if err != nil {
		return nil, membership{}, err
	}
	held, err := loadMembership(ctx, m.DB, claim, m.Env.Host)
	if err != nil {
		return nil, held, err
	}
	return claim, held, cmp.Or(recovery.CheckClaim(m.DB, ref.Checkpoint, claim), recovery.CheckHeld(m.DB, ref.Checkpoint, records(held.present())))
}

// statusAfterFailure reads what a failed update has done. BMCs may be why it failed, so it asks none: a
// member's power and health are what the update last saw, or else what the refresh before it did.
func (op *operation) statusAfterFailure(ctx context.Context, prior plan.ClaimStatus) plan.ClaimStatus {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), op.Env.Timers.FailureReportTimeout)
	defer cancel()
	seen := map[string]lifecycle.Observed{}
	for _, member := range prior.Members {
		seen[member.Name] = member.Observed
	}
	for _, h := range op.hosts {
		if observed, polled := h.LastObserved(); polled {
			seen[h.Name()] = observed
		}
	}
	prior.Ref = op.ref
	status, err := op.status(ctx, prior, &problem.Warnings{}, func(h *host.Host, _ store.Settings) (lifecycle.Observed, error) {
		return cmp.Or(seen[h.Name()], lifecycle.Unobserved), nil
	})
	if err != nil {
		return prior
	}
	return status
}

// describeMembers describes members by index, and runs their ready checks. memberNames is for those that are nil.
func describeMembers(ctx context.Context, hosts []*host.Host, memberNames []string, settings store.Settings, observe observer) ([]plan.Member, error) {
	members, goal := make([]plan.Member, len(hosts)), lifecycle.GoalOf(settings)
	return members, parallel.Each(hosts, func(i int, h *host.Host) error {
		if h == nil {
			members[i] = plan.Member{Name: memberNames[i], Observed: lifecycle.Unobserved, Provisioning: lifecycle.Provisioning{Progress: lifecycle.ProgressLost}}
			return nil
		}
		observed, err := observe(h, settings)
		server := h.Server()
		members[i] = plan.Member{
			Name: server.Name, Host: server.Declared.Host, Labels: server.Declared.Labels, Metadata: server.Declared.Metadata, Hardware: server.Facts.Hardware,
			Observed: observed, Drift: h.Drift(),
		}
		members[i].Provisioning, members[i].Ready = h.Readiness(ctx, observed, goal)
		return err
	})
}

// recall gives each member what Terraform's state has of it.
func (m membership) recall(prior plan.ClaimStatus) {
	for i, member := range prior.Members {
		if h := m.member(i); h != nil && h.Name() == member.Name {
			h.Recall(prior.Ref.Checkpoint, member.Progress)
		}
	}
}
