package inventory

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// setApply is one apply of a set.
type setApply struct {
	Inventory
	*setResults
	prior    Set
	wanted   map[string]store.Declared
	ours     func(server string) bool
	warnings *problem.Warnings
}

// ApplySet registers, updates and unregisters servers until the set has the wanted ones. A server that cannot be registered or
// updated is a warning, and the others go ahead. The result says what was done, even after an error.
// ours reports whether this run has registered a server, so that a takeover of it needs no warning.
func (inv Inventory) ApplySet(ctx context.Context, prior Set, name string, wanted map[string]store.Declared, ours func(server string) bool, warnings *problem.Warnings) (Set, error) {
	changes := ChangesOf(prior, name, wanted)
	a := setApply{Inventory: inv, setResults: newSetResults(prior), prior: prior, wanted: wanted, ours: ours, warnings: warnings}
	a.set.StoreID, a.set.Name = inv.StoreID, name
	clear(a.set.Failures)
	// Takeovers need no BMC, and the old resources' deletes are waiting for them. Removals come before the rest, to free the machines that are renamed.
	err := a.each(ctx, changes.Added, a.takeOver)
	if err == nil {
		err = a.remove(ctx, changes.Removed)
	}
	if err == nil {
		err = a.each(ctx, changes.Redeclared, a.update)
	}
	if err == nil {
		err = a.each(ctx, changes.Reread, a.updateHardware)
	}
	if err == nil {
		err = a.each(ctx, changes.Added, a.register)
	}
	if err != nil {
		// Some records may not have the new name yet.
		a.set.Name = prior.Name
		return a.set, err
	}
	warnOfFailures(a.set, warnings)
	return a.set, nil
}

// each goes on after one server's failure, and stops at the store's.
func (a setApply) each(ctx context.Context, names []string, work func(context.Context, string) error) error {
	return firstError(parallel.Limit(names, setWorkers, func(name string) error {
		if workerSlots.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer workerSlots.Release(1)
		err := work(ctx, name)
		if !concernsOneServer(err) {
			return err
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.set.Failures[name] = err.Error()
		return nil
	}))
}

func concernsOneServer(err error) bool {
	kinds := []problem.Kind{problem.NameTaken, problem.AlreadyRegistered, problem.ServerQuarantined, problem.NoSuchServer}
	_, tooLarge := errors.AsType[*store.TooLargeError](err)
	return problem.IsMachineFault(err) || slices.Contains(kinds, problem.Of(err)) || tooLarge
}

func (a setApply) declared(name string) store.Declared {
	return a.prior.declare(name, a.set.Name, a.wanted[name])
}

// takeOver gives the set a record that already has the server's name and address, as Register would, but even if its BMC is dead.
func (a setApply) takeOver(ctx context.Context, name string) error {
	unlock, err := a.Env.LockName(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	id, declared := rand.Text(), a.declared(name)
	server, err := a.DB.Servers.Change(ctx, name, func(s *store.Server) error {
		if RereadsHardware(s.Declared, declared, false) {
			return store.ErrNotFound
		}
		replaceID(s, id)
		lifecycle.Redeclare(s, declared)
		return a.DB.CheckSize(s)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err == nil {
		a.put(a.Stored(server))
	}
	return err
}

// register only polls a server that was taken over.
func (a setApply) register(ctx context.Context, name string) (err error) {
	a.mu.Lock()
	ref := a.set.Ref(name)
	a.mu.Unlock()
	var found Registration
	if ref.ID == "" {
		found, err = a.Register(ctx, name, a.declared(name))
	} else {
		found, err = a.Observe(ctx, ref, 0, a.warnings)
	}
	if err == nil {
		a.put(found)
	}
	return goneSincePlan(name, err)
}

func (a setApply) update(ctx context.Context, name string) error {
	return a.write(ctx, name, a.declared(name))
}

func (a setApply) write(ctx context.Context, name string, declared store.Declared) error {
	ref := a.prior.Ref(name)
	server, err := a.writeDeclared(ctx, ref, declared)
	if err == nil {
		found := a.Stored(server)
		found.Ref.ID = ref.ID
		a.put(found)
	}
	return goneSincePlan(name, a.explainMissing(ctx, ref, err))
}

// updateHardware applies the rest of the change if the machine cannot be read, so that a dead server can still be cordoned.
func (a setApply) updateHardware(ctx context.Context, name string) error {
	before, after := a.prior.Servers[name].Declared, a.declared(name)
	found, err := a.Update(ctx, a.prior.Ref(name), before, after, true, a.warnings)
	if err == nil {
		a.put(found)
	}
	if !concernsOneServer(err) {
		return err
	}
	if after = withoutReread(before, after); !after.Equal(before) {
		if err := a.write(ctx, name, after); err != nil {
			return err
		}
	}
	return err
}

// withoutReread returns the part of a change that is safe although the machine was not read. With a new address the other arguments
// may describe another machine, whose host a hook would drain and whose disk an install would write, so only new safeguards apply.
func withoutReread(before, after store.Declared) store.Declared {
	if sameAddress(before.Address, after.Address) {
		after.Options.CDBootTarget, after.Revision = before.Options.CDBootTarget, before.Revision
		return after
	}
	kept := before
	kept.Set, kept.Maintenance = after.Set, cmp.Or(after.Maintenance, before.Maintenance)
	kept.Cordoned, kept.RequireWipe = before.Cordoned || after.Cordoned, before.RequireWipe || after.RequireWipe
	for _, taint := range after.Taints {
		if !slices.ContainsFunc(kept.Taints, func(t store.Taint) bool { return t.Key == taint.Key }) {
			kept.Taints = append(slices.Clip(kept.Taints), taint)
		}
	}
	return kept
}

// remove unregisters none of the servers while one of them is held.
func (a setApply) remove(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := a.awaitRelease(ctx, names); err != nil {
		return err
	}
	var takenOver sync.Map
	err := a.each(ctx, names, func(ctx context.Context, name string) error {
		if ref := a.prior.Ref(name); ref.ID != "" {
			if stays, err := a.Unregister(ctx, ref); err != nil {
				return err
			} else if stays && !a.ours(name) {
				takenOver.Store(name, true)
			}
		}
		a.drop(name)
		return nil
	})
	if kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, stays := takenOver.Load(name); return !stays }); len(kept) > 0 {
		a.warnings.Add("The server stays registered ("+a.prior.Name+")", "Another resource has registered %s of set %s since, so removing them from the set left them in the store: %s.",
			phrase.Count(len(kept), "server"), a.prior.Name, phrase.Some(kept))
	}
	return err
}

func (a setApply) awaitRelease(ctx context.Context, names []string) error {
	held := map[string][]string{}
	err := bmc.Poll(ctx, a.Env.Timers.UnregisterTimeout, func() (bool, error) {
		clear(held)
		records, err := a.setRecords(ctx, a.prior.Name)
		if err != nil {
			return false, err
		}
		for _, name := range names {
			s, id := records[name], a.prior.Servers[name].ID
			if s == nil && id != "" {
				// An interrupted rename leaves records under the other name.
				if s, err = a.DB.Servers.Get(ctx, name); errors.Is(err, store.ErrNotFound) {
					continue
				} else if err != nil {
					return false, err
				}
			}
			if s != nil && s.ID == id {
				if inUse, err := a.inUse(ctx, s); err != nil {
					return false, err
				} else if inUse {
					held[s.Binding.ClaimName] = append(held[s.Binding.ClaimName], name)
				}
			}
		}
		return len(held) == 0, nil
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		return problem.Errorf(problem.ServerHeld, "no server of set %s was unregistered, because some are held:\n\n%s\n\nRelease them first. %s", a.prior.Name, describeHolders(held), freeSetFirst)
	}
	return err
}

func warnOfFailures(set Set, warnings *problem.Warnings) {
	const maxReasons = 5
	names := sortedNames(set.Failures)
	if len(names) == 0 {
		return
	}
	var reasons []string
	for _, name := range names[:min(len(names), maxReasons)] {
		reasons = append(reasons, fmt.Sprintf("%s: %s", name, strings.TrimPrefix(set.Failures[name], "server "+name+": ")))
	}
	warnings.Add("Some servers were not registered or updated ("+set.Name+")", "The apply failed for %s of set %s: %s. The others are up to date. "+
		"The set's `problems` has each reason, and the next apply tries again.\n\n%s", phrase.Count(len(names), "server"), set.Name, phrase.Some(names), strings.Join(reasons, "\n\n"))
}
