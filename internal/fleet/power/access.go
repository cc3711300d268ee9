// Package power is for the writers other than a claim: baremetal_power_state and the actions.
//
// They hold no lease. Their right to a server is an Access, which is checked against the store before every write:
// a free server is anyone's until a claim uses it, and a held one needs the ID of its claim's present owner.
package power

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Subject is a machine, named either as a registered server or by its BMC.
type Subject struct {
	ServerName string
	BMC        host.Endpoint
}

// Access is a machine and the right under which it is written to.
type Access struct {
	Subject
	// ClaimID is the holder's public ID, or empty for a server that nobody holds.
	ClaimID string
	// Grant is what the first use found. It is zero until then.
	Grant Grant

	// allowed returns why the holder's state rules out this use, or nil.
	allowed func(*store.Server, *store.Claim) error
}

// Grant pins a right to what it was given for, so that a right which is lost stays lost.
type Grant struct {
	StoreID string
	// Owner lists the claim's owner and the run that saw it, which may be importing the claim at that moment.
	Owner string
	// LastHolder is the LastHolder that a free server had. It is nil until that is known.
	LastHolder *string
	// Checkpoint is what the resource last saw of a held server.
	Checkpoint store.Checkpoint
}

// Unpinned reports whether an imported resource has yet to tie itself to the claim's owner.
func (a Access) Unpinned() bool { return a.ClaimID != "" && a.Grant.Owner == "" }

// Controller works on one machine.
type Controller struct {
	Env *host.Env
	// DB is nil for a machine that is named by its BMC.
	DB      *store.DB
	StoreID string
}

// Host returns a subject's machine for reading.
func (c Controller) Host(ctx context.Context, subject Subject) (*host.Host, error) {
	if subject.ServerName == "" {
		return c.Env.HostAt(subject.BMC), nil
	}
	server, err := c.DB.Servers.Get(ctx, subject.ServerName)
	if errors.Is(err, store.ErrNotFound) {
		err = problem.Errorf(problem.NoSuchServer, "no server %s is registered in %s. Check the name. If this configuration registers it, "+
			"use that baremetal_server's `name` attribute, so that Terraform waits for it.", subject.ServerName, c.DB)
	}
	return c.Env.Host(server), err
}

// open returns the machine, ready to be written to under this access, and its holder, if any. It pins the access's grant.
// When only the right is lacking, the machine comes back with the error.
func (c Controller) open(ctx context.Context, access *Access, writer host.Writer) (*host.Host, *store.Claim, error) {
	writer.DB, writer.BesideClaim = c.DB, true
	if c.DB == nil {
		return c.Env.HostAt(access.BMC).For(writer), nil, nil
	}
	if err := recovery.CheckHolder(ctx, c.DB, access.Grant.Checkpoint); err != nil {
		return nil, nil, err
	}
	h, err := c.Host(ctx, access.Subject)
	if err == nil {
		err = recovery.CheckHeld(c.DB, access.Grant.Checkpoint, []*store.Server{h.Server()})
	}
	if err != nil {
		return nil, nil, err
	}
	access.Grant.StoreID = c.StoreID
	claim, err := c.authorize(ctx, *access, h.Server())
	switch {
	case claim != nil:
		access.Grant.Owner = claim.Owner + "/" + c.Env.RunID
	case err == nil && access.Grant.LastHolder == nil:
		access.Grant.LastHolder = new(h.Server().LastHolder)
	}
	writer.Authorize = func(ctx context.Context, server *store.Server) error {
		_, err := c.authorize(ctx, *access, server)
		return err
	}
	return h.For(writer), claim, err
}

// authorize returns the holding claim, if any, or why this access may not write to the server.
func (c Controller) authorize(ctx context.Context, a Access, server *store.Server) (*store.Claim, error) {
	binding := server.Binding
	switch {
	case binding == nil && a.ClaimID != "":
		return nil, problem.Errorf(problem.NotHolder, "server %s is not held by any claim, but `claim_id` is set. Remove `claim_id`, or claim the server first.", server.Name)
	case binding == nil && a.Grant.LastHolder != nil && server.LastHolder != "" && server.LastHolder != *a.Grant.LastHolder:
		return nil, lostToClaim(server.Name)
	case binding == nil:
		return nil, nil
	case a.ClaimID == "":
		return nil, problem.Errorf(problem.ServerHeld, "server %s is held by claim %s. Set `claim_id` to that claim's `id`. "+
			"For baremetal_power_state, also give the claim `power = \"ignore\"`.", server.Name, binding.ClaimName)
	case store.ClaimID(a.ClaimID) != binding.ClaimID:
		return nil, problem.Errorf(problem.NotHolder, "server %s is held by claim %s, which is not the claim that `claim_id` names. "+
			"A claim that is released and created again has a new `id`, even under the same name.", server.Name, binding.ClaimName)
	}
	claim, err := c.DB.Claims.Get(ctx, binding.ClaimName)
	switch {
	case errors.Is(err, store.ErrNotFound),
		err == nil && (claim.ID != binding.ClaimID || binding.Release != nil && (claim.Operation != nil || !claim.HasMember(server))):
		return nil, problem.Errorf(problem.NotHolder, "server %s is being released by claim %s.", server.Name, binding.ClaimName)
	case err != nil:
		return nil, err
	case a.ClaimID == claim.ImportID() && a.Unpinned():
		return nil, problem.Errorf(problem.NotHolder, "server %s is held by claim %s, whose import has not been applied yet. Apply that first.", server.Name, claim.Name)
	case !c.actsForOwner(a, claim):
		return nil, problem.Errorf(problem.Superseded, "server %s is held by claim %s, which has since been imported into workspace %s. "+
			"Set `claim_id` to the `id` that the claim has in that workspace.", server.Name, claim.Name, claim.Workspace)
	case a.allowed != nil:
		if err := a.allowed(server, claim); err != nil {
			return nil, err
		}
	}
	return claim, nil
}

func (c Controller) actsForOwner(a Access, claim *store.Claim) bool {
	switch {
	case a.Grant.Owner != "":
		return slices.Contains(strings.Split(a.Grant.Owner, "/"), claim.Owner)
	case claim.Imports == 0:
		// An import in store format 1 kept the ID, and left only the former owner's name to go by.
		return !slices.Contains(claim.Former, c.Env.Workspace)
	}
	// A configuration that was generated for an import has the ID from before it.
	return a.ClaimID == claim.PublicID() || claim.Owner == c.Env.RunID
}

func lostToClaim(name string) error {
	return problem.Errorf(problem.NotHolder, "server %s has been used by a claim since this resource was created. To manage its power again, "+
		"replace this resource with -replace.", name)
}

// forbidden reports whether err is a right that is lacking.
func forbidden(err error) bool {
	return slices.Contains([]problem.Kind{problem.NotHolder, problem.ServerHeld, problem.Superseded, problem.PowerNotIgnored}, problem.Of(err))
}
