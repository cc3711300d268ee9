// Package recovery notices a store that was restored from a backup older than a workspace's state, and repairs it.
//
// Every record counts its writes, and each resource keeps in Terraform's private state a checkpoint of the records that it
// last saw. A record with a lower count than its checkpoint is out of date. So is a missing one, unless a tombstone shows
// that it was deleted. Believing such a store would reinstall running servers, so it is an error until the checkpoints
// have been written back.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Checkpoint returns what a workspace keeps of a claim, or of none if that is nil, and of servers that it holds.
func Checkpoint(claim *store.Claim, held []*store.Server) store.Checkpoint {
	checkpoint := store.Checkpoint{Claim: claim}
	for _, server := range held {
		if server.Binding != nil {
			checkpoint.Held = append(checkpoint.Held, server.Held())
		}
	}
	return checkpoint
}

func behind(db *store.DB, format string, args ...any) error {
	return problem.Errorf(problem.StoreBehind, "the store at %s %s, as after a restore from an older backup. Going by it could reinstall running servers, so nothing was done.\n\n"+
		"If there is a newer copy of the store, use that. Otherwise bring this one up to date from the state, which contacts no BMC:\n\n"+
		"  terraform state pull | baremetalctl recover -", db, fmt.Sprintf(format, args...))
}

// CheckClaim fails if a claim's record is older than the checkpoint.
func CheckClaim(db *store.DB, checkpoint store.Checkpoint, claim *store.Claim) error {
	if saved := checkpoint.Claim; saved != nil && claim.Generation < saved.Generation {
		return behind(db, "lacks the latest changes to claim %s", claim.Name)
	}
	return nil
}

// CheckHeld fails if the store has less of a holder's work on any of these servers than the checkpoint does.
func CheckHeld(db *store.DB, checkpoint store.Checkpoint, servers []*store.Server) error {
	saved := make(map[string]store.Binding, len(checkpoint.Held))
	for _, held := range checkpoint.Held {
		saved[held.Name] = held.Binding
	}
	for _, server := range servers {
		if was, now := saved[server.Name], server.Binding; now != nil && now.ClaimID == was.ClaimID && now.Generation < was.Generation {
			return behind(db, "lacks the latest work of claim %s on server %s", now.ClaimName, server.Name)
		}
	}
	return nil
}

// CheckServer fails if a server's record is older than the checkpoint.
func CheckServer(db *store.DB, checkpoint store.Checkpoint, server *store.Server) error {
	if saved := checkpoint.Registration; saved != nil && server.Generation < saved.Generation {
		return behind(db, "lacks the latest changes to server %s", server.Name)
	}
	return nil
}

// MissingClaim explains why the store has no record of a checkpoint's claim. It returns problem.ErrGone if that was released.
func MissingClaim(ctx context.Context, db *store.DB, checkpoint store.Checkpoint) error {
	saved := checkpoint.Claim
	// Format 1 counted no writes, and left no tombstones.
	if saved == nil || saved.Generation == 0 {
		return problem.ErrGone
	}
	if deleted, err := db.Claims.HasTombstone(ctx, saved.Name, saved.ID); deleted || err != nil {
		return cmp.Or(err, problem.ErrGone)
	}
	return behind(db, "has never had claim %s", saved.Name)
}

// MissingServer is MissingClaim for a server.
func MissingServer(ctx context.Context, db *store.DB, checkpoint store.Checkpoint, name, id string) error {
	if saved := checkpoint.Registration; saved == nil || saved.Generation == 0 {
		return problem.ErrGone
	}
	if deleted, err := db.Servers.HasTombstone(ctx, name, id); deleted || err != nil {
		return cmp.Or(err, problem.ErrGone)
	}
	return behind(db, "has never had server %s", name)
}

// CheckHolder fails if the store has never had the claim that held a checkpoint's servers.
func CheckHolder(ctx context.Context, db *store.DB, checkpoint store.Checkpoint) error {
	for _, held := range checkpoint.Held {
		if b := held.Binding; b.Generation > 0 {
			if known, err := knowsClaim(ctx, db, b.ClaimName, b.ClaimID); err != nil {
				return err
			} else if !known {
				return behind(db, "has never had claim %s, which holds server %s", b.ClaimName, held.Name)
			}
		}
	}
	return nil
}

// knowsClaim reports whether the store has a claim, or has released it.
func knowsClaim(ctx context.Context, db *store.DB, name, id string) (bool, error) {
	claim, err := db.Claims.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && claim.ID != id {
		return db.Claims.HasTombstone(ctx, name, id)
	}
	return err == nil, err
}
