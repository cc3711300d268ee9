package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// Some of an iDRAC's attributes, and their values.
const (
	firstBootKey = "ServerBoot.1.FirstBootDevice"
	bootOnceKey  = "ServerBoot.1.BootOnce"
	virtualCD    = "VCD-DVD"

	opAttributes = "read the manager's attributes"
)

// mediaBlockers keep virtual media from the host, though the slot shows it as inserted.
var mediaBlockers = []struct{ key, value, remedy string }{
	{"VirtualMedia.1.Attached", "Detached", "AutoAttach"},
	{"VirtualMedia.1.Enable", "Disabled", "Enabled"},
}

// readAttributes reads an iDRAC's own attributes. The reply is empty, with no request made, for other makes.
func (c *Controller) readAttributes(ctx context.Context, system resource.Object) (client.Reply, error) {
	if !dellAttributes.matches(system) {
		return client.Reply{}, nil
	}
	manager, err := c.readManager(ctx, system)
	if manager == nil {
		return client.Reply{}, err
	}
	link := resource.LinkKey(manager.Link()) + "/Attributes" // Where older firmware has them, with no link.
	for _, listed := range manager.Links("Links", "Oem", "Dell", "DellAttributes") {
		if strings.HasPrefix(path.Base(listed), "iDRAC") {
			link = listed
		}
	}
	attributes, err := optionalReader{c.Client, opAttributes}.read(ctx, link)
	if errors.Is(err, resource.ErrNotFound) {
		return client.Reply{}, nil
	}
	return attributes, err
}

// bootsVirtualCD ignores case, in which firmware versions differ.
func bootsVirtualCD(attributes resource.Object) bool {
	return strings.EqualFold(attributes.Text("Attributes", firstBootKey), virtualCD)
}

func (c *Controller) cdNeedsAttributes(ctx context.Context, system resource.Object) (bool, error) {
	if c.options.CDBootTarget != "" {
		return false, nil
	}
	return c.applies(ctx, dellVirtualCD, system)
}

func (c *Controller) noAttributes() error {
	return c.NewError(bmc.Unsupported, opSetBoot, "on this iDRAC, Cd means the physical drive, and it does not offer "+firstBootKey,
		"Use another boot device, or update its firmware. If Cd does boot virtual media here, set cd_boot_target in the server's bmc.options.")
}

// checkMediaAttached fails if the host would not see an image.
func (c *Controller) checkMediaAttached(ctx context.Context, op string, system resource.Object) error {
	attributes, err := c.readAttributes(ctx, system)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	for _, blocker := range mediaBlockers {
		if strings.EqualFold(attributes.Doc.Text("Attributes", blocker.key), blocker.value) {
			return c.NewError(bmc.Refused, op, fmt.Sprintf("the iDRAC's setting %s is %s, so the host would not see it", blocker.key, blocker.value),
				fmt.Sprintf("Set it to %s on the iDRAC.", blocker.remedy))
		}
	}
	return nil
}

// armByAttributes sets a one-time boot from the virtual CD.
func (c *Controller) armByAttributes(ctx context.Context, system resource.Object) error {
	attributes, err := c.readAttributes(ctx, system)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if !attributes.Doc.Has("Attributes", firstBootKey) {
		return c.noAttributes()
	}
	// Nothing says which of the two would win, so no override may be left beside them.
	if err := c.clearLocations(ctx, isSet); err != nil {
		return err
	}
	return c.setAttributes(ctx, opSetBoot, attributes, resource.Object{firstBootKey: virtualCD, bootOnceKey: "Enabled"})
}

// clearAttributes clears a boot from the virtual CD, and writes nothing if none is set.
func (c *Controller) clearAttributes(ctx context.Context, system resource.Object) error {
	attributes, err := c.readAttributes(ctx, system)
	if err != nil {
		return c.PublicError(ctx, err)
	}
	if !bootsVirtualCD(attributes.Doc) {
		return nil
	}
	return c.setAttributes(ctx, opClearBoot, attributes, resource.Object{firstBootKey: "Normal"})
}

// setAttributes writes attributes and reads them back.
func (c *Controller) setAttributes(ctx context.Context, op string, current client.Reply, wanted resource.Object) error {
	edit := &resourceEdit{Controller: c, opRead: opAttributes, link: current.Link, current: current}
	arming := op == opSetBoot
	if arming {
		c.expireCache()
		if _, err := c.requireOff(ctx, op); err != nil {
			return err
		}
	}
	req := client.Request{Op: op, Method: http.MethodPatch, Link: edit.link, Body: resource.Object{"Attributes": wanted}, Mutates: true}
	got, writeErr := edit.submit(ctx, req)
	if writeErr == nil {
		writeErr = c.CheckWrite(ctx, req, got)
	}
	if writeErr != nil && bmc.FaultOf(writeErr) != bmc.ReplyLost {
		return writeErr
	}
	var unread *bmc.Error
	if err := edit.refresh(ctx); errors.As(err, &unread) {
		return c.NewError(bmc.ReplyLost, op, "reading it back failed: "+unread.Message, bmc.AdviseLost)
	} else if err != nil {
		return err
	}
	for _, key := range []string{firstBootKey, bootOnceKey} {
		if now := edit.current.Doc.Text("Attributes", key); wanted.Has(key) && !strings.EqualFold(now, wanted.Raw(key)) {
			fault := bmc.Refused
			if arming && bootsVirtualCD(edit.current.Doc) {
				fault = bmc.ReplyLost // It is armed, though not for one boot only, and the caller must clear it.
			}
			return cmp.Or(writeErr, c.NewError(fault, op, fmt.Sprintf("it accepted the change, but %s then read %q", key, now), advisePendingJobs))
		}
	}
	return nil
}
