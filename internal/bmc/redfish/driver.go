// Package redfish drives a machine through its BMC's Redfish service.
//
// The driver only joins the packages below it. Package client makes the requests, control changes
// the machine, and inspect reads its hardware and health. All three share the documents and
// collections of package resource. Quirks are recognised by what a BMC replies, but for the few in
// control's table of exceptions.
package redfish

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/control"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/inspect"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// driver joins control and inspection for one Conn.
type driver struct{ *control.Controller }

var _ interface {
	bmc.Describer
	bmc.HealthReader
	bmc.Booter
	bmc.ImageBooter
	bmc.Seeder
	bmc.DiskOverrider
	bmc.Locator
	bmc.Eraser
	bmc.BIOSConfigurer
	bmc.SecureBooter
	bmc.FirmwareUpdater
	bmc.NICReader
	bmc.Explainer
	bmc.Capturer
} = (*driver)(nil)

// New returns a Redfish driver. It is a bmc.Factory.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{control.New(client.New(target, transport), target)}
}

// Name implements bmclib's Provider.
func (d *driver) Name() string { return string(bmc.Redfish) }

// Status reads the system.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	system, err := d.ReadSystem(ctx)
	if err != nil {
		return bmc.Status{}, d.PublicError(ctx, err)
	}
	return inspect.Status(system.Doc), nil
}

// Describe reads the system, its hardware and what it can boot from.
func (d *driver) Describe(ctx context.Context) (bmc.Description, error) {
	system, err := d.Discover(ctx)
	if err != nil {
		return bmc.Description{}, d.PublicError(ctx, err)
	}
	hw, erase, err := inspect.Hardware(ctx, d.Client, system)
	if err != nil {
		return bmc.Description{}, d.PublicError(ctx, err)
	}
	found, err := d.DescribeBoot(ctx, system)
	if err != nil {
		return bmc.Description{}, d.PublicError(ctx, err)
	}
	found.Status, found.Hardware, found.SecureErase, found.Profile = inspect.Status(system), hw, erase, d.Profile()
	return found, nil
}

// Health reads the system, its parts' health, its sensors and its log.
func (d *driver) Health(ctx context.Context) (bmc.Report, error) {
	system, err := d.Discover(ctx)
	if err != nil {
		return bmc.Report{}, d.PublicError(ctx, err)
	}
	report, err := inspect.Health(ctx, d.Client, system)
	if err != nil {
		return bmc.Report{}, d.PublicError(ctx, err)
	}
	report.Status = inspect.Status(system)
	for i, event := range report.Events {
		report.Events[i].Message = d.Sanitize(event.Message)
	}
	return report, nil
}

// Storage implements bmc.Eraser.
func (d *driver) Storage(ctx context.Context) (hardware.Storage, error) {
	system, err := d.Discover(ctx)
	if err != nil {
		return hardware.Storage{}, d.PublicError(ctx, err)
	}
	storage, err := inspect.Storage(ctx, d.Client, system)
	if err != nil {
		return hardware.Storage{}, d.PublicError(ctx, err)
	}
	return storage, nil
}

// NICLinks implements bmc.NICReader.
func (d *driver) NICLinks(ctx context.Context) (map[string]bmc.NICLink, error) {
	system, err := d.LatestSystem(ctx)
	if err != nil {
		return nil, d.PublicError(ctx, err)
	}
	links, err := inspect.NICLinks(ctx, d.Client, system)
	if err != nil {
		return nil, d.PublicError(ctx, err)
	}
	return links, nil
}

// Explain implements bmc.Explainer.
func (d *driver) Explain(ctx context.Context) (methods bmc.Methods, err error) {
	system, err := d.Discover(ctx)
	if err == nil {
		methods.Power, err = d.ExplainPower(ctx, system)
	}
	if err == nil {
		methods.Boot, err = d.ExplainBoot(ctx, system)
	}
	if err == nil {
		methods.SeedSlot, methods.Seed, err = d.ExplainSeed(ctx, system)
	}
	if err == nil {
		methods.Exceptions, err = d.Exceptions(ctx, system)
	}
	if err == nil {
		methods.Expand, err = resource.ExpandMethod(ctx, d.Client)
	}
	if err != nil {
		return bmc.Methods{}, d.PublicError(ctx, err)
	}
	return methods, nil
}

// Capture implements bmc.Capturer.
func (d *driver) Capture(ctx context.Context) (bmc.Capture, error) {
	return inspect.Capture(ctx, d.Client)
}
