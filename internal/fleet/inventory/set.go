package inventory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// MaxSetServers is the most servers that one set can have.
const MaxSetServers = 20000

// setWorkers is how many servers are worked on at once. Each holds up to four connections to its BMC.
const setWorkers = 512

// workerSlots is shared by all sets, since the limit on open files is the process's.
var workerSlots = semaphore.NewWeighted(setWorkers)

// Set is the servers that one baremetal_server_set registers. Each has an ordinary record, which names the set.
type Set struct {
	StoreID, Name string
	store.SetCheckpoint
}

// Ref returns how the set knows one of its servers.
func (s Set) Ref(name string) ServerRef {
	server := s.Servers[name]
	return ServerRef{StoreID: s.StoreID, Name: name, ID: server.ID, Checkpoint: store.Checkpoint{Registration: server.Registration}}
}

// Problems returns a sentence for each server that needs attention.
func (s Set) Problems() map[string]string {
	problems := map[string]string{}
	for name, server := range s.Servers {
		switch {
		case server.TakenOver:
			problems[name] = "another resource has registered it since, and only that one can unregister it. Remove it from this set. To take it back, add it again afterwards."
		case s.misfiled(name):
			problems[name] = "the store lists it under set " + cmp.Or(server.Declared.Set, "(none)") + ", as after an interrupted rename. The next apply corrects that."
		case server.HardwareChanged:
			problems[name] = "its BMC reports another BIOS version, CPU count or memory total. The next apply reads its hardware again."
		case server.Unreachable:
			problems[name] = "its BMC could not be read. Run `baremetalctl health --unhealthy` for the reason."
		}
	}
	maps.Copy(problems, s.Failures)
	return problems
}

// misfiled reports whether a record of the set names another set. No argument shows that, so only a problem makes Terraform apply the repair.
func (s Set) misfiled(name string) bool {
	server := s.Servers[name]
	return !server.TakenOver && server.Declared.Set != s.Name
}

// setResults collects a Set from work that runs in parallel.
type setResults struct {
	mu  sync.Mutex
	set Set
}

func newSetResults(from Set) *setResults {
	set := Set{StoreID: from.StoreID, Name: from.Name}
	set.Servers, set.Failures = map[string]store.SetServer{}, map[string]string{}
	maps.Copy(set.Servers, from.Servers)
	maps.Copy(set.Failures, from.Failures)
	return &setResults{set: set}
}

func (r *setResults) put(found Registration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := found.Ref.Name
	server := store.SetServer{
		ID: found.Ref.ID, Declared: found.Record.Declared, Registration: found.Ref.Checkpoint.Registration, Hardware: found.Record.Facts.Hardware,
		HardwareChanged: found.HardwareChanged, TakenOver: found.Record.ID != found.Ref.ID,
		Power: found.Power, Unreachable: !found.Reachable,
	}
	if polled := found.Power != ""; !polled {
		last := r.set.Servers[name]
		server.Power, server.Unreachable, server.HardwareChanged = last.Power, last.Unreachable, last.HardwareChanged
	}
	r.set.Servers[name] = server
}

func (r *setResults) drop(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.set.Servers, name)
	delete(r.set.Failures, name)
}

// FindSet looks a set up for an import, in the store alone.
func (inv Inventory) FindSet(ctx context.Context, name string) (Set, error) {
	records, err := inv.DB.Servers.List(ctx, store.InSet(name))
	if err == nil && len(records) == 0 {
		err = problem.Errorf(problem.NoSuchSet, "no server in %s belongs to a set named %s. Import a set by its `name`. "+
			"Servers that were registered one by one need no import: creating a set with their names takes them over.", inv.DB, name)
	}
	results := newSetResults(Set{StoreID: inv.StoreID, Name: name})
	for _, record := range records {
		results.put(inv.Stored(record))
	}
	return results.set, err
}

// ObserveSet polls all the servers of a set and changes nothing. It drops those that were unregistered.
func (inv Inventory) ObserveSet(ctx context.Context, prior Set, wait time.Duration, warnings *problem.Warnings) (Set, error) {
	records, err := inv.setRecords(ctx, prior.Name)
	if err != nil {
		return Set{}, err
	}
	warnOfOtherServers(prior, records, warnings)
	results := newSetResults(prior)
	err = parallel.Each(sortedNames(prior.Servers), func(_ int, name string) error {
		var found Registration
		var err error
		if record := records[name]; record != nil {
			found, err = inv.observe(ctx, prior.Ref(name), record, wait, warnings)
		} else {
			found, err = inv.Observe(ctx, prior.Ref(name), wait, warnings)
		}
		if errors.Is(err, problem.ErrGone) {
			results.drop(name)
			return nil
		}
		if err == nil {
			results.put(found)
		}
		return err
	})
	return results.set, firstError(err)
}

func (inv Inventory) setRecords(ctx context.Context, setName string) (map[string]*store.Server, error) {
	list, err := inv.DB.Servers.List(ctx, store.InSet(setName))
	records := make(map[string]*store.Server, len(list))
	for _, record := range list {
		records[record.Name] = record
	}
	return records, err
}

// warnOfOtherServers does not take them into the set: they may be another workspace's, and the plan would unregister them.
func warnOfOtherServers(set Set, records map[string]*store.Server, warnings *problem.Warnings) {
	others := slices.DeleteFunc(sortedNames(records), func(name string) bool { return set.Servers[name].ID != "" })
	if len(others) > 0 {
		warnings.Add("The store has more servers in the set ("+set.Name+")", "The store lists %s under set %s that this resource's state does not have: %s. Claims can take them.\n\n"+
			"If an apply was interrupted while it added them, the next apply takes over those that are in `servers`. To remove the others, add them to `servers`, apply, and remove them again. "+
			"If another resource uses the same `name`, give one of the two another.", phrase.Count(len(others), "server"), set.Name, phrase.Some(others))
	}
}

// firstError is for failures of the store, which every server of a set would repeat under its own name.
func firstError(err error) error {
	if err == nil {
		return nil
	}
	return problem.Split(err)[0]
}

func sortedNames[T any](servers map[string]T) []string { return slices.Sorted(maps.Keys(servers)) }
