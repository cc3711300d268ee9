package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func (a *allocator) bindAll(ctx context.Context, picks []*store.Server, indexes []int, partial map[int]*host.Host) error {
	bound := make([]*host.Host, len(picks))
	err := parallel.Each(picks, func(i int, pick *store.Server) (err error) {
		bound[i], err = a.bindAndCheck(ctx, pick, indexes[i])
		return err
	})
	for i, h := range bound {
		if h != nil {
			partial[indexes[i]] = h
		}
	}
	return err
}

// bindAndCheck takes one server, and keeps it if its BMC reports nothing against it. It returns nil if it does not keep it.
func (a *allocator) bindAndCheck(ctx context.Context, pick *store.Server, index int) (*host.Host, error) {
	server, err := a.bind(ctx, pick, index)
	if server == nil {
		return nil, err
	}
	h := a.op.host(server)
	if err := h.Observe(ctx, 0); err != nil {
		return h, err
	}
	why := a.criteria.RejectObserved(h.Observed(), h.PollError())
	if why == nil {
		err := h.ReadSeedSlot(ctx)
		if err == nil && a.op.settings.OnRelease == store.ReleaseWipe {
			err = h.ReadSecureErase(ctx)
		}
		// A BMC that fails here fails again at its boot, and is swapped then.
		if err != nil && !problem.IsMachineFault(err) {
			return h, err
		}
		why = a.criteria.Reject(h.Server())
	}
	if why == nil {
		return h, nil
	}
	defer h.Close(ctx)
	if err := a.op.rollBackServer(ctx, h, "it "+why.One); err != nil {
		return h, err
	}
	a.rejected.set(h, why)
	return nil, nil
}

// bind is the compare-and-swap that gives a server one holder. It returns nil if the server is no longer a candidate.
func (a *allocator) bind(ctx context.Context, pick *store.Server, index int) (*store.Server, error) {
	errTaken := errors.New("the server is no longer a candidate")
	name, claim, env := pick.Name, a.op.claim(), a.op.Env
	binding := store.Binding{ClaimName: claim.Name, ClaimID: claim.ID, Index: index, Epoch: claim.Epoch, OnRelease: a.op.settings.OnRelease}
	binding.WipeOnRelease = lifecycle.ReleaseBy(a.op.settings, "").Wipe.Mode
	reason := "it fits the claim"
	if claim.Pool {
		reason = fmt.Sprintf("it fits the pool, at index %d", index)
	}
	reads := 0
	server, err := a.op.DB.Servers.ChangeFrom(ctx, pick, func(s *store.Server) error {
		reads++
		if b := s.Binding; b != nil && b.ClaimID == claim.ID && b.Index == index && b.Epoch == claim.Epoch && reads > 1 {
			return store.ErrSkipWrite
		}
		if s.Binding != nil || a.criteria.Reject(s) != nil {
			return errTaken
		}
		return lifecycle.Bind(s, binding, env.Actor(), reason)
	})
	switch {
	case errors.Is(err, errTaken) && reads == 2:
		env.Logf(ctx, "%s: conflict: it was taken after it was chosen", name)
		return nil, nil
	case errors.Is(err, errTaken), errors.Is(err, store.ErrNotFound):
		return nil, nil
	case err == nil:
		env.Logf(ctx, "%s: bound to claim %s", name, claim.Name)
	}
	return server, err
}
