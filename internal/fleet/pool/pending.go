package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
)

// pendingServers are those that an operation adds, by index.
type pendingServers struct {
	allocator *allocator

	mu    sync.Mutex
	hosts map[int]*host.Host
	swaps int
}

// bringUp provisions them all in parallel. The set is all or nothing, so the first that fails for good stops the rest.
func (p *pendingServers) bringUp(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for index, h := range maps.Clone(p.hosts) {
		group.Go(func() error { return p.bringUpAt(ctx, index, h) })
	}
	return group.Wait()
}

func (p *pendingServers) bringUpAt(ctx context.Context, index int, h *host.Host) error {
	goal := lifecycle.GoalOf(p.allocator.op.settings)
	goal.Joining, goal.Disposable, goal.BootLimit = true, !p.allocator.op.claim().Finished, lifecycle.FirstBootOnly
	for {
		failure := h.Converge(ctx, goal, nil)
		// What the configuration causes would fail on the next server too.
		if ctx.Err() != nil || !problem.IsMachineFault(failure) || problem.IsLogin(failure) || bmc.FaultOf(failure) == bmc.ImageRefused {
			return failure
		}
		next, err := p.swap(ctx, index, h, failure)
		if next == nil {
			return errors.Join(failure, err)
		}
		h = next
	}
}

// swap rolls back a server that failed and binds one not yet tried. It returns nil if there is none.
func (p *pendingServers) swap(ctx context.Context, index int, failed *host.Host, failure error) (*host.Host, error) {
	op := p.allocator.op
	p.mu.Lock()
	p.swaps++
	allowed, spent := max(3, op.settings.Replicas/10), p.swaps
	p.mu.Unlock()
	if spent > allowed {
		return nil, fmt.Errorf("claim %s has swapped %d failed servers for others, which is the most that it tries", op.claim().Name, allowed)
	}

	p.allocator.rejected.put(failed.Name(), rejection{why: scheduler.AlreadyFailed, final: true})
	if err := op.rollBackServer(ctx, failed, failure.Error()); err != nil {
		return nil, err
	}
	next, err := p.allocator.reserve(ctx, []int{index}, 0)
	if problem.Of(err) == problem.NoCapacity {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	op.warnings.Add("A server failed and was swapped", "%v\n\nClaim %s took %s instead.", failure, op.claim().Name, next[index].Name())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts[index] = next[index]
	return next[index], nil
}
