package control

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	opSetBoot   = "set a one-time boot"
	opClearBoot = "clear the boot override"

	adviseEmulate = "Set emulate_one_time_boot in the server's bmc.options, and give the claim a ready_check."

	// maxOffAge is how long a read that showed the machine off stays valid.
	maxOffAge = 10 * time.Second
)

// BootDeviceSet implements bmclib's BootDeviceSetter. The override is in the present boot mode, and for one boot unless it is to the set-up.
func (c *Controller) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	err := c.unlessRestarting(ctx, func() error {
		if device == bmc.NoOverride {
			return c.clearOverride(ctx)
		}
		return c.setOverride(ctx, hardware.BootDevice(device))
	})
	if err == nil {
		if c.prepared.armed = device != bmc.NoOverride; c.prepared.armed {
			c.notePrepared()
		}
	}
	return err == nil, err
}

// UseHTTPImage implements bmc.ImageBooter.
func (c *Controller) UseHTTPImage(image string) {
	c.httpImage = image
	c.HideImageSecrets(image)
}

// expireCache invalidates a read that is older than maxOffAge.
func (c *Controller) expireCache() {
	if time.Since(c.cached.readAt) > maxOffAge {
		c.invalidateCache()
	}
}

// requireOff returns the latest read of the system, and fails unless that shows it off.
func (c *Controller) requireOff(ctx context.Context, op string) (client.Reply, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return client.Reply{}, c.PublicError(ctx, err)
	}
	power, halted := resource.PowerOf(system.Doc), resource.HaltedReading(system.Doc)
	if power == hardware.PowerOff {
		return system, nil
	}
	c.invalidateCache() // A later try must not go by this read.
	message := "the machine is not off: its power state is " + cmp.Or(halted, string(power))
	switch {
	case power == hardware.PoweringOff:
		return client.Reply{}, c.TemporaryError(bmc.Refused, op, message, bmc.AdviseWait)
	case power == hardware.PowerUnknown && halted == "":
		// So reads a BMC that has just restarted, and may have lost its image.
		return client.Reply{}, c.TemporaryError(bmc.Unreachable, op, message, bmc.AdviseWait)
	}
	return client.Reply{}, c.NewError(bmc.Refused, op, message, "Find out what powered it on, then try again.")
}

func (c *Controller) setOverride(ctx context.Context, device hardware.BootDevice) error {
	c.expireCache()
	system, err := c.requireOff(ctx, opSetBoot)
	if err != nil {
		return err
	}
	if device == hardware.BootCD {
		if needed, err := c.cdNeedsAttributes(ctx, system.Doc); err != nil {
			return c.PublicError(ctx, err)
		} else if needed {
			return c.armByAttributes(ctx, system.Doc)
		}
	}
	if err := c.clearAttributes(ctx, system.Doc); err != nil {
		return err
	}
	return c.editOverride(ctx, system.Doc, bootEdit{op: opSetBoot, onlyWhileOff: true}, func(e *bootEdit) error {
		return e.arm(ctx, system.Doc, device)
	})
}

// editOverride runs a change on a copy of edit for each location, until one takes it.
func (c *Controller) editOverride(ctx context.Context, system resource.Object, edit bootEdit, change func(*bootEdit) error) error {
	var failure error
	for _, location := range c.locationsToTry(system) {
		here := edit
		here.Controller, here.location = c, location
		err := here.refresh(ctx)
		if err == nil {
			err = change(&here)
		}
		if err == nil {
			c.overrideLocation = location
			return nil
		}
		if !errors.As(err, new(notAppliedError)) {
			return err
		}
		if failure == nil || bmc.FaultOf(err) != bmc.Unsupported && bmc.FaultOf(failure) != bmc.ImageRefused {
			failure = err
		}
	}
	return c.PublicError(ctx, failure)
}

// locationsToTry returns where the override may be set, likeliest first.
func (c *Controller) locationsToTry(system resource.Object) []overrideLocation {
	switch {
	case settingsLink(system) == "":
		return []overrideLocation{onSystem}
	case c.overrideLocation == onSettings || len(allowedTargets(system)) == 0:
		return []overrideLocation{onSettings, onSystem}
	}
	return []overrideLocation{onSystem, onSettings}
}

func (e *bootEdit) arm(ctx context.Context, system resource.Object, device hardware.BootDevice) error {
	target := e.targetFor(system, e.current.Doc, device)
	if target == "" {
		return notAppliedError{e.unsupportedDevice(device)}
	}
	if !allows(e.current.Doc, enabledKey, once) && !e.options.EmulateOneTimeBoot {
		return notAppliedError{e.NewError(bmc.Unsupported, e.op, "it offers no override for one boot only", adviseEmulate)}
	}
	var changes []resource.Object
	// Firmware may restart the machine after applying a change, and would then go on from the set-up to the disk.
	if target == setupTarget && allows(e.current.Doc, enabledKey, continuous) {
		changes, e.harmlessIfLate = e.changesTo(continuous, target), true
	}
	if allows(e.current.Doc, enabledKey, once) {
		changes = append(changes, e.changesTo(once, target)...)
	}
	if e.options.EmulateOneTimeBoot {
		changes = append(changes, resource.Object{enabledKey: continuous, targetKey: target})
	}
	armed := func(doc resource.Object) bool { return e.isPending(doc) && doc.Text("Boot", targetKey) == target }
	var err error
	if device == hardware.BootHTTP {
		err = e.armHTTP(ctx, armed, changes)
	} else {
		err = e.apply(ctx, armed, changes...)
	}
	if errors.As(err, new(notAppliedError)) && e.accepted && e.mayInstall(e.current.Doc) {
		return e.undoArm(ctx, err)
	}
	return err
}

// changesTo returns the writes that set an override, the smallest first.
func (e *bootEdit) changesTo(enabled, target string) []resource.Object {
	full := resource.Object{enabledKey: enabled, targetKey: target}
	minimal := resource.Object{}
	for key, value := range full {
		if e.current.Doc.Text("Boot", key) != value {
			minimal[key] = value
		}
	}
	if len(minimal) < len(full) {
		// Some BMCs take neither property without the other.
		return []resource.Object{minimal, full}
	}
	return []resource.Object{full}
}

// undoArm clears an override that the BMC set otherwise than it was asked to, and returns why it will not do.
func (e *bootEdit) undoArm(ctx context.Context, failure error) error {
	if e.current.Doc.Text("Boot", enabledKey) == continuous && !e.options.EmulateOneTimeBoot {
		failure = e.NewError(bmc.Refused, e.op, "it made the override Continuous, so that every restart would boot the installer", adviseEmulate)
	}
	undo := &bootEdit{Controller: e.Controller, op: opClearBoot, location: e.location}
	err := undo.clear(ctx, e.mayInstall)
	var stuck *bmc.Error
	if errors.As(err, &stuck) {
		return e.NewError(bmc.ReplyLost, e.op, "it set a different override from the one requested, and clearing that failed: "+stuck.Message, "Check the boot override on the BMC.")
	}
	return cmp.Or(err, failure)
}
