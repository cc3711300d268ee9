package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// wipeClaimName ends in a digest, so that it fits any server's name and no user's claim has it.
func wipeClaimName(server string) string {
	return fmt.Sprintf("wipe-%.40s-%.12s", strings.ReplaceAll(server, ".", "-"), store.Digest(server))
}

// WipeRequest is a wipe of a server that no claim holds.
type WipeRequest struct {
	Server string
	store.Wipe
	Waits store.PowerWaits
	// Force powers off a server that is on.
	Force bool
}

// Wipe wipes a free or quarantined server under a claim and a lease of its own, and makes it available. If it is
// killed, the next one resumes it. It returns the text of the event that lists the disks.
func (m Manager) Wipe(ctx context.Context, request WipeRequest, warnings *problem.Warnings) (wiped string, err error) {
	settings := store.Settings{ServerName: request.Server, OnRelease: store.ReleaseWipe, Wipe: request.Wipe, PowerWaits: request.Waits}
	held, err := m.leaseWipe(ctx, settings)
	if err != nil {
		return "", err
	}
	// The error says all that a quarantine's warning would.
	op := m.newOperation(held, settings, &problem.Warnings{})
	err = op.run(ctx, func(ctx context.Context) error {
		h, err := op.bindForWipe(ctx, request)
		if err == nil {
			wiped, err = op.wipe(ctx, h, warnings)
		}
		if problem.Of(cmp.Or(context.Cause(ctx), err)) == problem.Fenced {
			return err
		}
		if left := op.giveBack(ctx, err); left != nil {
			held.Abandon()
			return errors.Join(err, left)
		}
		return errors.Join(err, held.DeleteClaim(ctx))
	})
	return wiped, err
}

func (m Manager) leaseWipe(ctx context.Context, settings store.Settings) (*lease.Lease, error) {
	held, err := m.leaseNew(ctx, wipeClaimName(settings.ServerName), false, settings)
	if problem.Of(err) == problem.ClaimBusy {
		return nil, problem.Errorf(problem.ClaimBusy, "server %s is already being wiped. Wait for that to end.", settings.ServerName)
	}
	return held, err
}

// bindForWipe takes the server, unless an earlier wipe that was killed still has it.
func (op *operation) bindForWipe(ctx context.Context, request WipeRequest) (*host.Host, error) {
	claim := op.claim()
	binding := store.Binding{ClaimName: claim.Name, ClaimID: claim.ID, Epoch: claim.Epoch}
	server, err := op.DB.Servers.Get(ctx, request.Server)
	if err != nil {
		return nil, err
	}
	if b := server.Binding; b != nil && b.ClaimID == claim.ID && (b.Written || b.Cleaning) {
		return op.host(server), nil
	}
	if err := op.checkWipeRequest(ctx, server, request); err != nil {
		return nil, err
	}
	server, err = op.DB.Servers.Change(ctx, request.Server, func(s *store.Server) error {
		switch {
		case s.Binding != nil && s.Binding.ClaimID == claim.ID:
			return store.ErrSkipWrite
		case s.Binding != nil:
			return heldError(s)
		case s.ID != server.ID || s.LastHolder != server.LastHolder:
			return problem.Errorf(problem.ServerHeld, "server %s has just been used or registered again, so it was not wiped. Check it before you try again.", s.Name)
		}
		return lifecycle.BindForWipe(s, binding, request.Wipe, op.Env.Actor())
	})
	if err != nil {
		return nil, err
	}
	return op.host(server), nil
}

// checkWipeRequest refuses, before anything is written, what would only end in a quarantine.
func (op *operation) checkWipeRequest(ctx context.Context, server *store.Server, request WipeRequest) error {
	if err := CheckUnclaimed(server); err != nil {
		return err
	}
	wipe := lifecycle.WithWipeDefaults(request.Wipe)
	h := op.Env.Host(server)
	defer h.Close(ctx)
	if err := h.Poll(ctx); err != nil {
		return err
	}
	if power := h.Observed().Power; power != hardware.PowerOff && !request.Force {
		return problem.Errorf(problem.ServerRunning, "server %s is %s, so someone may be using it. It was not wiped. Power it off, or set `force` (--force).", server.Name, power)
	}
	return h.CheckWipeRequest(ctx, wipe)
}

// CheckUnclaimed fails if anything but a wipe on request holds the server.
func CheckUnclaimed(server *store.Server) error {
	if server.Binding == nil || server.Binding.ClaimName == wipeClaimName(server.Name) {
		return nil
	}
	return heldError(server)
}

func heldError(server *store.Server) error {
	return problem.Errorf(problem.ServerHeld, "server %s is held by claim %s, so it was not wiped. Release it with `on_release = \"wipe\"`.", server.Name, server.Binding.ClaimName)
}

func (op *operation) wipe(ctx context.Context, h *host.Host, warnings *problem.Warnings) (wiped string, err error) {
	asked := lifecycle.WithWipeDefaults(op.settings.Wipe)
	if h.Server().Binding.Cleaning {
		if err := h.UpdateRecord(ctx, func(s *store.Server) error { lifecycle.ExtendWipe(s, asked.Mode); return nil }); err != nil {
			return "", err
		}
	}
	release, before := *h.Server().Binding.Release, h.Server().Quarantine
	if !h.Server().Binding.Cleaning {
		release.Wipe, release.OnRelease, release.Rollback = asked, store.ReleaseWipe, false
	}
	if err := h.Release(ctx, release); err != nil {
		return "", err
	}
	server := h.Server()
	if server.Quarantine != nil {
		return "", problem.Errorf(problem.WipeFailed, "server %s is quarantined: %s", server.Name, server.Quarantine.Reason)
	}
	for _, warning := range op.warnings.List() {
		warnings.Add(warning.Summary, "%s", warning.Detail)
	}
	if before != nil {
		warnings.Add("A quarantine was lifted ("+server.Name+")", "Server %s was wiped, so it can be claimed again. It was quarantined because: %s", server.Name, before.Reason)
	}
	return lifecycle.LastWipe(server), nil
}

// giveBack frees the server of a wipe that was interrupted: as it was, if no disk was touched, and otherwise into quarantine.
func (op *operation) giveBack(ctx context.Context, failure error) error {
	ctx = context.WithoutCancel(ctx)
	held, err := loadMembership(ctx, op.DB, op.claim(), op.host)
	for _, h := range held.all() {
		err = errors.Join(err, h.AbandonWipe(ctx, failure))
	}
	return err
}
