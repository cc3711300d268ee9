package control

import (
	"context"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// ExplainPower returns the reset type that each power action would send.
func (c *Controller) ExplainPower(ctx context.Context, system resource.Object) (map[bmc.PowerAction]string, error) {
	action := system.Child("Actions", resource.ResetAction)
	if action == nil {
		return nil, nil
	}
	allowed, err := c.allowedResets(ctx, action)
	resets := map[bmc.PowerAction]string{}
	for name, change := range powerChanges {
		if len(allowed) == 0 {
			resets[name] = strings.Join(change.types, ", else ")
		} else if best := change.bestOf(allowed); best != "" {
			resets[name] = best
		}
	}
	return resets, err
}

// ExplainBoot returns the override target that each boot device would use.
func (c *Controller) ExplainBoot(ctx context.Context, system resource.Object) (map[hardware.BootDevice]string, error) {
	current, err := c.overrideResource(ctx, system)
	if err != nil {
		return nil, err
	}
	target, slots, err := c.cdBoot(ctx, system, current)
	if target != "" {
		target += " from " + bmc.CleanText(strings.Join(slots.cd, ", else "))
	}
	return map[hardware.BootDevice]string{
		hardware.BootCD:   target,
		hardware.BootHTTP: c.targetFor(system, current, hardware.BootHTTP),
		hardware.BootPXE:  c.targetFor(system, current, hardware.BootPXE),
	}, err
}

// ExplainSeed returns whether a seed fits, and the slot that it would go in.
func (c *Controller) ExplainSeed(ctx context.Context, system resource.Object) (hardware.SeedSlot, string, error) {
	slots, err := c.findSlots(ctx, system)
	return slots.seedSlot(), bmc.CleanText(slots.seed), err
}
