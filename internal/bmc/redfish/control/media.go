package control

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	opInsert = "insert the boot image"
	opEject  = "eject the virtual media"

	adviseOtherServer = "Use a server whose BMC offers it, or boot from another device."
)

// SetVirtualMedia implements bmclib's VirtualMediaSetter, for CDs only. An empty image ejects.
func (c *Controller) SetVirtualMedia(ctx context.Context, _, image string) (bool, error) {
	err := c.unlessRestarting(ctx, func() error {
		if image == "" {
			return c.ejectMedia(ctx)
		}
		return c.replaceMedia(ctx, image)
	})
	return err == nil, err
}

// withoutMarker unwraps a notAppliedError, and leaves any other error as it is.
func (c *Controller) withoutMarker(ctx context.Context, err error) error {
	if errors.As(err, new(notAppliedError)) {
		return c.PublicError(ctx, err)
	}
	return err
}

// ejectMedia empties the first slot that holds a CD which may be ours.
func (c *Controller) ejectMedia(ctx context.Context) error {
	slots, err := c.currentSlots(ctx)
	if err != nil {
		return err
	}
	links := slots.cd
	c.forgetCDs(slots)
	for _, link := range links {
		slot := c.editSlot(link)
		if err := slot.refresh(ctx); err != nil {
			return err
		}
		if !holdsMedia(slot.current.Doc) || slots.keptForSeed(slot) || len(links) > 1 && heldByConsole(slot.current.Doc) {
			continue
		}
		// Of several slots, one that takes no PATCH never got an image from SetBoot.
		if err := slot.eject(ctx); len(links) == 1 || !errors.As(err, new(notAppliedError)) {
			return err
		}
	}
	return nil
}

func (c *Controller) replaceMedia(ctx context.Context, image string) error {
	c.HideImageSecrets(image)
	c.expireCache()
	system, err := c.requireOff(ctx, opInsert)
	if err != nil {
		return err
	}
	current, err := c.overrideResource(ctx, system.Doc)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if _, err := c.cdTarget(ctx, system.Doc, current); err != nil {
		return c.PublicError(ctx, err)
	}
	if err := c.checkMediaAttached(ctx, opInsert, system.Doc); err != nil {
		return err
	}
	slots, err := c.findSlots(ctx, system.Doc)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	c.forgetCDs(slots)
	failure := c.NewError(bmc.Unsupported, opInsert, "it offers no virtual CD drive to this user, or has no licence for one", adviseOtherServer)
	for _, link := range slots.cd {
		slot := c.editSlot(link)
		if err := slot.refresh(ctx); err != nil {
			return err
		}
		// The only CD slot is the CD's, whatever it holds.
		if len(slots.cd) > 1 && slots.keptForSeed(slot) {
			continue
		}
		err := slot.replace(ctx, image)
		if !errors.As(err, new(notAppliedError)) {
			return err
		}
		if bmc.FaultOf(failure) == bmc.Unsupported || bmc.FaultOf(err) != bmc.Unsupported {
			failure = err
		}
	}
	return failure
}
