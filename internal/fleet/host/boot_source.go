package host

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage"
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
	env   *Env
	goal  lifecycle.Goal
	needs scheduler.BootNeeds

	once    sync.Once
	err     error
	image   *fileserver.Image
	disk    *diskimage.Image
	release func()
}

// NewBootSource opens nothing yet: an apply that boots no server needs neither its image nor a port.
func (e *Env) NewBootSource(goal lifecycle.Goal) *BootSource {
	return &BootSource{env: e, goal: goal, needs: scheduler.NewBootNeeds(goal)}
}

// Open checks the seed and the image, and binds the file server's port until Close.
func (b *BootSource) Open(ctx context.Context) error {
	if b.goal.Boot == nil || !b.goal.Serves() {
		return nil
	}
	b.once.Do(func() {
		if err := b.open(ctx); err != nil {
			b.err = problem.Errorf(kindOr(err, problem.CannotServe), "%s. No server was powered off for this boot.", unpunctuated(err))
		}
	})
	return b.err
}

func (b *BootSource) open(ctx context.Context) (err error) {
	if err := seed.Check(b.goal.Seed, b.goal.Boot.Image, b.goal.PhoneHome != nil); err != nil {
		return err
	}
	if file := b.goal.Boot.File; file != "" {
		if b.image, err = fileserver.OpenImage(file); err != nil {
			return err
		}
	}
	if b.release, err = b.env.Files.Hold(ctx); err != nil || !b.goal.Boot.Installs() {
		return err
	}
	// The download comes last, since it is the slowest way to fail.
	if err := b.env.CheckAgentImage(); err != nil {
		return err
	}
	b.disk, err = b.env.DiskImage(ctx, *b.goal.Boot.Install, b.goal.Seed != nil)
	return err
}

// kindOr returns the kind of err, if it has one.
func kindOr(err error, other problem.Kind) problem.Kind { return cmp.Or(problem.Of(err), other) }

// unpunctuated returns an error's text without its last full stop, for more to follow.
func unpunctuated(err error) string { return strings.TrimSuffix(err.Error(), ".") }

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
	return h.checkDisk(ctx)
}

// ReadSeedSlot completes a record that does not say whether the BMC can hold a seed, if the writer's boot has one.
func (h *Host) ReadSeedSlot(ctx context.Context) error {
	if !h.writer.Boot.goal.InsertsSeed() || h.server.Facts.SeedSlot != hardware.SeedSlotUnknown {
		return nil
	}
	var slot hardware.SeedSlot
	if err := h.callBMC(ctx, func(conn BMC) (err error) { slot, err = conn.SeedSlot(ctx); return err }); err != nil {
		return err
	}
	return h.UpdateRecord(ctx, func(s *store.Server) error { s.Facts.SeedSlot = slot; return nil })
}
