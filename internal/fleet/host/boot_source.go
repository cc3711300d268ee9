package host

import (
	"context"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BootSource is what all the boots of one operation are made from.
type BootSource struct {
	files *fileserver.Server
	goal  lifecycle.Goal
	needs scheduler.BootNeeds

	once    sync.Once
	err     error
	image   *fileserver.Image
	release func()
}

// NewBootSource opens nothing yet: an apply that boots no server needs neither its image nor a port.
func (e *Env) NewBootSource(goal lifecycle.Goal) *BootSource {
	return &BootSource{files: e.Files, goal: goal, needs: scheduler.NewBootNeeds(goal)}
}

// Open checks the seed and the image, and binds the file server's port until Close.
func (b *BootSource) Open(ctx context.Context) error {
	if b.goal.Boot == nil || !b.goal.Serves() {
		return nil
	}
	b.once.Do(func() {
		if err := b.open(ctx); err != nil {
			b.err = problem.Errorf(problem.CannotServe, "%v. No server was powered off for this boot.", err)
		}
	})
	return b.err
}

func (b *BootSource) open(ctx context.Context) (err error) {
	if err := seed.Check(b.goal.Seed, b.goal.Boot.Image, b.goal.PhoneHome != nil); err != nil {
		return err
	}
	if b.goal.ServesImage() {
		if b.image, err = fileserver.OpenImage(b.goal.Boot.File); err != nil {
			return err
		}
	}
	b.release, err = b.files.Hold(ctx)
	return err
}

// Close gives the port up.
func (b *BootSource) Close() {
	if b.release != nil {
		b.release()
	}
}

// CheckBoot fails if the server cannot be given the writer's boot. It writes nothing to the BMC.
func (h *Host) CheckBoot(ctx context.Context) error {
	if err := h.ReadSeedSlot(ctx); err != nil {
		return err
	}
	if why := h.writer.Boot.needs.Unmet(h.server); why != nil {
		return h.named(problem.Errorf(problem.CannotBoot, "it %s, so it was left as it is. %s", why.One, why.Advice()))
	}
	return nil
}

// ReadSeedSlot completes a record that does not say whether the BMC can hold a seed, if the writer's boot has one.
func (h *Host) ReadSeedSlot(ctx context.Context) error {
	if h.writer.Boot.goal.Seed == nil || h.server.Facts.SeedSlot != hardware.SeedSlotUnknown {
		return nil
	}
	var slot hardware.SeedSlot
	if err := h.callBMC(ctx, func(conn BMC) (err error) { slot, err = conn.SeedSlot(ctx); return err }); err != nil {
		return err
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { s.Facts.SeedSlot = slot; return nil })
}
