package redfish

import (
	"context"
	"errors"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	triedInsert = "insert the boot image"
	triedEject  = "eject the virtual media"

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
	if errors.As(err, new(notTakenError)) {
		err = d.plain(ctx, err)
	}
	return err == nil, err
}

func (d *driver) ejectMedia(ctx context.Context) error {
	system, err := d.latestSystem(ctx)
	if err != nil {
		return d.plain(ctx, err)
	}
	links, err := d.cdSlots(ctx, system.doc)
	if err != nil {
		return d.plain(ctx, err)
	}
	for _, link := range links {
		slot := d.editSlot(link)
		if err := slot.look(ctx); err != nil {
			return err
		}
		if !holdsMedia(slot.holder.doc) {
			continue
		}
		// Of several slots, one that takes no PATCH never got an image from SetBoot.
		if err := slot.eject(ctx); len(links) == 1 || !errors.As(err, new(notTakenError)) {
			return err
		}
	}
	return nil
}

func (d *driver) replaceMedia(ctx context.Context, image string) error {
	d.imageSecrets = secretsOf(image)
	d.doubtOldRead()
	system, err := d.systemWhileOff(ctx, triedInsert)
	if err != nil {
		return err
	}
	holder, err := d.overrideHolder(ctx, system.doc)
	if err != nil {
		return d.plain(ctx, err)
	}
	if targetFor(holder, hardware.BootCD) == "" {
		return d.offersNo(hardware.BootCD)
	}
	links, err := d.cdSlots(ctx, system.doc)
	if err != nil {
		return d.plain(ctx, err)
	}
	err = d.fail(bmc.Unsupported, triedInsert, "it offers no virtual CD drive to this user, or has no licence for one", adviseOtherServer)
	for _, link := range links {
		if err = d.editSlot(link).replace(ctx, image); !errors.As(err, new(notTakenError)) {
			break
		}
	}
	return err
}
