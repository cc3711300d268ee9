package redfish

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	opInsert = "insert the boot image"
	opEject  = "eject the virtual media"

	adviseOtherServer = "Use a server whose BMC offers it, or boot from another device."
)

// SetVirtualMedia implements bmclib's VirtualMediaSetter, for CDs only. An empty image ejects.
func (d *driver) SetVirtualMedia(ctx context.Context, _, image string) (bool, error) {
	var err error
	if image == "" {
		err = d.ejectMedia(ctx)
	} else {
		err = d.replaceMedia(ctx, image)
	}
	if errors.As(err, new(notAppliedError)) {
		err = d.publicError(ctx, err)
	}
	return err == nil, err
}

func (d *driver) ejectMedia(ctx context.Context) error {
	system, err := d.cachedSystem(ctx)
	if err != nil {
		return d.publicError(ctx, err)
	}
	links, err := d.cdSlots(ctx, system.doc)
	if err != nil {
		return d.publicError(ctx, err)
	}
	for _, link := range links {
		slot := d.editSlot(link)
		if err := slot.refresh(ctx); err != nil {
			return err
		}
		if !holdsMedia(slot.current.doc) {
			continue
		}
		// Of several slots, one that takes no PATCH never got an image from SetBoot.
		if err := slot.eject(ctx); len(links) == 1 || !errors.As(err, new(notAppliedError)) {
			return err
		}
	}
	return nil
}

func (d *driver) replaceMedia(ctx context.Context, image string) error {
	d.imageSecrets = secretsOf(image)
	d.expireCache()
	system, err := d.requireOff(ctx, opInsert)
	if err != nil {
		return err
	}
	current, err := d.overrideResource(ctx, system.doc)
	if err != nil {
		return d.publicError(ctx, err)
	}
	if targetFor(current, hardware.BootCD) == "" {
		return d.unsupportedDevice(hardware.BootCD)
	}
	links, err := d.cdSlots(ctx, system.doc)
	if err != nil {
		return d.publicError(ctx, err)
	}
	err = d.newError(bmc.Unsupported, opInsert, "it offers no virtual CD drive to this user, or has no licence for one", adviseOtherServer)
	for _, link := range links {
		if err = d.editSlot(link).replace(ctx, image); !errors.As(err, new(notAppliedError)) {
			break
		}
	}
	return err
}
