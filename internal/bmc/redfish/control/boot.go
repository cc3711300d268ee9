package control

import (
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

	// maxOffAge is how long a read that showed the machine off stays valid.
	maxOffAge = 10 * time.Second
)

// BootDeviceSet implements bmclib's BootDeviceSetter. The override is always for one boot, in the present boot mode.
func (c *Controller) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	var err error
	if device == bmc.NoOverride {
		err = c.clearOverride(ctx)
	} else {
		err = c.setOverride(ctx, hardware.BootDevice(device))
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
	if power := resource.PowerOf(system.Doc); power != hardware.PowerOff {
		return client.Reply{}, c.NewError(bmc.Refused, op, "the machine is not off: its power state is "+string(power), "Find out what powered it on, then try again.")
	}
	return system, nil
}

func (c *Controller) setOverride(ctx context.Context, device hardware.BootDevice) error {
	c.expireCache()
	system, err := c.cachedSystem(ctx)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	var failure error
	for _, location := range c.locationsToTry(system.Doc) {
		edit := &bootEdit{Controller: c, op: opSetBoot, location: location, onlyWhileOff: true}
		err := edit.arm(ctx, device)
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

func (e *bootEdit) arm(ctx context.Context, device hardware.BootDevice) error {
	if err := e.refresh(ctx); err != nil {
		return err
	}
	target := targetFor(e.current.Doc, device)
	if target == "" {
		return notAppliedError{e.unsupportedDevice(device)}
	}
	full := resource.Object{enabledKey: "Once", targetKey: target}
	minimal := resource.Object{}
	for key, value := range full {
		if e.current.Doc.Text("Boot", key) != value {
			minimal[key] = value
		}
	}
	changes := []resource.Object{full}
	if len(minimal) < len(full) {
		// Some BMCs take neither property without the other.
		changes = []resource.Object{minimal, full}
	}
	armed := func(doc resource.Object) bool { return isPending(doc) && doc.Text("Boot", targetKey) == target }
	if device == hardware.BootHTTP {
		return e.armHTTP(ctx, armed, changes)
	}
	return e.apply(ctx, armed, changes...)
}

// clearOverride clears both locations that may hold an override, and fails if either still does.
func (c *Controller) clearOverride(ctx context.Context) error {
	locations := []overrideLocation{onSettings, onSystem}
	if c.overrideLocation == onSystem {
		locations = locations[1:]
	}
	var refused []*bootEdit
	for _, location := range locations {
		edit := &bootEdit{Controller: c, op: opClearBoot, location: location}
		if err := edit.clear(ctx); errors.As(err, new(notAppliedError)) {
			refused = append(refused, edit)
		} else if err != nil {
			return err
		}
	}
	// One location may only mirror the other, and so be clear by now.
	for _, edit := range refused {
		if err := edit.refresh(ctx); err != nil {
			return err
		}
		if mayInstall(edit.current.Doc) {
			return c.PublicError(ctx, edit.notApplied)
		}
	}
	return nil
}

func (e *bootEdit) clear(ctx context.Context) error {
	if err := e.refresh(ctx); err != nil {
		return err
	}
	// BMCs differ in which of these they take.
	return e.apply(ctx, func(doc resource.Object) bool { return !mayInstall(doc) },
		resource.Object{enabledKey: "Disabled"}, resource.Object{targetKey: "None"}, resource.Object{enabledKey: "Disabled", targetKey: "None"})
}
