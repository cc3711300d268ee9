package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

// newcomers are the servers that an operation adds, by index.
type newcomers struct {
	*binder

	changing sync.Mutex
	machines map[int]*machine
	swaps    int
}

// bringUp starts every newcomer side by side. The set is all or nothing, so the first that fails for good stops the rest.
func (n *newcomers) bringUp(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for index, m := range maps.Clone(n.machines) {
		group.Go(func() error { return n.bringUpAt(ctx, index, m) })
	}
	return group.Wait()
}

func (n *newcomers) bringUpAt(ctx context.Context, index int, m *machine) error {
	g := goalOf(n.Settings)
	for {
		failure := m.drive(ctx, Add, g)
		if failure == nil {
			return m.awaitReady(ctx, g.readyCheck)
		}
		// What the configuration causes would fail on the next server too.
		if ctx.Err() != nil || !problem.IsMachineFault(failure) || problem.IsLogin(failure) || bmc.FaultOf(failure) == bmc.ImageRefused {
			return failure
		}
		next, err := n.swap(ctx, index, m, failure)
		if err != nil {
			return errors.Join(failure, err)
		}
		if next == nil {
			return failure
		}
		m = next
	}
}

// swap hands back a server that failed and binds one not yet tried. It returns nil if there is none.
func (n *newcomers) swap(ctx context.Context, index int, failed *machine, failure error) (*machine, error) {
	n.changing.Lock()
	n.swaps++
	allowed, spent := max(3, n.Replicas/10), n.swaps
	n.changing.Unlock()
	if spent > allowed {
		return nil, fmt.Errorf("claim %s has swapped %d failed servers for others, which is the most that it tries", n.claimName, allowed)
	}

	n.passed.ruleOut(failed.server.Name)
	if err := n.op.handBack(ctx, failed, failure.Error()); err != nil {
		return nil, err
	}
	next, err := n.gather(ctx, []int{index}, 0)
	if problem.Of(err) == problem.NoCapacity {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	n.op.warnings.Add("A server failed and was swapped", "%v\n\nClaim %s took %s instead.", failure, n.claimName, next[index].server.Name)
	n.changing.Lock()
	defer n.changing.Unlock()
	n.machines[index] = next[index]
	return next[index], nil
}
