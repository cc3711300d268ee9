package host

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.InsertSeed] = step{run: (*runner).insertSeed} }

// insertSeed comes after the CD, so that the driver can read both slots back. Undoing insertMedia ejects it.
func (r *runner) insertSeed(ctx context.Context) error {
	r.intend(func(s *store.Server) error {
		s.SeedInserted = true
		return lifecycle.PrepareBoot(s, r.pendingBoot(store.BootPrepared), r.env.Actor())
	})
	if err := r.sendSeed(ctx); err != nil {
		return err
	}
	return r.recordIntent(ctx)
}

func (r *runner) sendSeed(ctx context.Context) error {
	return explainRefusal(r.offers.seed, r.callBMC(ctx, func(conn BMC) error { return conn.InsertSeed(ctx, r.offers.seed.URL()) }))
}

func (r *runner) ejectSeed(ctx context.Context) error {
	if !r.server.SeedInserted {
		return nil
	}
	if err := r.callBMC(ctx, func(conn BMC) error { return conn.EjectSeed(ctx) }); err != nil {
		return err
	}
	return r.UpdateRecord(ctx, func(s *store.Server) error { s.SeedInserted = false; return nil })
}
