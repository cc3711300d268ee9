package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Access is a machine and the right under which it is written to.
type Access struct {
	Subject
	// ClaimID is the holder's, or empty for a server that nobody holds.
	ClaimID string
	// Grant is what the first use found. It is zero until then.
	Grant Grant

	purpose purpose
}

// purpose is what an access is for. Each needs the holder's claim ID, and some need more of the claim.
type purpose int

const (
	toHoldPower purpose = iota
	toRestart
	toIdentify
)

// check returns why the holder's state rules this purpose out, or nil.
func (p purpose) check(server *store.Server, claim *store.Claim) error {
	switch {
	case p == toRestart:
		return restartable(server, claim)
	case p == toHoldPower && claim.Settings.Power != store.PowerIgnore:
		return problem.Errorf(problem.PowerNotIgnored, "server %s is held by claim %s with power = %q. Give the claim `power = \"ignore\"`, so that the two do not fight.",
			server.Name, claim.Name, claim.Settings.Power)
	}
	return nil
}

// Grant pins a right to one store, and to one owner of the claim: an import elsewhere ends it.
type Grant struct {
	StoreID string
	// Owner lists the claim's owner and the run that saw it, which may be importing the claim at that moment.
	Owner string
}

func (g Grant) covers(claim *store.Claim) bool {
	return g.Owner == "" || slices.Contains(strings.Split(g.Owner, "/"), claim.Owner)
}

// Unpinned reports whether an imported resource has yet to tie itself to the claim's owner.
func (a Access) Unpinned() bool { return a.ClaimID != "" && a.Grant.Owner == "" }

// permit returns the holding claim, if any, or why this access may not write to the server.
func (a Access) permit(ctx context.Context, db *store.DB, server *store.Server) (*store.Claim, error) {
	binding := server.Binding
	switch {
	case binding == nil && a.ClaimID == "":
		return nil, nil
	case binding == nil:
		return nil, problem.Errorf(problem.NotHolder, "server %s is not held by the claim that `claim_id` names; no claim holds it.", server.Name)
	case a.ClaimID == "" && a.purpose != toHoldPower:
		return nil, problem.Errorf(problem.ServerHeld, "server %s is held by claim %s. Set `claim_id` to that claim's `id`.", server.Name, binding.ClaimName)
	case a.ClaimID == "":
		return nil, problem.Errorf(problem.ServerHeld, "server %s is held by claim %s. Set `claim_id` to that claim's `id`, and give the claim `power = \"ignore\"`.",
			server.Name, binding.ClaimName)
	case a.ClaimID != binding.ClaimID:
		return nil, problem.Errorf(problem.NotHolder, "server %s is held by claim %s, which is not the claim that `claim_id` names. "+
			"A claim that is released and made again has a new `id`, even under the same name.", server.Name, binding.ClaimName)
	}
	claim, err := db.Claims.Get(ctx, binding.ClaimName)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && (claim.ID != a.ClaimID || binding.Leaving != "" && claim.Operation != nil):
		return nil, problem.Errorf(problem.NotHolder, "server %s is being released by claim %s.", server.Name, binding.ClaimName)
	case err != nil:
		return nil, err
	case !a.Grant.covers(claim):
		return nil, importedElsewhere(server, claim)
	}
	if err := a.purpose.check(server, claim); err != nil {
		return nil, err
	}
	return claim, nil
}

func forbidden(err error) bool {
	kind := problem.Of(err)
	return kind == problem.NotHolder || kind == problem.ServerHeld || kind == problem.Superseded || kind == problem.PowerNotIgnored
}

// enter returns the machine, ready to be written to under this access, and its holder, if any.
// When only the right is lacking, the machine comes back with the error.
func (f *Fleet) enter(ctx context.Context, access *Access) (*machine, *store.Claim, error) {
	m, storeID, err := f.reach(ctx, access.Subject, access.Grant.StoreID)
	if err != nil {
		return nil, nil, err
	}
	if m.db == nil {
		return m, nil, nil
	}
	access.Grant.StoreID = storeID
	claim, err := access.permit(ctx, m.db, m.server)
	if claim != nil {
		access.Grant.Owner = claim.Owner + "/" + f.run
	}
	m.may = func(ctx context.Context, server *store.Server) error {
		_, err := access.permit(ctx, m.db, server)
		return err
	}
	return m, claim, err
}

// enterToWrite is enter, and also turns away a workspace that lost the claim and comes back with a new resource.
func (f *Fleet) enterToWrite(ctx context.Context, access *Access) (*machine, *store.Claim, error) {
	first := access.Grant.Owner == ""
	m, claim, err := f.enter(ctx, access)
	if first && claim != nil && slices.Contains(claim.Former, f.opts.Workspace) {
		err = importedElsewhere(m.server, claim)
	}
	return m, claim, err
}

func importedElsewhere(server *store.Server, claim *store.Claim) error {
	return problem.Errorf(problem.Superseded, "server %s is held by claim %s, which has since been imported into workspace %s. Only that workspace can power it now.",
		server.Name, claim.Name, claim.Workspace)
}
