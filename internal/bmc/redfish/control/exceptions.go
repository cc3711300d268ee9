package control

import (
	"context"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// exception is a quirk that no reply reveals, so that only the make and model can. Every other
// quirk is handled by what the BMC replies.
type exception struct {
	bmc.Exception
	// manufacturer starts the system's, and model is part of its model. Case is ignored.
	manufacturer, model string
	// manager, if set, narrows it to some generations of the BMC.
	manager func(resource.Object) bool
	// slots, if set, narrows it to some kinds of virtual media.
	slots func(mediaSlots) bool
}

var (
	dellLocator = exception{manufacturer: "Dell", Exception: bmc.Exception{
		Name:   "dell-locator",
		Effect: "The locator light is also the health light, so Lit counts as off.",
		Source: "NVIDIA/libredfish, the PowerEdge R750 capture",
	}}
	dellAttributes = exception{manufacturer: "Dell", Exception: bmc.Exception{
		Name:   "dell-attributes",
		Effect: "A virtual CD boot in the manager's attributes is cleared like an override, and cd fails if they keep virtual media from the host.",
		Source: "dell/iDRAC-Redfish-Scripting#236",
	}}
	dellVirtualCD = exception{manufacturer: "Dell", manager: cdIsPhysicalOnIDRAC, Exception: bmc.Exception{
		Name:   "dell-virtual-cd",
		Effect: "Cd means the physical drive, so cd is booted through " + firstBootKey + ", or not offered.",
		Source: "dell/iDRAC-Redfish-Scripting#90; OpenStack Ironic, drac/boot.py",
	}}
	dellOneImage = exception{manufacturer: "Dell", slots: func(s mediaSlots) bool { return s.oneAtATime }, Exception: bmc.Exception{
		Name:   "dell-one-image",
		Effect: "The manager's CD and RemovableDisk slots hold one image at a time, so a seed cannot go with cd.",
		Source: "dell/iDRAC-Redfish-Scripting#290, #241",
	}}
	supermicroCD = exception{manufacturer: "Supermicro", model: "ARS-111GL-NHR", Exception: bmc.Exception{
		Name:   "supermicro-cd",
		Effect: "Virtual media is booted by Cd, though UsbCd is listed too.",
		Source: "OpenStack sushy, system.py",
	}}

	exceptions = []exception{dellLocator, dellAttributes, dellVirtualCD, dellOneImage, supermicroCD}
)

// cdIsPhysicalOnIDRAC holds for all but iDRAC 9 from firmware 6. The manager's model starts with
// the server's generation, and iDRAC 9 is in 14 to 16.
func cdIsPhysicalOnIDRAC(manager resource.Object) bool {
	generation, firmware := numberBefore(manager.Text("Model"), "G"), numberBefore(manager.Text("FirmwareVersion"), ".")
	return firmware < 6 || generation != 0 && (generation < 14 || generation > 16)
}

// numberBefore returns zero if the text does not start with a number and the separator.
func numberBefore(text, separator string) int {
	digits, _, _ := strings.Cut(text, separator)
	number, _ := strconv.Atoi(digits)
	return number
}

// matches goes by the system alone.
func (e exception) matches(system resource.Object) bool {
	return strings.HasPrefix(strings.ToLower(system.Text("Manufacturer")), strings.ToLower(e.manufacturer)) &&
		strings.Contains(strings.ToLower(system.Text("Model")), strings.ToLower(e.model))
}

// applies reads the manager or the slots only if the system matches.
func (c *Controller) applies(ctx context.Context, e exception, system resource.Object) (bool, error) {
	if e.matches(system) && e.slots != nil {
		slots, err := c.findSlots(ctx, system)
		return err == nil && e.slots(slots), err
	}
	if !e.matches(system) || e.manager == nil {
		return e.matches(system), nil
	}
	manager, err := c.readManager(ctx, system)
	return err == nil && e.manager(manager), err
}

// readManager reads the system's BMC once. It is nil if there is none that this user may read.
func (c *Controller) readManager(ctx context.Context, system resource.Object) (manager resource.Object, err error) {
	if c.manager == nil {
		c.manager, err = resource.NewWalker(optionalReader{c.Client, "read the manager"}, system).Manager(ctx)
	}
	return c.manager, err
}

// Exceptions returns those that apply to the system.
func (c *Controller) Exceptions(ctx context.Context, system resource.Object) ([]bmc.Exception, error) {
	var found []bmc.Exception
	for _, e := range exceptions {
		applies, err := c.applies(ctx, e, system)
		if err != nil {
			return nil, err
		}
		if applies {
			found = append(found, e.Exception)
		}
	}
	return found, nil
}
