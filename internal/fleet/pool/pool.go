// Package pool allocates, rolls out and releases the members of a claim. A single claim is a pool of one.
//
// Each create, update or release is an operation under a lease. It decides which servers the claim holds and in what
// order they are worked on, and leaves each server's own steps to package host. Its writes are ordered so that a later
// operation can take it up at any point: a server is bound first, and becomes a member in one write once it is up.
package pool

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Manager works on the claims of one store.
type Manager struct {
	Env     *host.Env
	DB      *store.DB
	StoreID string
}

// Create binds settings.Replicas servers under a new name and brings them up, all or nothing.
// If it fails it rolls back. If it is killed, the next Create of that name resumes it.
func (m Manager) Create(ctx context.Context, name string, pool bool, settings store.Settings, warnings *problem.Warnings) (status plan.ClaimStatus, err error) {
	held, err := m.leaseNew(ctx, name, pool, settings)
	if err != nil {
		return status, err
	}
	op := m.newOperation(held, settings, warnings)
	op.ref = plan.ClaimRef{StoreID: m.StoreID, Name: name, ID: held.Claim.PublicID(), Token: held.Claim.Token}
	err = op.run(ctx, func(ctx context.Context) (err error) {
		status, err = op.reconcile(ctx, plan.ClaimStatus{Ref: plan.ClaimRef{Name: name}})
		if err = op.rollBackOn(ctx, err); err == nil || held.Over() || problem.Of(err) == problem.Fenced {
			return err
		}
		return errors.Join(err, held.DeleteClaim(ctx))
	})
	return status, err
}

// leaseNew creates a claim's record, or takes over an unfinished claim of that name.
func (m Manager) leaseNew(ctx context.Context, name string, pool bool, settings store.Settings) (*lease.Lease, error) {
	for {
		claim := &store.Claim{Name: name, ID: rand.Text(), Pool: pool, CreatedAt: m.Env.Actor().Time, Settings: settings}
		m.setOwner(claim, rand.Text())
		if held, err := lease.Create(ctx, m.DB, m.Env.Timers, claim); !errors.Is(err, store.ErrExists) {
			return held, err
		}
		held, err := lease.Acquire(ctx, m.DB, m.Env.Timers, name, func(c *store.Claim) error {
			if c.Finished {
				return nameTaken(c, m.Env.Workspace)
			}
			m.setOwner(c, claim.Token)
			c.Pool, c.Settings = pool, settings
			return nil
		})
		if !errors.Is(err, store.ErrNotFound) {
			return held, err
		}
	}
}

func (m Manager) setOwner(c *store.Claim, token string) {
	c.Token, c.Owner, c.Workspace = token, m.Env.RunID, m.Env.Workspace
}

// Update carries out plan.Update(prior, settings). If it fails, it rolls back the servers
// that it added, and the status that it returns with the error shows the progress made.
func (m Manager) Update(ctx context.Context, prior plan.ClaimStatus, settings store.Settings, warnings *problem.Warnings) (status plan.ClaimStatus, err error) {
	held, err := m.leaseOwn(ctx, prior.Ref)
	if errors.Is(err, problem.ErrGone) {
		err = problem.Errorf(problem.NoSuchClaim, "claim %s has been released since the plan was made. Run `terraform plan` again.", prior.Ref.Name)
	}
	if err != nil {
		return prior, err
	}
	op := m.newOperation(held, settings, warnings)
	op.ref = prior.Ref
	err = op.run(ctx, func(ctx context.Context) (err error) {
		status, err = op.reconcile(ctx, prior)
		return op.rollBackOn(ctx, err)
	})
	if err != nil {
		return op.statusAfterFailure(ctx, prior), err
	}
	return status, nil
}

// leaseOwn starts an operation on a workspace's own claim. It returns problem.ErrGone if that was released.
func (m Manager) leaseOwn(ctx context.Context, ref plan.ClaimRef) (*lease.Lease, error) {
	held, err := lease.Acquire(ctx, m.DB, m.Env.Timers, ref.Name, func(c *store.Claim) error {
		if c.ID != store.ClaimID(ref.ID) {
			return store.ErrNotFound
		}
		if err := recovery.CheckClaim(m.DB, ref.Checkpoint, c); err != nil {
			return err
		}
		if ref.Superseded(c) {
			return problem.Errorf(problem.Superseded, "%s", m.supersededDetail(c))
		}
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, recovery.MissingClaim(ctx, m.DB, ref.Checkpoint)
	}
	return held, err
}

func nameTaken(c *store.Claim, here string) error {
	advice := "Choose another `name`. Or, to take the claim over from that workspace"
	if c.Workspace == here {
		advice = "That is this workspace. If another resource here manages the claim, choose another `name` (create_before_destroy also needs a new name). " +
			"If the claim is missing from the state, for example after a killed apply, import it. To do so"
	}
	return problem.Errorf(problem.NameTaken, "claim %s already exists, and belongs to workspace %s. %s without touching its servers, "+
		"add this block with your resource's address:\n\n  import {\n    to = %s.this\n    id = %q\n  }", c.Name, c.Workspace, advice, resourceType(c), c.Name)
}

func (m Manager) supersededDetail(c *store.Claim) string {
	if c.Workspace == m.Env.Workspace {
		return "claim " + c.Name + " has since been imported in this workspace, by another resource or by an apply whose state was not saved, " +
			"so this resource can no longer change it or power its servers. Remove the resource, which only removes it from the state. If you want to keep the claim, " +
			"import it again afterwards."
	}
	return "claim " + c.Name + " was imported into workspace " + c.Workspace + ", so this workspace can no longer change it or power its servers. " +
		"Remove the resource from this configuration. Destroying it here only removes it from the state."
}
