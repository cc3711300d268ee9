package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// overrideTargets names the targets for each device, best first. A BMC that
// lists UsbCd means virtual media by it, and the physical drive by Cd.
var overrideTargets = map[hardware.BootDevice][]string{
	hardware.BootPXE:   {"Pxe"},
	hardware.BootHTTP:  {"UefiHttp"},
	hardware.BootCD:    {"UsbCd", "Cd"},
	hardware.BootSetup: {setupTarget},
}

// targetFor returns the target by which doc, the system or its settings, boots from device, or "" if it cannot.
func (c *Controller) targetFor(system, doc resource.Object, device hardware.BootDevice) string {
	targets, allowed := overrideTargets[device], allowedTargets(doc)
	switch {
	case device != hardware.BootCD:
	case c.options.CDBootTarget != "":
		targets = []string{c.options.CDBootTarget}
	case supermicroCD.matches(system):
		targets = []string{"Cd"}
	}
	if !hasOverride(doc) || len(targets) == 0 {
		return ""
	}
	// HTTP boot needs UEFI, and is too new to be taken for granted where no target is listed.
	if device == hardware.BootHTTP && (doc.Text("Boot", modeKey) == "Legacy" || len(allowed) == 0 && !takesHTTPImage(doc)) {
		return ""
	}
	// A BMC that took the set-up and ignored it would start the system that is being erased.
	if len(allowed) == 0 && device != hardware.BootSetup {
		return targets[len(targets)-1]
	}
	for _, target := range targets {
		if slices.Contains(allowed, target) {
			return target
		}
	}
	return ""
}

// takesHTTPImage counts a null, which is how a BMC shows a URI that is not set.
func takesHTTPImage(doc resource.Object) bool {
	_, has := doc.Child("Boot")[httpURIKey]
	return has
}

func (c *Controller) unsupportedDevice(device hardware.BootDevice) error {
	message := "the system offers no boot override for " + bmc.CleanText(string(device))
	if device == hardware.BootSetup {
		return c.NewError(bmc.Unsupported, opSetBoot, "the system does not list the boot target "+setupTarget, "Update the BMC's firmware, or wipe the server with the agent.")
	}
	if target := c.options.CDBootTarget; device == hardware.BootCD && target != "" {
		return c.NewError(bmc.Unsupported, opSetBoot, message+" by the target "+bmc.CleanText(target), "Set cd_boot_target to a target that it lists, "+
			"or remove cd_boot_target.")
	}
	return c.NewError(bmc.Unsupported, opSetBoot, message, "Use a server whose BMC offers it, or leave boot out.")
}

// overrideResource returns the resource that lists which overrides the system takes.
func (c *Controller) overrideResource(ctx context.Context, system resource.Object) (resource.Object, error) {
	if len(allowedTargets(system)) > 0 {
		return system, nil
	}
	settings, err := c.readSettings(ctx, system)
	if err == nil && hasOverride(settings.Doc) {
		return settings.Doc, nil
	}
	return system, err
}

// cdTarget returns what is written to boot the virtual CD. It fails as Unsupported if nothing does.
func (c *Controller) cdTarget(ctx context.Context, system, current resource.Object) (string, error) {
	needed, err := c.cdNeedsAttributes(ctx, system)
	if err != nil {
		return "", err
	}
	if !needed {
		if target := c.targetFor(system, current, hardware.BootCD); target != "" {
			return target, nil
		}
		return "", c.unsupportedDevice(hardware.BootCD)
	}
	attributes, err := c.readAttributes(ctx, system)
	if !attributes.Doc.Has("Attributes", firstBootKey) {
		return "", cmp.Or(err, c.noAttributes())
	}
	return firstBootKey + "=" + virtualCD, nil
}

// cdBoot returns how the virtual CD is booted, and the slots. If nothing boots it, they are not read.
func (c *Controller) cdBoot(ctx context.Context, system, current resource.Object) (target string, slots mediaSlots, err error) {
	target, err = c.cdTarget(ctx, system, current)
	if bmc.FaultOf(err) == bmc.Unsupported {
		return "", slots, nil
	}
	if err == nil {
		slots, err = c.findSlots(ctx, system)
	}
	return target, slots, err
}

// DescribeBoot returns the part of a description that says how the system can boot. Its devices are sorted.
func (c *Controller) DescribeBoot(ctx context.Context, system resource.Object) (found bmc.Description, err error) {
	current, err := c.overrideResource(ctx, system)
	if err != nil {
		return found, err
	}
	target, slots, err := c.cdBoot(ctx, system, current)
	if err != nil {
		return found, err
	}
	if target != "" {
		found.SeedSlot = slots.seedSlot()
	}
	found.BootDevices = []hardware.BootDevice{}
	if len(slots.cd) > 0 {
		found.BootDevices = append(found.BootDevices, hardware.BootCD)
	}
	for _, device := range []hardware.BootDevice{hardware.BootHTTP, hardware.BootPXE} {
		if c.targetFor(system, current, device) != "" {
			found.BootDevices = append(found.BootDevices, device)
		}
	}
	found.TakesHTTPImage = slices.Contains(found.BootDevices, hardware.BootHTTP) && takesHTTPImage(current)
	return found, nil
}
