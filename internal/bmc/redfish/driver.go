// Package redfish drives a machine through its BMC's Redfish service.
package redfish

import (
	"context"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// driver joins control and inspection for one Conn.
type driver struct{ *controller }

var _ interface {
	bmc.Describer
	bmc.HealthReader
	bmc.Booter
	bmc.ImageBooter
	bmc.Locator
	bmc.Explainer
	bmc.Capturer
} = (*driver)(nil)

// New returns a Redfish driver. It is a bmc.Factory.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{newController(newClient(target, transport), target)}
}

// Name implements bmclib's Provider.
func (d *driver) Name() string { return string(bmc.Redfish) }

// Status reads the system.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	system, err := d.readSystem(ctx)
	if err != nil {
		return bmc.Status{}, d.publicError(ctx, err)
	}
	return statusOf(system.doc), nil
}

// Describe reads the system, its hardware and what it can boot from.
func (d *driver) Describe(ctx context.Context) (bmc.Description, error) {
	system, err := d.discover(ctx)
	if err != nil {
		return bmc.Description{}, d.publicError(ctx, err)
	}
	hw, err := readHardware(ctx, d.client, system)
	if err != nil {
		return bmc.Description{}, d.publicError(ctx, err)
	}
	devices, httpImage, err := d.bootDevices(ctx, system)
	if err != nil {
		return bmc.Description{}, d.publicError(ctx, err)
	}
	return bmc.Description{Status: statusOf(system), Hardware: hw, Profile: d.profile(), BootDevices: devices, TakesHTTPImage: httpImage}, nil
}

// Health reads the system, its parts' health, its sensors and its log.
func (d *driver) Health(ctx context.Context) (bmc.Report, error) {
	system, err := d.discover(ctx)
	if err != nil {
		return bmc.Report{}, d.publicError(ctx, err)
	}
	report, err := readHealth(ctx, d.client, system)
	if err != nil {
		return bmc.Report{}, d.publicError(ctx, err)
	}
	report.Status = statusOf(system)
	for i, event := range report.Events {
		report.Events[i].Message = d.sanitize(event.Message)
	}
	return report, nil
}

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
		methods.Expand, err = expandMethod(ctx, d.client)
	}
	if err != nil {
		return bmc.Methods{}, d.publicError(ctx, err)
	}
	return methods, nil
}

// Capture implements bmc.Capturer.
func (d *driver) Capture(ctx context.Context) (bmc.Capture, error) { return capture(ctx, d.client) }
