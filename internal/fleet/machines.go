package fleet

import (
	"context"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// controller opens the store with open, unless the machine is named by its BMC.
func (f *Fleet) controller(ctx context.Context, access power.Access, open func(context.Context, string) (session, error)) (power.Controller, error) {
	if access.ServerName == "" {
		return power.Controller{Env: f.env}, nil
	}
	s, err := open(ctx, access.Grant.StoreID)
	return power.Controller(s), err
}

func (f *Fleet) host(ctx context.Context, subject power.Subject) (*host.Host, error) {
	c, err := f.controller(ctx, power.Access{Subject: subject}, f.read)
	if err != nil {
		return nil, err
	}
	return c.Host(ctx, subject)
}

// Inventory reads a machine's hardware from its BMC, and the links of its NICs by MAC address.
func (f *Fleet) Inventory(ctx context.Context, subject power.Subject) (hardware.Inventory, map[string]bmc.NICLink, error) {
	h, err := f.host(ctx, subject)
	if err != nil {
		return hardware.Inventory{}, nil, err
	}
	if err = h.Describe(ctx); err != nil || len(h.Server().Facts.Hardware.MACs) == 0 {
		return h.Server().Facts.Hardware, nil, err
	}
	return h.Server().Facts.Hardware, h.NICLinks(ctx), context.Cause(ctx)
}

// BIOS reads a machine's BIOS settings and secure boot state from its BMC.
func (f *Fleet) BIOS(ctx context.Context, subject power.Subject) (host.BIOSReport, error) {
	h, err := f.host(ctx, subject)
	if err != nil {
		return host.BIOSReport{}, err
	}
	return h.ReadBIOS(ctx)
}

// Firmware reads a machine's firmware inventory from its BMC.
func (f *Fleet) Firmware(ctx context.Context, subject power.Subject) (bmc.Firmware, error) {
	h, err := f.host(ctx, subject)
	if err != nil {
		return bmc.Firmware{}, err
	}
	return h.ReadFirmware(ctx)
}

// Health reads a machine's health from its BMC. One that does not answer is an answer.
func (f *Fleet) Health(ctx context.Context, subject power.Subject) (host.HealthReport, error) {
	h, err := f.host(ctx, subject)
	if err != nil {
		return host.HealthReport{}, err
	}
	return h.Health(ctx)
}

// Assess reads a machine as registering would, with no store and no write.
func (f *Fleet) Assess(ctx context.Context, endpoint Endpoint) (*inventory.Assessment, error) {
	return inventory.Assess(ctx, f.env, endpoint)
}

// Capture records a BMC's replies, redacted, with no store and no write.
func (f *Fleet) Capture(ctx context.Context, endpoint Endpoint) (bmc.Capture, error) {
	return inventory.Capture(ctx, f.env, endpoint)
}

// Screenshot takes a picture of a registered server's console, with no write.
func (f *Fleet) Screenshot(ctx context.Context, server *store.Server) (bmc.Screenshot, error) {
	return f.env.Host(server).Screenshot(ctx)
}

// CheckPowerPlan fails if another resource of this plan boots the same server with another revision.
func (f *Fleet) CheckPowerPlan(settings power.Settings) error {
	if f == nil {
		return nil
	}
	return f.boots.Check(settings)
}

// CreatePowerState brings one machine to its power state for the first time.
func (f *Fleet) CreatePowerState(ctx context.Context, settings power.Settings, warnings *problem.Warnings) (power.Status, error) {
	c, err := f.controller(ctx, settings.Access, f.write)
	if err != nil {
		return power.Status{}, err
	}
	return c.Create(ctx, settings, warnings)
}

// ObservePowerState refreshes one machine's power. It returns problem.ErrGone if the server is no longer registered.
func (f *Fleet) ObservePowerState(ctx context.Context, settings power.Settings, prior power.Status, wait time.Duration, warnings *problem.Warnings) (power.Status, error) {
	c, err := f.controller(ctx, settings.Access, f.read)
	if err != nil {
		return power.Status{}, err
	}
	return c.Observe(ctx, settings, prior, wait, warnings)
}

// UpdatePowerState carries out power.PlanUpdate(before, after, prior).
func (f *Fleet) UpdatePowerState(ctx context.Context, before, after power.Settings, prior power.Status, warnings *problem.Warnings) (power.Status, error) {
	c, err := f.controller(ctx, after.Access, f.write)
	if err != nil {
		return power.Status{}, err
	}
	f.env.NotePlanned(after.ServerName, prior.Observed)
	return c.Update(ctx, before, after, prior, warnings)
}

// DestroyPowerState carries out power.PlanDestroy(settings, prior, powerOff).
func (f *Fleet) DestroyPowerState(ctx context.Context, settings power.Settings, prior power.Status, powerOff bool, warnings *problem.Warnings) error {
	c, err := f.controller(ctx, settings.Access, f.write)
	if err != nil {
		return err
	}
	f.env.NotePlanned(settings.ServerName, prior.Observed)
	return c.Destroy(ctx, settings, prior, powerOff, warnings)
}

// FindAccess returns the right under which a server's power would be held, for an import.
func (f *Fleet) FindAccess(ctx context.Context, serverName string) (power.Access, error) {
	s, err := f.read(ctx, "")
	if err != nil {
		return power.Access{}, err
	}
	return power.Controller(s).FindAccess(ctx, serverName)
}

// PowerCycle restarts a machine from its disk.
func (f *Fleet) PowerCycle(ctx context.Context, access power.Access, waits store.PowerWaits, progress power.Reporter, warnings *problem.Warnings) error {
	c, err := f.controller(ctx, access, f.write)
	if err != nil {
		return err
	}
	return c.Cycle(ctx, access, waits, progress, warnings)
}

// Identify switches a machine's locator light on or off.
func (f *Fleet) Identify(ctx context.Context, access power.Access, on bool, progress power.Reporter) error {
	c, err := f.controller(ctx, access, f.read)
	if err != nil {
		return err
	}
	return c.Identify(ctx, access, on, progress)
}
