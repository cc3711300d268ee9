package control

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	opInsertSeed = "insert the seed"
	opEjectSeed  = "eject the seed"

	adviseSeed = "Check that the BMC can reach the provider's file server, and that it accepts that server's scheme and certificate."
	adviseBoth = "Use a server whose BMC holds two images at once, or boot by pxe or http with no CD inserted."
)

// SeedSlot implements bmc.Seeder.
func (c *Controller) SeedSlot(ctx context.Context) (hardware.SeedSlot, error) {
	slots, err := c.currentSlots(ctx)
	if err != nil {
		return hardware.SeedSlotUnknown, err
	}
	return slots.seedSlot(), nil
}

// InsertSeed implements bmc.Seeder.
func (c *Controller) InsertSeed(ctx context.Context, url string) error {
	c.HideSeedSecrets(url)
	return c.unlessRestarting(ctx, func() error { return c.replaceSeed(ctx, url) })
}

// EjectSeed implements bmc.Seeder.
func (c *Controller) EjectSeed(ctx context.Context) error {
	slots, err := c.currentSlots(ctx)
	if err != nil || slots.seed == "" {
		return err
	}
	c.noteSlot(slots.seed, false)
	slot, err := c.readSeedSlot(ctx, slots, opEjectSeed)
	if err != nil || !holdsSeed(slot.current.Doc) || heldByConsole(slot.current.Doc) {
		return err
	}
	return c.unlessRestarting(ctx, func() error { return slot.eject(ctx) })
}

func (c *Controller) readSeedSlot(ctx context.Context, slots mediaSlots, opEject string) (*slotEdit, error) {
	slot := c.editSlot(slots.seed)
	slot.opInsert, slot.opEject = opInsertSeed, opEject
	if err := slot.refresh(ctx); err != nil {
		return nil, err
	}
	c.HideSeedSecrets(slot.current.Doc.Raw("Image"))
	return slot, nil
}

func (c *Controller) replaceSeed(ctx context.Context, url string) error {
	c.expireCache()
	system, err := c.requireOff(ctx, opInsertSeed)
	if err != nil {
		return err
	}
	if err := c.checkMediaAttached(ctx, opInsertSeed, system.Doc); err != nil {
		return err
	}
	slots, err := c.findSlots(ctx, system.Doc)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if slots.seed == "" {
		return c.NewError(bmc.Unsupported, opInsertSeed, "it offers no virtual USB or floppy drive to this user, or has no licence for one",
			"Use a server whose BMC offers one, or leave user_data and seed out.")
	}
	slot, err := c.readSeedSlot(ctx, slots, opInsertSeed)
	if err != nil {
		return err
	}
	hasCD := len(slots.fullCDs) > 0
	switch full := holdsMedia(slot.current.Doc); {
	case hasCD && slots.oneAtATime:
		return c.cannotHoldBoth("this iDRAC takes one image at a time before firmware 6")
	case full && !hasCD && !holdsSeed(slot.current.Doc):
		return c.cannotHoldBoth("the CD is in the slot that the seed needs")
	case full:
		if err := slot.eject(ctx); err != nil {
			return err
		}
	}
	if err := slot.insert(ctx, url); err != nil && hasCD {
		return c.blameSecondImage(ctx, err)
	} else if err != nil {
		return err
	}
	return c.checkCDsStayed(ctx, slots.fullCDs)
}

// blameSecondImage explains an insert that failed beside a CD, unless the seed's URL or the machine's power does.
func (c *Controller) blameSecondImage(ctx context.Context, err error) error {
	var failure *bmc.Error
	if !errors.As(err, &failure) || failure.Fault != bmc.Refused || failure.Temporary {
		return err
	}
	if _, offErr := c.requireOff(ctx, opInsertSeed); offErr != nil {
		return err
	}
	return c.cannotHoldBoth(failure.Message)
}

func (c *Controller) checkCDsStayed(ctx context.Context, links []string) error {
	for _, link := range links {
		cd := c.editSlot(link)
		if err := cd.refresh(ctx); err != nil {
			return err
		}
		if !holdsMedia(cd.current.Doc) {
			return c.cannotHoldBoth("it ejected the CD when the seed was inserted")
		}
	}
	return nil
}

func (c *Controller) cannotHoldBoth(evidence string) error {
	return c.NewError(bmc.Unsupported, opInsertSeed, "this BMC cannot hold both a CD and a seed: "+evidence, adviseBoth)
}
