package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Holder is a claim and the servers that are bound to it, as the store had them.
type Holder struct {
	Name, ID string
	// Record is nil if the claim's record is gone and only its bindings are left.
	Record  *store.Claim
	Servers []*store.Server

	storeID string
}

// Holders lists every claim by name, from the store alone.
func (f *Fleet) Holders(ctx context.Context) ([]Holder, error) {
	db, storeID, err := f.openExisting(ctx)
	if err != nil {
		return nil, err
	}
	// A claim's record comes before its bindings, so one that the later list lacks is gone for good.
	servers, err := db.Servers.List(ctx, store.Filter{})
	if err != nil {
		return nil, err
	}
	claims, err := db.Claims.List(ctx, store.Filter{})
	if err != nil {
		return nil, err
	}
	var holders []Holder
	position := map[string]int{}
	add := func(name, id string, record *store.Claim) {
		position[id] = len(holders)
		holders = append(holders, Holder{Name: name, ID: id, Record: record, storeID: storeID})
	}
	for _, claim := range claims {
		add(claim.Name, claim.ID, claim)
	}
	for _, server := range servers {
		if server.Binding == nil {
			continue
		}
		if _, known := position[server.Binding.ClaimID]; !known {
			add(server.Binding.ClaimName, server.Binding.ClaimID, nil)
		}
		holder := &holders[position[server.Binding.ClaimID]]
		holder.Servers = append(holder.Servers, server)
	}
	slices.SortStableFunc(holders, func(a, b Holder) int { return cmp.Compare(a.Name, b.Name) })
	return holders, nil
}

// ReleasePlan is what Evict does to one server.
type ReleasePlan struct {
	Leaving store.OnRelease
	// Untouched means that its BMC is not contacted.
	Untouched bool
}

// ReleasePlanFor tells what Evict would do to one of the holder's servers.
func (h Holder) ReleasePlanFor(server *store.Server) ReleasePlan {
	binding, notes := server.Binding, server.Annotations
	switch {
	case h.Record != nil && admitted(h.Record, server):
		return ReleasePlan{Leaving: h.Record.Settings.OnRelease}
	case binding.Leaving != "":
		return ReleasePlan{Leaving: binding.Leaving}
	case !notes.Touched:
		return ReleasePlan{Leaving: store.ReleaseKeepRunning, Untouched: true}
	case h.Record != nil && (notes.PoweredOn || notes.PowerOnSent):
		return ReleasePlan{Leaving: store.ReleasePowerOff}
	}
	// With no record, nothing says that its holder wanted it off.
	return ReleasePlan{Leaving: store.ReleaseKeepRunning}
}

// Evict releases a claim for a workspace that is gone, by its stored settings. It does
// nothing unless the claim is still as it was shown, and never takes over a live apply.
func (f *Fleet) Evict(ctx context.Context, shown Holder, warnings *problem.Warnings) error {
	db, storeID, err := f.open(ctx, shown.storeID)
	if err != nil {
		return err
	}
	if shown.Record == nil {
		return f.newOperation(db, storeID, store.Settings{PowerWaits: DefaultWaits}, warnings).freeOrphans(ctx, shown)
	}
	op := f.newOperation(db, storeID, shown.Record.Settings, warnings)
	err = op.acquire(ctx, shown.Name, func(c *store.Claim) error {
		if c.ID != shown.ID {
			return problem.ErrGone
		}
		before, now := shown.Record.Operation, c.Operation
		if c.Epoch != shown.Record.Epoch || (before == nil) != (now == nil) || now != nil && now.Heartbeat != before.Heartbeat {
			return problem.Errorf(problem.ClaimBusy, "an apply in workspace %s is working on claim %s, or has just done so. Nothing was changed. "+
				"Release the claim with `terraform destroy` there.", c.Workspace, c.Name)
		}
		return nil
	})
	if errors.Is(err, problem.ErrGone) {
		return problem.Errorf(problem.NoSuchClaim, "claim %s with ID %s has been released meanwhile. Nothing was changed.", shown.Name, shown.ID)
	}
	if err != nil {
		return err
	}
	return op.run(ctx, func(ctx context.Context) error {
		if err := op.holdsOnly(ctx, shown.Servers); err != nil {
			op.untidy = op.interrupted != nil
			return err
		}
		return op.dissolve(ctx)
	})
}

// holdsOnly catches a server that was bound between Holders' list of servers and its list of claims.
func (op *operation) holdsOnly(ctx context.Context, shown []*store.Server) error {
	held, err := op.db.Servers.List(ctx, store.Filter{Holder: &op.claim.ID})
	names := map[string]bool{}
	for _, server := range shown {
		names[server.Name] = true
	}
	for _, server := range held {
		if !names[server.Name] {
			return problem.Errorf(problem.ClaimBusy, "claim %s has just gained server %s, so nothing was released. Look at it again.", op.claim.Name, server.Name)
		}
	}
	return err
}

// freeOrphans unbinds servers from a claim that has no record. There is no lease to take, and no apply that could have one.
func (op *operation) freeOrphans(ctx context.Context, shown Holder) error {
	const why = "its claim's record was gone"
	op.claim = &store.Claim{Name: shown.Name, ID: shown.ID}
	for _, server := range shown.Servers {
		op.claim.Epoch = max(op.claim.Epoch, server.Binding.Epoch+1)
	}
	return sideBySide(shown.Servers, func(_ int, server *store.Server) error {
		m, plan := op.machine(server), shown.ReleasePlanFor(server)
		defer m.close(ctx)
		if plan.Untouched {
			return op.unbind(ctx, m, eventReleased, why)
		}
		if err := m.markLeaving(ctx, plan.Leaving); err != nil {
			return err
		}
		return op.release(ctx, m, why)
	})
}
