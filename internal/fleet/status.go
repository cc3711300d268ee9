package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// HolderStatus is a claim, its servers, and whether its apply still runs.
type HolderStatus struct {
	pool.Holder
	// Applying means that an apply has the lease and shows signs of life.
	Applying bool
}

// Status reads the claims of this name, or all if that is empty, from the store alone. An apply that looks dead is watched for a few seconds first.
func (f *Fleet) Status(ctx context.Context, name string) ([]HolderStatus, error) {
	for {
		asked := time.Now()
		holders, err := f.holdersNamed(ctx, name)
		if err != nil {
			return nil, err
		}
		statuses, undecided := make([]HolderStatus, len(holders)), false
		for i, holder := range holders {
			if statuses[i].Holder = holder; holder.Record != nil && holder.Record.Operation != nil {
				liveness := f.heartbeats.Judge(holder.Record, asked, f.env.Timers)
				statuses[i].Applying, undecided = liveness == lease.Alive, undecided || liveness == lease.Undecided
			}
		}
		if !undecided {
			return statuses, nil
		}
		if err := bmc.Pause(ctx, f.env.Timers.HeartbeatInterval); err != nil {
			return nil, err
		}
	}
}

// holdersNamed reads only the claim's own servers, if it has a record.
func (f *Fleet) holdersNamed(ctx context.Context, name string) ([]pool.Holder, error) {
	if name == "" {
		return f.Holders(ctx)
	}
	s, err := f.readExisting(ctx)
	if err != nil {
		return nil, err
	}
	claim, err := s.DB.Claims.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		holders, err := f.Holders(ctx)
		return slices.DeleteFunc(holders, func(h pool.Holder) bool { return h.Name != name }), err
	}
	if err != nil {
		return nil, err
	}
	servers, err := s.DB.Servers.List(ctx, store.Filter{Holder: &claim.ID})
	return []pool.Holder{{Name: name, ID: claim.PublicID(), Record: claim, Servers: servers, StoreID: s.StoreID}}, err
}

// Step returns what is being done to one of the claim's servers. If no work on it goes on, it returns the step where
// unfinished work stopped, or else nil.
func (h HolderStatus) Step(server *store.Server) (step *store.Progress, running bool) {
	if p := server.Progress; p != nil {
		return p, p.Unleased || h.wroteLast(server)
	}
	if started := server.Step; started != nil {
		return &store.Progress{Step: started.Name, Since: started.Since}, false
	}
	return nil, false
}

// wroteLast reports whether a live apply has written the server. One may have begun since the claim was read.
func (h HolderStatus) wroteLast(server *store.Server) bool {
	return h.Record != nil && (h.Applying && server.Binding.Epoch == h.Record.Epoch || server.Binding.Epoch > h.Record.Epoch)
}
