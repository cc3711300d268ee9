package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
)

// errDoomed stops the other servers' boots. The operation's results have the cause.
var errDoomed = errors.New("too many servers have failed")

// pendingServers are those that an operation adds, by index.
type pendingServers struct {
	allocator *allocator
	plan      plan.Plan
	// stalled is closed once every server has come up, has failed for good, or is waiting for another to come up.
	stalled chan struct{}

	mu    sync.Mutex
	hosts map[int]*host.Host
	swaps int
}

// bringUp provisions them all in parallel. A server's own failure goes to the operation's results. Any other stops the rest.
func (p *pendingServers) bringUp(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var trying sync.WaitGroup
	p.stalled = make(chan struct{})
	for index, h := range maps.Clone(p.hosts) {
		trying.Add(1)
		stall := sync.OnceFunc(trying.Done)
		group.Go(func() error { defer stall(); return p.bringUpAt(ctx, index, h, stall) })
	}
	trying.Wait()
	close(p.stalled)
	return group.Wait()
}

func (p *pendingServers) bringUpAt(ctx context.Context, index int, h *host.Host, stall func()) error {
	op := p.allocator.op
	goal := lifecycle.GoalOf(op.settings)
	goal.Joining, goal.Disposable, goal.BootLimit = true, !op.claim().Finished, lifecycle.FirstBootOnly
	goal.Need = lifecycle.NeedsRestart
	for {
		f := failure{host: h, err: h.Converge(ctx, goal, nil), required: p.plan.Changes[index].Action == plan.Swap}
		if f.err == nil {
			op.results.cameUp(h, goal)
		}
		if ctx.Err() != nil || !problem.IsServerFailure(f.err) {
			return f.err
		}
		// An earlier apply's after_ready may have given it workloads, and a swap drains nothing.
		if mayServe(h) {
			op.results.add(f, false)
			return nil
		}
		// What the configuration causes would fail on the next server too.
		if f.faulty = problem.IsBootFailure(f.err); f.faulty && !p.awaitProof(ctx, stall) {
			f.faulty = false
			op.results.add(f, false)
			return nil
		}
		next, err := p.swap(ctx, index, &f)
		if err != nil {
			return errors.Join(f.err, err)
		}
		open := op.results.add(f, next != nil)
		if h = next; h != nil {
			continue
		}
		// After a failed boot the others' waits are about to end too, and the error is to name all that fail.
		if !problem.IsBootFailure(f.err) && (f.required || open > op.settings.Replicas-op.minReady()) {
			return errDoomed
		}
		return nil
	}
}

// awaitProof reports whether any server comes up with the configuration.
func (p *pendingServers) awaitProof(ctx context.Context, stall func()) bool {
	stall()
	results := p.allocator.op.results
	select {
	case <-results.proven:
	case <-p.stalled:
	case <-ctx.Done():
	}
	return results.isProven() && ctx.Err() == nil
}

// swap binds a server that has not been tried, and hands back the one that failed. It returns nil if there is none.
func (p *pendingServers) swap(ctx context.Context, index int, f *failure) (*host.Host, error) {
	op := p.allocator.op
	p.mu.Lock()
	p.swaps++
	allowed, spent := max(3, op.settings.Replicas/10), p.swaps
	p.mu.Unlock()
	if spent > allowed {
		// With so many failures, they may have one cause after all.
		f.err, f.faulty = errors.Join(f.err, fmt.Errorf("more than %d new servers of claim %s failed, which is the most that one apply swaps or quarantines", allowed, op.claim().Name)), false
		return nil, nil
	}

	p.allocator.rejected.put(f.host.Name(), rejection{why: scheduler.AlreadyFailed, final: true})
	next, err := p.allocator.reserve(ctx, []int{index}, 0)
	if problem.Of(err) == problem.NoCapacity {
		p.allocator.keep(index, f.host)
		return nil, nil
	}
	if err == nil {
		err = op.handBackFailed(ctx, *f)
	}
	if err != nil {
		return nil, err
	}
	outcome := "handed back"
	if f.host.Server().Quarantine != nil {
		outcome = "quarantined"
	}
	op.warnings.Add("A server failed and was swapped ("+f.host.Name()+")", "%v\n\nIt was %s. Claim %s took %s instead.", f.err, outcome, op.claim().Name, next[index].Name())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts[index] = next[index]
	return next[index], nil
}

func (op *operation) handBackFailed(ctx context.Context, f failure) error {
	release := op.rollbackRelease(f.err.Error())
	release.Faulty = f.faulty
	return f.host.Release(ctx, release)
}
