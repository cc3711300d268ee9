package inventory

import (
	"context"
	"errors"
	"maps"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// RereadsHardware reports whether an update from before to after reads the machine again.
func RereadsHardware(before, after store.Declared, hardwareChanged bool) bool {
	// The CD's target decides whether the server can boot from one.
	return hardwareChanged || before.Revision != after.Revision || !sameAddress(before.Address, after.Address) ||
		before.Options.CDBootTarget != after.Options.CDBootTarget
}

func sameAddress(a, b string) bool {
	first, errA := bmc.ParseAddress(a)
	second, errB := bmc.ParseAddress(b)
	return errA == nil && errB == nil && first == second
}

// Update writes what users declare, and never disturbs the holder.
func (inv Inventory) Update(ctx context.Context, ref ServerRef, before, after store.Declared, hardwareChanged bool, warnings *problem.Warnings) (r Registration, err error) {
	if RereadsHardware(before, after, hardwareChanged) {
		r, err = inv.reread(ctx, ref, after, before.Revision != after.Revision, warnings)
	} else {
		r, err = inv.redeclare(ctx, ref, after, warnings)
	}
	return r, goneSincePlan(ref.Name, inv.explainMissing(ctx, ref, err))
}

func goneSincePlan(name string, err error) error {
	if errors.Is(err, problem.ErrGone) {
		return problem.Errorf(problem.NoSuchServer, "server %s has been removed from the store since the plan was made. Run `terraform plan` again.", name)
	}
	return err
}

func (inv Inventory) writeDeclared(ctx context.Context, ref ServerRef, declared store.Declared) (*store.Server, error) {
	return inv.DB.Servers.Change(ctx, ref.Name, func(s *store.Server) error {
		// A record that is already too large can still be cordoned or tainted.
		resized := !maps.Equal(s.Declared.Metadata, declared.Metadata) || !maps.Equal(s.Declared.Labels, declared.Labels)
		lifecycle.Redeclare(s, ref.declare(s, declared))
		if err := inv.check(ref, s); err != nil || !resized {
			return err
		}
		return inv.DB.CheckSize(s)
	})
}

// declare keeps a record that was taken over in its new owner's set.
func (ref ServerRef) declare(s *store.Server, declared store.Declared) store.Declared {
	if s.ID != ref.ID {
		declared.Set = s.Declared.Set
	}
	return declared
}

func (inv Inventory) redeclare(ctx context.Context, ref ServerRef, declared store.Declared, warnings *problem.Warnings) (Registration, error) {
	server, err := inv.writeDeclared(ctx, ref, declared)
	if err != nil {
		return Registration{}, err
	}
	h := inv.Env.Host(server)
	err = h.Refresh(ctx, 0, warnings)
	return inv.registration(ref.ID, server, h), err
}

// reread reads the hardware again. Only a repair accepts another machine or certificate, and lifts the quarantine that its plan showed.
func (inv Inventory) reread(ctx context.Context, ref ServerRef, declared store.Declared, repaired bool, warnings *problem.Warnings) (Registration, error) {
	fresh, renews := &store.Server{Name: ref.Name, Declared: declared}, func(*store.Server) bool { return repaired }
	h, err := inv.describe(ctx, fresh, renews)
	if err != nil {
		return Registration{}, err
	}
	if err := inv.lock(ctx, fresh); err != nil {
		return Registration{}, errors.Join(err, inv.dropUnusedLocks(ctx, ref.Name, lockKeys(fresh)))
	}
	var kept []string
	server, err := inv.rewrite(ctx, fresh, renews, func(s *store.Server) (err error) {
		if err := inv.check(ref, s); err != nil {
			return err
		}
		fresh.Declared = ref.declare(s, declared)
		same := sameMachine(s, fresh)
		if !repaired {
			if same {
				return nil
			}
			return problem.Errorf(problem.OtherMachine, "server %s was registered as %s, system %s, but %s answers as %s, system %s. "+
				"The provider cannot confirm that they are the same machine. Correct the address. If the address is right, also change `revision`.", ref.Name, phrase.Identity(s.Facts.Identity),
				s.Facts.Profile.SystemPath, fresh.Declared.Address, phrase.Identity(fresh.Facts.Identity), fresh.Facts.Profile.SystemPath)
		}
		lifecycle.ForgetEndedFlashes(s)
		if s.LastFailure = nil; same && (!ref.saw(s.Quarantine) || s.Binding != nil) {
			return nil
		}
		// The name now leads to another machine, and each machine keeps its own quarantine.
		if !same {
			err = inv.rememberMachine(ctx, s)
		}
		if err = errors.Join(err, lifecycle.ClearQuarantine(s, inv.Env.Actor(), "its revision was changed")); err == nil && !same {
			kept, err = inv.inheritQuarantine(ctx, fresh, s)
		}
		return err
	})
	if err != nil {
		return Registration{}, err
	}
	if repaired && server.Binding == nil && server.NeedsWipe != "" {
		warnings.Add("A server still needs a wipe ("+ref.Name+")", "Server %s still needs a wipe, so it cannot be claimed. A new `revision` does not clear that. "+
			"Run `baremetalctl wipe %[1]s`.", ref.Name)
	}
	if repaired && server.Quarantine != nil {
		warnings.Add("A quarantine was not lifted ("+ref.Name+")", "Server %s has a quarantine that the plan did not show, so its new `revision` does not lift it. "+
			"To lift it, change `revision` again, or run `baremetalctl clear %s`. It was quarantined because: %s", ref.Name, ref.Name, server.Quarantine.Reason)
	}
	return inv.registration(ref.ID, server, h), inv.forgetMachine(ctx, kept)
}

// saw reports whether the workspace's last refresh found this very quarantine.
func (ref ServerRef) saw(quarantine *store.Quarantine) bool {
	seen := ref.Checkpoint.Registration
	return quarantine != nil && seen != nil && seen.Quarantine != nil && seen.Quarantine.Reason == quarantine.Reason && seen.Quarantine.Since.Equal(quarantine.Since)
}

// ClearQuarantine lifts a server's quarantine, and with assumeWiped its need for a wipe. It returns the record as it was before, and touches no BMC.
func (inv Inventory) ClearQuarantine(ctx context.Context, name string, assumeWiped bool) (before store.Server, err error) {
	_, err = inv.DB.Servers.Change(ctx, name, func(s *store.Server) error {
		if before = *s; !Clears(s, assumeWiped) {
			return store.ErrSkipWrite
		}
		if s.Binding != nil {
			return problem.Errorf(problem.ServerHeld, "server %s is held by claim %s, so nothing was changed. Release it first.", name, s.Binding.ClaimName)
		}
		if assumeWiped {
			if err := lifecycle.AssumeWiped(s, inv.Env.Actor()); err != nil {
				return err
			}
		}
		return lifecycle.ClearQuarantine(s, inv.Env.Actor(), "it was cleared by hand")
	})
	return before, err
}

// Clears reports whether ClearQuarantine has anything to do.
func Clears(server *store.Server, assumeWiped bool) bool {
	return server.Quarantine != nil || assumeWiped && lifecycle.NeedsWipe(server) != ""
}
