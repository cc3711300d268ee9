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
		if server.Declared.Maintenance != "" {
			checkpoint.Maintenance = append(checkpoint.Maintenance, server.Name)
		}
	}
	return checkpoint
}

func behind(db *store.DB, format string, args ...any) error {
	return problem.Errorf(problem.StoreBehind, "the store at %s %s, as after a restore from an older backup. Using it could reinstall running servers, "+
		"so nothing was done.\n\nIf there is a newer copy of the store, use that. Otherwise bring this one up to date from the state, which contacts no BMC:\n\n"+
		"  terraform state pull | baremetalctl recover -", db, fmt.Sprintf(format, args...))
}

// olderClaim compares two copies of one claim. Imports come first, so that a former owner's writes to a restored store cannot hide one.
func olderClaim(a, b *store.Claim) bool {
	return cmp.Or(cmp.Compare(a.Imports, b.Imports), cmp.Compare(a.Generation, b.Generation)) < 0
}

// olderBinding compares two bindings of one server to one claim. The counts start again each time that the claim takes the
// server. Boots come before other writes, so that restarts after a restore cannot make up for a boot that the store has lost.
func olderBinding(a, b store.Binding) bool {
	return cmp.Or(cmp.Compare(a.FirstEpoch, b.FirstEpoch), cmp.Compare(a.BootWrites, b.BootWrites), cmp.Compare(a.Generation, b.Generation)) < 0
}

// CheckClaim fails if a claim's record is older than the checkpoint.
func CheckClaim(db *store.DB, checkpoint store.Checkpoint, claim *store.Claim) error {
	if saved := checkpoint.Claim; saved != nil && olderClaim(claim, saved) {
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
		if was, now := saved[server.Name], server.Binding; now != nil && now.ClaimID == was.ClaimID && olderBinding(*now, was) {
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

// Revoke returns the checkpoint of a power state that has lost its right. An import may be why, and a restore must not undo that unnoticed.
func Revoke(ctx context.Context, db *store.DB, checkpoint store.Checkpoint) (store.Checkpoint, error) {
	checkpoint.Revoked = true
	for _, held := range checkpoint.Held {
		if claim, err := claimOf(ctx, db, held.Binding); err != nil {
			return checkpoint, err
		} else if claim != nil {
			checkpoint.Imports = claim.Imports
		}
	}
	return checkpoint, nil
}

// CheckHolder fails if the store has never had the claim that held a power state's server, or lacks an import of it.
func CheckHolder(ctx context.Context, db *store.DB, checkpoint store.Checkpoint) error {
	for _, held := range checkpoint.Held {
		b := held.Binding
		claim, err := claimOf(ctx, db, b)
		switch {
		case err != nil:
			return err
		case claim != nil && claim.Imports < checkpoint.Imports:
			return behind(db, "lacks the latest import of claim %s, which holds server %s", b.ClaimName, held.Name)
		case claim != nil, b.Generation == 0:
			continue
		case checkpoint.Revoked:
			// The claim may be in no state any more, so that nothing could recover it. Without it, nothing is written.
			continue
		}
		if released, err := db.Claims.HasTombstone(ctx, b.ClaimName, b.ClaimID); err != nil {
			return err
		} else if !released {
			return behind(db, "has never had claim %s, which holds server %s", b.ClaimName, held.Name)
		}
	}
	return nil
}

// claimOf returns a binding's claim, or nil if the store does not have it.
func claimOf(ctx context.Context, db *store.DB, b store.Binding) (*store.Claim, error) {
	claim, err := db.Claims.Get(ctx, b.ClaimName)
	if errors.Is(err, store.ErrNotFound) || err == nil && claim.ID != b.ClaimID {
		return nil, nil
	}
	return claim, err
}
