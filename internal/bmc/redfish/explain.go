package redfish

import (
	"context"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// Explain implements bmc.Explainer.
func (d *driver) Explain(ctx context.Context) (methods bmc.Methods, err error) {
	system, err := d.discover(ctx)
	if err == nil {
		methods.Power, err = d.explainPower(ctx, system)
	}
	if err == nil {
		methods.Boot, err = d.explainBoot(ctx, system)
	}
	if err == nil {
		methods.Expand, err = d.explainExpand(ctx)
	}
	if err != nil {
		return bmc.Methods{}, d.publicError(ctx, err)
	}
	return methods, nil
}

func (d *driver) explainPower(ctx context.Context, system object) (map[bmc.PowerAction]string, error) {
	action := system.child("Actions", resetAction)
	if action == nil {
		return nil, nil
	}
	allowed, err := d.allowedResets(ctx, action)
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

func (d *driver) explainBoot(ctx context.Context, system object) (map[hardware.BootDevice]string, error) {
	current, err := d.overrideResource(ctx, system)
	if err != nil {
		return nil, err
	}
	targets := map[hardware.BootDevice]string{}
	for device := range overrideTargets {
		targets[device] = targetFor(current, device)
	}
	if targets[hardware.BootCD] != "" {
		slots, err := d.cdSlots(ctx, system)
		if err != nil {
			return nil, err
		}
		targets[hardware.BootCD] += " from " + bmc.CleanText(strings.Join(slots, ", else "))
	}
	return targets, nil
}

// explainExpand tries the query, since BMCs advertise one and then ignore or refuse it.
func (d *driver) explainExpand(ctx context.Context) (string, error) {
	root, err := d.root(ctx)
	if expansion(root) == "" {
		return "", err
	}
	listed, err := listExpanded(ctx, d.client, root.link("Systems"))
	if slices.ContainsFunc(listed, isInline) {
		return expansion(root), nil
	}
	return "advertised, but not honoured", ignoreNotFound(err)
}
