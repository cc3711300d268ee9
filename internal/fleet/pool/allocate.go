package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// allocate cleans up after an interrupted operation and binds a server for each index that needs one.
// If only a swap cannot be met, that error comes back as unmet.
func (op *operation) allocate(ctx context.Context, p plan.Plan, held membership) (pending *pendingServers, unmet, err error) {
	criteria, err := scheduler.NewCriteria(op.claim().Name, op.settings)
	if err != nil {
		return nil, nil, err
	}
	if op.settings.OnRelease == store.ReleaseWipe {
		criteria.NoAgent = op.Env.CheckAgentImage()
	}
	a := &allocator{op: op, criteria: criteria, held: map[int]*store.Server{}}
	resumed, abandoned := op.splitPending(p, held)
	pending = &pendingServers{allocator: a, plan: p, hosts: resumed}
	for i, h := range resumed {
		a.held[i] = h.Server()
	}
	if slices.ContainsFunc(abandoned, mayServe) {
		if err := op.returnDrained(ctx, p, held); err != nil {
			return nil, nil, err
		}
	}
	if err := op.drainAbandoned(ctx, abandoned, store.ReasonScaleDown); err != nil {
		return nil, nil, err
	}
	if err := op.releaseLeftovers(ctx, held.leaving, abandoned); err != nil {
		return nil, nil, err
	}

	var missing []int
	for i, change := range p.Changes[:op.settings.Replicas] {
		if change.Action == plan.Keep {
			a.held[i] = held.members[i].Server()
		} else if change.Action.NewServer() && pending.hosts[i] == nil {
			missing = append(missing, i)
		}
	}
	reserved, err := a.reserve(ctx, missing, op.settings.WaitForCapacity)
	if problem.Of(err) == problem.NoCapacity && op.settings.Replicas <= len(op.claim().Members) {
		return pending, err, a.publish(ctx, false)
	}
	maps.Copy(pending.hosts, reserved)
	return pending, nil, err
}

// splitPending divides the servers that an interrupted operation was adding into those that this one goes on with, by index, and the rest.
func (op *operation) splitPending(p plan.Plan, held membership) (resumed map[int]*host.Host, abandoned []*host.Host) {
	resumed = map[int]*host.Host{}
	// The first release's digest has the pool's size and exclusions too.
	goal, excluded := op.claim().Operation.Goal, scheduler.Excluded(op.settings)
	sameGoal := goal == goalDigest(perServer(op.settings)) || goal == goalDigest(op.settings)
	for _, h := range held.pending {
		b := h.Server().Binding
		if i := b.Index; sameGoal && !excluded[h.Name()] && (b.Written || mayServe(h)) && b.Release == nil && i < len(p.Changes) && p.Changes[i].Action.NewServer() && resumed[i] == nil {
			resumed[i] = h
		} else {
			abandoned = append(abandoned, h)
		}
	}
	return resumed, abandoned
}

// perServer leaves out the settings that get a pool past one bad server, so that changing them does not cost the good ones.
func perServer(settings store.Settings) store.Settings {
	settings.Replicas, settings.MaxUnavailable, settings.ReplaceUnhealthy, settings.Exclude = 0, 0, false, nil
	return settings
}

// goalDigest stands for the settings that decide which servers are added and how they boot.
// Time limits and checks are left out, so that raising one after a kill does not start afresh. So is the seed, which has secrets.
func goalDigest(settings store.Settings) string {
	settings.WaitForCapacity, settings.PrepareTimeout, settings.PowerWaits, settings.PowerOnInterval, settings.ReadyCheck = 0, 0, store.PowerWaits{}, 0, nil
	settings.Wipe, settings.MinReadyReplicas, settings.Partition, settings.ScaleDownFirst, settings.DeletionProtection = store.Wipe{}, nil, 0, nil, false
	if settings.Kubernetes != nil {
		settings.Kubernetes = &store.Kubernetes{Version: settings.Kubernetes.Version}
	}
	file := ""
	if settings.Boot != nil {
		boot := *settings.Boot
		file, boot.Timeout = boot.File, 0
		if boot.Installs() {
			file = boot.Install.Location
		}
		settings.Boot, settings.PhoneHome = &boot, nil
	}
	text, _ := json.Marshal(settings) // plain data always encodes
	return store.Digest(string(text) + file)
}

// allocator finds and binds the servers that one operation adds. It writes to no BMC.
type allocator struct {
	op       *operation
	criteria scheduler.Criteria
	rejected rejections

	// mu lets one search run at a time, and guards held.
	mu sync.Mutex
	// held is what the claim will have at each index, as far as it is known. The spread counts it.
	held map[int]*store.Server
}

// reserve binds a server for every index, or none. It waits up to wait for enough to be free.
func (a *allocator) reserve(ctx context.Context, indexes []int, wait time.Duration) (map[int]*host.Host, error) {
	if len(indexes) == 0 {
		return nil, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, index := range indexes {
		delete(a.held, index)
	}
	if err := a.publish(ctx, true); err != nil {
		return nil, err
	}
	partial := map[int]*host.Host{}
	err := a.search(ctx, indexes, partial, wait)
	if err == nil {
		// This write also proves the lease, before the first write to any of these BMCs.
		err = a.publish(ctx, false)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && len(partial) < len(indexes) {
		err = fmt.Errorf("%w.\n\nSo far, %s", context.Cause(ctx), a.shortfall(context.WithoutCancel(ctx), len(indexes), 0).Error())
	}
	if err != nil {
		return nil, errors.Join(err, a.backOff(context.WithoutCancel(ctx), partial, "the claim could not be met"))
	}
	for index, h := range partial {
		a.held[index] = h.Server()
	}
	return partial, nil
}

// keep has the spread count a server that stays at its index after all.
func (a *allocator) keep(index int, h *host.Host) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held[index] = h.Server()
}

// publish tells competing claims, and any successor, what this operation is allocating and whether it has all of it.
func (a *allocator) publish(ctx context.Context, gathering bool) error {
	goal := goalDigest(perServer(a.op.settings))
	return a.op.lease.Update(ctx, func(c *store.Claim) { c.Operation.Gathering, c.Operation.Goal = gathering, goal })
}

func (a *allocator) search(ctx context.Context, indexes []int, partial map[int]*host.Host, wait time.Duration) error {
	ctx, stopRechecks := context.WithCancel(ctx)
	defer a.rejected.rechecks.Wait()
	defer stopRechecks()

	timers, deadline := a.op.Env.Timers, time.Now().Add(wait)
	var shortSince time.Time
	for {
		missing := slices.DeleteFunc(slices.Clone(indexes), func(index int) bool { return partial[index] != nil })
		if len(missing) == 0 {
			return nil
		}
		free, err := a.list(ctx, new(""))
		if err != nil {
			return err
		}
		if picks := a.pick(free, partial, len(missing)); len(picks) == len(missing) {
			if err := a.bindAll(ctx, picks, missing, partial); err != nil {
				return err
			}
			continue
		}

		if shortSince.IsZero() {
			shortSince = time.Now()
			if freed, err := a.freeUnusedOrphans(ctx); err != nil {
				return err
			} else if freed {
				continue
			}
		}
		if len(partial) == 0 {
			shortSince = time.Now()
		}
		keep := len(partial) > 0 && time.Since(shortSince) < timers.PartialAllocationTimeout
		if keep {
			if keep, err = a.competitorsMustBackOff(ctx, partial, len(missing)); err != nil {
				return err
			}
		}
		if !keep {
			if err := a.backOff(ctx, partial, "the rest of the set was not free"); err != nil {
				return err
			}
			if !time.Now().Before(deadline) {
				return a.shortfall(ctx, len(indexes), wait)
			}
		}
		a.recheck(ctx, free)
		if err := bmc.Pause(ctx, timers.CapacityPollInterval); err != nil {
			return err
		}
	}
}

// list reads the servers that might fit, and lets the store do what narrowing it can.
func (a *allocator) list(ctx context.Context, holder *string) ([]*store.Server, error) {
	if a.criteria.ServerName == "" {
		return a.op.DB.Servers.List(ctx, store.Filter{Holder: holder, Labels: a.criteria.Selector.MatchLabels})
	}
	server, err := a.op.DB.Servers.Get(ctx, a.criteria.ServerName)
	if errors.Is(err, store.ErrNotFound) || err == nil && holder != nil && server.Binding != nil {
		return nil, nil
	}
	return []*store.Server{server}, err
}

func (a *allocator) pick(servers []*store.Server, partial map[int]*host.Host, n int) []*store.Server {
	servers = slices.DeleteFunc(slices.Clone(servers), func(server *store.Server) bool { return a.rejected.get(server.Name).why != nil })
	held := slices.Concat(slices.Collect(maps.Values(a.held)), records(slices.Collect(maps.Values(partial))))
	return a.criteria.Pick(servers, held, n)
}

func (a *allocator) shortfall(ctx context.Context, wanted int, waited time.Duration) error {
	servers, err := a.op.DB.Servers.List(ctx, store.Filter{})
	if err != nil {
		return err
	}
	return a.criteria.Explain(scheduler.Shortfall{
		ClaimID: a.op.claim().ID, Wanted: wanted, Held: slices.Collect(maps.Values(a.held)), Waited: waited, Servers: servers, Where: a.op.DB.String(),
		Rejected: func(name string) (*scheduler.Reason, error) {
			rejected := a.rejected.get(name)
			return rejected.why, rejected.err
		},
	})
}
