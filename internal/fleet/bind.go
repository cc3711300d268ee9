package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// binder finds and binds the servers that one operation adds. It writes to no BMC.
type binder struct {
	op *operation
	criteria
	passed passedOver

	// mu lets one search run at a time, and guards held.
	mu sync.Mutex
	// held is what the claim will have at each index, as far as it is known. The spread counts it.
	held map[int]*store.Server
}

// gather binds a server for every index, or none. It waits up to wait for enough to be free.
func (b *binder) gather(ctx context.Context, indexes []int, wait time.Duration) (map[int]*machine, error) {
	if len(indexes) == 0 {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range indexes {
		delete(b.held, index)
	}
	if err := b.announce(ctx, true); err != nil {
		return nil, err
	}
	part := map[int]*machine{}
	err := b.search(ctx, indexes, part, wait)
	if err == nil {
		// This write also proves the lease, before the first write to any of these BMCs.
		err = b.announce(ctx, false)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && len(part) < len(indexes) {
		err = fmt.Errorf("%w.\n\nSo far, %s", context.Cause(ctx), b.shortfall(context.WithoutCancel(ctx), len(indexes), 0).Error())
	}
	if err != nil {
		return nil, errors.Join(err, b.yield(context.WithoutCancel(ctx), part, "the claim could not be met"))
	}
	for index, m := range part {
		b.held[index] = m.server
	}
	return part, nil
}

func (b *binder) announce(ctx context.Context, gathering bool) error {
	return b.op.edit(ctx, func(c *store.Claim) error {
		c.Operation.Gathering, c.Operation.Goal = gathering, goalDigest(b.Settings)
		return nil
	})
}

func (b *binder) search(ctx context.Context, indexes []int, part map[int]*machine, wait time.Duration) error {
	ctx, stopPeeking := context.WithCancel(ctx)
	defer b.passed.peeks.Wait()
	defer stopPeeking()

	patience := b.op.fleet.opts.LeaseDuration
	deadline := time.Now().Add(wait)
	var contested time.Time
	for {
		missing := slices.DeleteFunc(slices.Clone(indexes), func(index int) bool { return part[index] != nil })
		if len(missing) == 0 {
			return nil
		}
		free, err := b.list(ctx, new(""))
		if err != nil {
			return err
		}
		if picks := b.pick(free, part, len(missing)); len(picks) == len(missing) {
			if err := b.bindAll(ctx, picks, missing, part); err != nil {
				return err
			}
			continue
		}

		if contested.IsZero() {
			contested = time.Now()
			if freed, err := b.freeStrays(ctx); err != nil {
				return err
			} else if freed {
				continue
			}
		}
		if len(part) == 0 {
			contested = time.Now()
		}
		// A rival that was killed never yields, so a part is kept only for so long.
		keep := len(part) > 0 && time.Since(contested) < 3*patience
		if keep {
			if keep, err = b.rivalsMustYield(ctx, part, len(missing)); err != nil {
				return err
			}
		}
		if !keep {
			if err := b.yield(ctx, part, "the rest of the set was not free"); err != nil {
				return err
			}
			if !time.Now().Before(deadline) {
				return b.shortfall(ctx, len(indexes), wait)
			}
		}
		b.peek(ctx, free)
		if err := bmc.Pause(ctx, patience/20); err != nil {
			return err
		}
	}
}

// list reads the servers that might fit, and lets the store do what narrowing it can.
func (b *binder) list(ctx context.Context, holder *string) ([]*store.Server, error) {
	if b.ServerName == "" {
		return b.op.db.Servers.List(ctx, store.Filter{Holder: holder, Labels: b.Selector.MatchLabels})
	}
	server, err := b.op.db.Servers.Get(ctx, b.ServerName)
	if errors.Is(err, store.ErrNotFound) || err == nil && holder != nil && server.Binding != nil {
		return nil, nil
	}
	return []*store.Server{server}, err
}

func (b *binder) pick(servers []*store.Server, part map[int]*machine, n int) []*store.Server {
	var candidates []*store.Server
	for _, server := range servers {
		if b.unfit(server) == nil && b.passed.reason(server.Name) == nil {
			candidates = append(candidates, server)
		}
	}
	b.rank(candidates)
	held := slices.Collect(maps.Values(b.held))
	for _, m := range part {
		held = append(held, m.server)
	}
	return choose(candidates, held, n, b.Spread)
}

func (b *binder) bindAll(ctx context.Context, picks []*store.Server, indexes []int, part map[int]*machine) error {
	bound := make([]*machine, len(picks))
	err := sideBySide(picks, func(i int, pick *store.Server) (err error) {
		bound[i], err = b.bind(ctx, pick.Name, indexes[i])
		return err
	})
	for i, m := range bound {
		if m != nil {
			part[indexes[i]] = m
		}
	}
	return err
}

// bind takes one server, and keeps it if a live look finds nothing against it. It returns nil if it does not keep it.
func (b *binder) bind(ctx context.Context, name string, index int) (*machine, error) {
	errTaken := errors.New("the server is no longer a candidate")
	claim := b.op.claim
	binding := store.Binding{ClaimName: claim.Name, ClaimID: claim.ID, Index: index, Epoch: claim.Epoch}
	why := "it fits the claim"
	if claim.Pool {
		why = fmt.Sprintf("it fits the pool, at index %d", index)
	}
	looks := 0
	server, err := b.op.db.Servers.Change(ctx, name, func(s *store.Server) error {
		looks++
		if s.Binding != nil && *s.Binding == binding {
			return store.ErrSkipWrite
		}
		if s.Binding != nil || b.unfit(s) != nil {
			return errTaken
		}
		s.Binding, s.Annotations = &binding, store.Annotations{Media: s.Annotations.Media}
		b.op.fleet.record(s, eventBound, why)
		return nil
	})
	if errors.Is(err, errTaken) && looks == 1 {
		b.op.fleet.logf(ctx, "%s: conflict: it was taken after it was chosen", name)
	}
	if errors.Is(err, errTaken) || errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	b.op.fleet.logf(ctx, "%s: bound to claim %s", name, claim.Name)

	m := b.op.machine(server)
	if err := m.read(ctx); err != nil && !problem.IsMachineFault(err) {
		return m, err
	}
	objection := b.objection(m)
	if objection == nil {
		return m, nil
	}
	defer m.close(ctx)
	if err := b.op.handBack(ctx, m, "it "+objection.one); err != nil {
		return m, err
	}
	b.passed.set(m.server, objection, m.unseen)
	return nil, nil
}
