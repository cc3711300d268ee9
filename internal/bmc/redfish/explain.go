package redfish

import (
	"context"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func (c *controller) explainPower(ctx context.Context, system object) (map[bmc.PowerAction]string, error) {
	action := system.child("Actions", resetAction)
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

func (c *controller) explainBoot(ctx context.Context, system object) (map[hardware.BootDevice]string, error) {
	current, err := c.overrideResource(ctx, system)
	if err != nil {
		return nil, err
	}
	targets := map[hardware.BootDevice]string{}
	for device := range overrideTargets {
		targets[device] = targetFor(current, device)
	}
	if targets[hardware.BootCD] != "" {
		slots, err := c.cdSlots(ctx, system)
		if err != nil {
			return nil, err
		}
		targets[hardware.BootCD] += " from " + bmc.CleanText(strings.Join(slots, ", else "))
	}
	return targets, nil
}
