package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// FindServer looks a server up for an import, in the store alone.
func (f *Fleet) FindServer(ctx context.Context, name string) (ServerRef, error) {
	m, storeID, err := f.reachServer(ctx, name, "")
	if err != nil {
		return ServerRef{}, err
	}
	return ServerRef{StoreID: storeID, Name: name, ID: m.server.ID}, nil
}

// FindClaim looks a claim or a pool up for an import, in the store alone.
// The reference has no token: the first operation under it takes the claim from its present owner.
func (f *Fleet) FindClaim(ctx context.Context, name string, pool bool) (ClaimRef, store.Settings, error) {
	db, storeID, err := f.open(ctx, "")
	if err != nil {
		return ClaimRef{}, store.Settings{}, err
	}
	claim, err := db.Claims.Get(ctx, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = problem.Errorf(problem.NoSuchClaim, "there is no claim %q in %s. An import takes the claim's `name`; `baremetalctl claims` lists them.", name, db)
	case err != nil:
	case !claim.Finished:
		err = problem.Errorf(problem.NotImportable, "the creation of claim %s has not finished, in workspace %s. "+
			"If that apply was killed, apply the resource with no import: it takes the claim over.", name, claim.Workspace)
	case claim.Pool != pool:
		err = problem.Errorf(problem.NotImportable, "claim %s is a %s. Import it as one.", name, resourceOf(claim))
	default:
		return ClaimRef{StoreID: storeID, Name: name, ID: claim.ID}, claim.Settings, nil
	}
	return ClaimRef{}, store.Settings{}, err
}

// FindAccess returns the right under which a server's power would be held, for an import.
func (f *Fleet) FindAccess(ctx context.Context, serverName string) (Access, error) {
	access := Access{Subject: Subject{ServerName: serverName}}
	m, storeID, err := f.reachServer(ctx, serverName, "")
	if err != nil {
		return access, err
	}
	access.Grant.StoreID, access.ClaimID = storeID, orZero(m.server.Binding).ClaimID
	_, err = access.permit(ctx, m.db, m.server)
	return access, err
}

// PowerToHold is the setting that leaves a machine as it is, or "" if that is not known.
func PowerToHold(state hardware.PowerState) store.Power {
	switch state {
	case hardware.PowerOn, hardware.PoweringOn:
		return store.PowerOn
	case hardware.PowerOff, hardware.PoweringOff:
		return store.PowerOff
	default:
		return ""
	}
}

func resourceOf(claim *store.Claim) string {
	if claim.Pool {
		return "baremetal_server_pool"
	}
	return "baremetal_server_claim"
}

// formerAfter lists the workspaces that have lost a claim, once importer has it.
func formerAfter(claim *store.Claim, importer string) []string {
	const kept = 20
	former := slices.DeleteFunc(slices.Concat(claim.Former, []string{claim.Workspace}), func(name string) bool { return name == importer })
	return former[max(0, len(former)-kept):]
}
