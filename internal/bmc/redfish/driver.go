// Package redfish drives a machine through its BMC's Redfish service.
package redfish

import (
	"context"
	"errors"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// driver is one Conn's view of one system. Only its client is safe for concurrent use.
type driver struct {
	*client
	// systemLink is where the system answers, once that is known.
	systemLink string
	cached     snapshot
	// actionInfo lists the reset types, on a BMC that keeps them apart from the system.
	actionInfo object
	// overridePlace is where this BMC was seen to take the boot override.
	overridePlace overridePlace
	// etagSpelling counts the ways to spell an ETag that this BMC has refused.
	etagSpelling int
	// httpImage is the image of the next HTTP boot, or empty if DHCP names it.
	httpImage string
}

var _ interface {
	bmc.Describer
	bmc.HealthReader
	bmc.Booter
	bmc.ImageBooter
	bmc.Locator
} = (*driver)(nil)

// New returns a Redfish driver. It is a bmc.Factory.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{
		client:     &client{target: target, transport: transport, origin: target.Address.Origin()},
		systemLink: knownSystemLink(target),
	}
}

// Name implements bmclib's Provider.
func (d *driver) Name() string { return string(bmc.Redfish) }

// Close logs out.
func (d *driver) Close(ctx context.Context) error { return d.closeSession(ctx, d.currentSession()) }

// Status reads the system.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	system, err := d.readSystem(ctx)
	if err != nil {
		return bmc.Status{}, d.publicError(ctx, err)
	}
	return statusOf(system.doc), nil
}

// Login returns the kind of login in use.
func (d *driver) Login() string { return d.transport.Account.State().Login }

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
	profile := hardware.Profile{
		SystemPath:    linkKey(d.systemLink),
		TrailingSlash: strings.HasSuffix(d.systemLink, "/"),
		Login:         d.transport.Account.State().Login,
	}
	return bmc.Description{Status: statusOf(system), Hardware: hw, Profile: profile, BootDevices: devices, TakesHTTPImage: httpImage}, nil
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

// discover reads what every walk through the BMC's resources starts from.
func (d *driver) discover(ctx context.Context) (object, error) {
	if _, err := d.root(ctx); err != nil {
		return nil, err
	}
	system, err := d.readSystem(ctx)
	if errors.Is(err, errNoSuchSystem) && d.target.Address.SystemPath == "" {
		// Some BMCs name the system after its serial number, so a repair moves it.
		d.systemLink = ""
		system, err = d.readSystem(ctx)
	}
	return system.doc, err
}

// publicError strips a read's error of this package's markers, and fills in the address.
func (d *driver) publicError(ctx context.Context, err error) error {
	var failure *bmc.Error
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &failure):
		return d.newError(failure.Fault, failure.Op, failure.Message, failure.Advice)
	}
	return d.newError(bmc.BadReply, "read the system", d.sanitize(err.Error()), bmc.AdviseFirmware)
}

func statusOf(system object) bmc.Status {
	cpus, memory := countOf(system, "ProcessorSummary", "Count"), quantity(system, "MemorySummary", "TotalSystemMemoryGiB")
	return bmc.Status{
		Power:    powerOf(system),
		Health:   systemHealth(system),
		Identity: hardware.NewIdentity(system.text("UUID"), system.text("SerialNumber")),
		Summary:  hardware.Summary{BIOSVersion: system.text("BiosVersion"), CPUs: cpus, MemoryGiB: memory},
	}
}

func powerOf(system object) hardware.PowerState {
	switch strings.ToLower(system.text("PowerState")) {
	case "on", "paused":
		return hardware.PowerOn
	case "off":
		return hardware.PowerOff
	case "poweringon":
		return hardware.PoweringOn
	case "poweringoff":
		return hardware.PoweringOff
	}
	return hardware.PowerUnknown
}
