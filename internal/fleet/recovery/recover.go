package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// Recovery writes checkpoints back to a store. It contacts no BMC, and can be run again after any failure.
type Recovery struct {
	DB    *store.DB
	Actor lifecycle.Actor
	// Force takes a name or a server from another claim, which the backup has and which has been released since.
	Force bool
}

// Claim brings a claim and its members up to date, and reports whether it had to.
func (r Recovery) Claim(ctx context.Context, checkpoint store.Checkpoint) (bool, error) {
	saved := checkpoint.Claim
	stored, err := r.DB.Claims.Get(ctx, saved.Name)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return false, err
	case err == nil && stored.ID == saved.ID:
		if CheckClaim(r.DB, checkpoint, stored) == nil {
			return r.Held(ctx, checkpoint)
		}
	default:
		if err := MissingClaim(ctx, r.DB, checkpoint); errors.Is(err, problem.ErrGone) {
			return false, nil
		} else if problem.Of(err) != problem.StoreBehind {
			return false, err
		}
		if stored != nil && !r.Force {
			return false, conflict("the store has another claim named %s, of workspace %s", stored.Name, stored.Workspace)
		}
	}
	if err := r.checkMembers(ctx, checkpoint); err != nil {
		return false, err
	}
	epoch := saved.Epoch
	for _, held := range checkpoint.Held {
		if err := r.restoreMember(ctx, held); err != nil {
			return true, err
		}
		epoch = max(epoch, held.Binding.Epoch)
	}
	if stored != nil {
		if err := r.withholdOthers(ctx, stored, checkpoint); err != nil {
			return true, err
		}
	}
	// The claim comes last: until it is written, its workspace still sees that the store is behind.
	return true, r.DB.Claims.Upsert(ctx, saved.Name, func(c *store.Claim) error {
		if c.ID != "" && c.ID != saved.ID {
			if err := r.DB.Claims.AddTombstone(ctx, c.Name, c.ID); err != nil {
				return err
			}
		}
		epoch = max(epoch, c.Epoch)
		c.Overwrite(*saved)
		c.Epoch, c.Operation = epoch+1, nil
		// This does not count as a write: the state of another owner may have just one more.
		c.Generation--
		return nil
	})
}

// Held brings up to date the servers that the store still gives to the checkpoint's holder, and reports whether it had to.
func (r Recovery) Held(ctx context.Context, checkpoint store.Checkpoint) (changed bool, err error) {
	if err := CheckHolder(ctx, r.DB, checkpoint); problem.Of(err) == problem.StoreBehind {
		return false, problem.Errorf(problem.RecoveryConflict, "the store lacks claim %s, or its latest import. Recover the workspace that has that claim first. "+
			"If the claim was destroyed, remove this resource with `terraform state rm`.", checkpoint.Held[0].Binding.ClaimName)
	} else if err != nil {
		return false, err
	}
	for _, held := range checkpoint.Held {
		server, err := r.DB.Servers.Get(ctx, held.Name)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err == nil && CheckHeld(r.DB, store.Checkpoint{Held: []store.HeldServer{held}}, []*store.Server{server}) != nil {
			changed, err = true, r.restoreMember(ctx, held)
		}
		if err != nil {
			return changed, err
		}
	}
	return changed, nil
}

func conflict(format string, args ...any) error {
	return problem.Errorf(problem.RecoveryConflict, "%s. If that claim has changed in its own workspace since the backup, recover that workspace first. "+
		"If it was released, run this again with --force. If the store is right about that claim, the state is out of date, so do not use --force.", fmt.Sprintf(format, args...))
}

// checkMembers comes before any write, so that a claim is recovered whole or not at all.
func (r Recovery) checkMembers(ctx context.Context, checkpoint store.Checkpoint) error {
	for _, held := range checkpoint.Held {
		server, err := r.DB.Servers.Get(ctx, held.Name)
		if errors.Is(err, store.ErrNotFound) || err == nil && server.Facts.Identity.Contradicts(held.Identity) {
			return problem.Errorf(problem.RecoveryConflict, "claim %s holds server %s, which is missing from the store or is registered there as a different machine. "+
				"Recover the workspace that registers it first.", held.Binding.ClaimName, held.Name)
		}
		if err := cmp.Or(err, r.mayTake(server, held)); err != nil {
			return err
		}
	}
	return nil
}

func (r Recovery) mayTake(server *store.Server, held store.HeldServer) error {
	if server != nil && server.Binding != nil && server.Binding.ClaimID != held.Binding.ClaimID && !r.Force {
		return conflict("the state gives server %s to claim %s, and the store gives it to claim %s", held.Name, held.Binding.ClaimName, server.Binding.ClaimName)
	}
	return nil
}

// changeServer does not count as a write. The count must go on showing whether the record has the changes that
// the workspace which registers the server knows of, since that may be recovered later.
func (r Recovery) changeServer(ctx context.Context, name string, decide func(*store.Server) error) error {
	_, err := r.DB.Servers.Change(ctx, name, func(s *store.Server) error {
		s.Generation--
		return decide(s)
	})
	return err
}

func (r Recovery) restoreMember(ctx context.Context, held store.HeldServer) error {
	return r.changeServer(ctx, held.Name, func(s *store.Server) error {
		if err := r.mayTake(s, held); err != nil {
			return err
		}
		binding := held.Binding
		if now := s.Binding; now != nil && now.ClaimID == binding.ClaimID {
			if !olderBinding(*now, binding) {
				return store.ErrSkipWrite
			}
			binding.Epoch = max(binding.Epoch, now.Epoch)
		}
		s.Activity = held.Activity
		s.Merge(held.Disks)
		return lifecycle.Recover(s, &binding, nil, r.Actor)
	})
}

const withheldReason = " after the backup was made, and may have another holder by now"

// Withheld reports whether a server is quarantined because a recovery found that it had left its claim.
func Withheld(server *store.Server) bool {
	return server.Quarantine != nil && strings.HasSuffix(server.Quarantine.Reason, withheldReason)
}

// withholdOthers quarantines the servers that the backup's claim holds and the state's does not.
// They were released after the backup, and nothing shows who has them now.
func (r Recovery) withholdOthers(ctx context.Context, stored *store.Claim, checkpoint store.Checkpoint) error {
	servers, err := r.DB.Servers.List(ctx, store.Filter{Holder: &stored.ID})
	if err != nil {
		return err
	}
	members := map[string]bool{}
	for _, held := range checkpoint.Held {
		members[held.Name] = true
	}
	quarantine := &store.Quarantine{Since: r.Actor.Time, Reason: "it left claim " + stored.Name + withheldReason}
	for _, server := range servers {
		err := r.changeServer(ctx, server.Name, func(s *store.Server) error {
			if members[s.Name] || s.Binding == nil || s.Binding.ClaimID != stored.ID {
				return store.ErrSkipWrite
			}
			s.LastHolder = stored.ID
			return lifecycle.Recover(s, nil, quarantine, r.Actor)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// QuarantineOf returns the quarantine for a server that is recovered from its registration: its own, or one that keeps
// other claims away until its holder has been recovered too.
func QuarantineOf(ctx context.Context, db *store.DB, saved store.Registration, actor lifecycle.Actor) (*store.Quarantine, error) {
	if saved.ClaimID == "" {
		return saved.Quarantine, nil
	}
	released, err := db.Claims.HasTombstone(ctx, saved.ClaimName, saved.ClaimID)
	if released || err != nil {
		return nil, err
	}
	// A server is refreshed before its claim is destroyed, so even the claim's own workspace cannot tell which it is.
	reason := "claim " + saved.ClaimName + " took it after the backup was made: recover that claim's workspace, or run `baremetalctl clear` if the claim was destroyed"
	return &store.Quarantine{Since: actor.Time, Reason: reason}, nil
}
