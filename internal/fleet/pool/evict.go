package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Holder is a claim and the servers that are bound to it, as the store had them.
type Holder struct {
	// ID is the public one, if the claim has a record.
	Name, ID string
	// Record is nil if the claim's record is gone and only its bindings are left.
	Record  *store.Claim
	Servers []*store.Server
	StoreID string
}

// Holders lists every claim by name, from the store alone.
func (m Manager) Holders(ctx context.Context) ([]Holder, error) {
	// A claim's record comes before its bindings, so one that the later list lacks is gone for good.
	servers, err := m.DB.Servers.List(ctx, store.Filter{})
	if err != nil {
		return nil, err
	}
	claims, err := m.DB.Claims.List(ctx, store.Filter{})
	if err != nil {
		return nil, err
	}
	var holders []Holder
	position := map[string]int{}
	for _, claim := range claims {
		position[claim.ID] = len(holders)
		holders = append(holders, Holder{Name: claim.Name, ID: claim.PublicID(), Record: claim, StoreID: m.StoreID})
	}
	for _, server := range servers {
		b := server.Binding
		if b == nil {
			continue
		}
		if _, known := position[b.ClaimID]; !known {
			position[b.ClaimID] = len(holders)
			holders = append(holders, Holder{Name: b.ClaimName, ID: b.ClaimID, StoreID: m.StoreID})
		}
		holder := &holders[position[b.ClaimID]]
		holder.Servers = append(holder.Servers, server)
	}
	slices.SortStableFunc(holders, func(a, b Holder) int { return cmp.Compare(a.Name, b.Name) })
	return holders, nil
}

// Outcome tells how Evict would leave one of the holder's servers.
func (h Holder) Outcome(server *store.Server) lifecycle.Outcome {
	b := *server.Binding
	switch {
	case server.Declared.Maintenance != "":
		return lifecycle.Outcome{Quarantine: true}
	case h.Record == nil:
		return lifecycle.ReleaseOutcome(b, orphanRelease(server))
	case h.Record.HasMember(server):
		return lifecycle.ReleaseOutcome(b, lifecycle.ReleaseBy(h.Record.Settings, ""))
	case b.Release != nil && !b.Release.Rollback:
		return lifecycle.ReleaseOutcome(b, *b.Release)
	}
	return lifecycle.ReleaseOutcome(b, store.Release{OnRelease: h.Record.Settings.OnRelease, Rollback: true})
}

// Evict releases a claim for a workspace that is gone, by its stored settings. It does
// nothing unless the claim is still as it was shown, and never takes over a live apply.
func (m Manager) Evict(ctx context.Context, shown Holder, warnings *problem.Warnings) error {
	if shown.Record == nil {
		_, err := m.releaseOrphans(ctx, shown.Servers, func(*store.Server) bool { return true }, warnings)
		return err
	}
	held, err := lease.Acquire(ctx, m.DB, m.Env.Timers, shown.Name, func(c *store.Claim) error {
		if c.ID != shown.Record.ID {
			return store.ErrNotFound
		}
		if c.Epoch != shown.Record.Epoch || lease.Moved(shown.Record.Operation, c.Operation) {
			return problem.Errorf(problem.ClaimBusy, "an apply in workspace %s is working on claim %s, or has only just finished. Nothing was changed. "+
				"Release the claim with `terraform destroy` there.", c.Workspace, c.Name)
		}
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return problem.Errorf(problem.NoSuchClaim, "claim %s with ID %s has been released in the meantime. Nothing was changed.", shown.Name, shown.ID)
	}
	if err != nil {
		return err
	}
	op := m.newOperation(held, shown.Record.Settings, warnings)
	return op.run(ctx, func(ctx context.Context) error {
		servers, err := op.load(ctx)
		if err == nil {
			err = op.holdsOnly(servers, shown.Servers)
		}
		if err != nil {
			if held.TookOver {
				held.Abandon()
			}
			return err
		}
		return op.releaseAll(ctx, servers)
	})
}

// holdsOnly catches a server that was bound between Holders' list of servers and its list of claims.
func (op *operation) holdsOnly(held membership, shown []*store.Server) error {
	known := map[string]bool{}
	for _, server := range shown {
		known[server.Name] = true
	}
	for _, name := range names(held.all()) {
		if !known[name] {
			return problem.Errorf(problem.ClaimBusy, "claim %s has just gained server %s, so nothing was released. Check the claim, and run the command again.", op.claim().Name, name)
		}
	}
	return nil
}
