package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxFormerOwners is how many workspaces a claim remembers having lost it.
const maxFormerOwners = 20

// Importable is a claim or a pool as an import finds it. Its reference has no token.
type Importable struct {
	Ref       plan.ClaimRef
	Workspace string
	Settings  store.Settings
	record    *store.Claim
}

// FindImportable looks a claim or a pool up by name, in the store alone. It has the ID that its next owner will have.
func (m Manager) FindImportable(ctx context.Context, name string, pool bool) (Importable, error) {
	claim, err := m.DB.Claims.Get(ctx, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = problem.Errorf(problem.NoSuchClaim, "there is no claim %q in %s. An import takes the claim's `name`; `baremetalctl claims` lists them.", name, m.DB)
	case err != nil:
	case !claim.Finished:
		err = problem.Errorf(problem.NotImportable, "the creation of claim %s has not finished, in workspace %s. If that apply was killed, "+
			"apply the resource without importing it, which takes the claim over.", name, claim.Workspace)
	case claim.Pool != pool:
		err = problem.Errorf(problem.NotImportable, "claim %s is a %s. Import it as one.", name, resourceType(claim))
	default:
		found := m.importable(claim)
		found.Ref.ID = claim.ImportID()
		return found, nil
	}
	return Importable{}, err
}

// Importables lists the finished pools, or claims, from the store alone and sorted by name. An empty workspace matches all.
func (m Manager) Importables(ctx context.Context, pools bool, workspace string) (found []Importable, err error) {
	claims, err := m.DB.Claims.List(ctx, store.Filter{})
	for _, claim := range claims {
		if claim.Finished && claim.Pool == pools && (workspace == "" || claim.Workspace == workspace) {
			found = append(found, m.importable(claim))
		}
	}
	return found, err
}

func (m Manager) importable(c *store.Claim) Importable {
	return Importable{Ref: plan.ClaimRef{StoreID: m.StoreID, Name: c.Name, ID: c.PublicID()}, Workspace: c.Workspace, Settings: c.Settings, record: c}
}

// StoredMembers describes a claim's members by index, from the store alone: none is polled, and none is ready.
func (m Manager) StoredMembers(ctx context.Context, claim Importable) ([]plan.Member, error) {
	held, err := loadMembership(ctx, m.DB, claim.record, m.Env.Host)
	if err != nil {
		return nil, err
	}
	return describeMembers(ctx, held.members, claim.record.Members, store.Settings{}, func(*host.Host, store.Settings) (lifecycle.Observed, error) { return lifecycle.Unobserved, nil })
}

// takeOwnership completes an import. It comes after the checks, so that an update which they refuse leaves the owner as it was.
func (op *operation) takeOwnership(ctx context.Context) error {
	if op.ref.Token != "" {
		return nil
	}
	token, found := rand.Text(), op.claim()
	former := slices.DeleteFunc(slices.Concat(found.Former, []string{found.Workspace}), func(name string) bool { return name == op.Env.Workspace })
	err := op.lease.Update(ctx, func(c *store.Claim) {
		c.Imports, c.Former = found.Imports+1, former[max(0, len(former)-maxFormerOwners):]
		op.setOwner(c, token)
	})
	if err == nil {
		op.ref.Token = token
	}
	return err
}

func resourceType(claim *store.Claim) string {
	if claim.Pool {
		return "baremetal_server_pool"
	}
	return "baremetal_server_claim"
}
