// Package amt drives an Intel vPro machine through Active Management Technology.
//
// bmclib's stock driver sets the network boot and powers on. It takes a sleeping machine for one that
// is off, cannot clear a boot, and shuts down where it is told to cut power, so those three are done here.
package amt

import (
	"context"

	"github.com/bmc-toolbox/bmclib/v2/providers/intelamt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type driver struct{ *client }

var _ interface {
	bmc.Describer
	bmc.HealthReader
	bmc.Booter
} = (*driver)(nil)

// New returns an AMT driver. It is a bmc.Factory.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{&client{target: target, transport: transport}}
}

// Name implements bmclib's Provider.
func (*driver) Name() string { return string(bmc.AMT) }

// Close has nothing to end: AMT has no sessions.
func (*driver) Close(context.Context) error { return nil }

// Status reads the power state.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	const op = "read the power state"
	got, err := d.send(ctx, op, d.envelope(actionGet, powerStatus, "", ""))
	if err != nil {
		return bmc.Status{}, err
	}
	status := bmc.Status{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}
	switch got.fields["PowerState"] {
	case "2", "3", "4", "7": // One that sleeps or hibernates holds a running system.
		status.Power = hardware.PowerOn
	case "6", "8":
		status.Power = hardware.PowerOff
	case "":
		return bmc.Status{}, d.fail(bmc.BadReply, op, "its answer has no PowerState", adviseAMT)
	}
	return status, nil
}

// Describe reports no hardware and no identity.
func (d *driver) Describe(ctx context.Context) (bmc.Description, error) {
	status, err := d.Status(ctx)
	return bmc.Description{Status: status, BootDevices: []hardware.BootDevice{hardware.BootPXE}}, err
}

// Health reports only the power state.
func (d *driver) Health(ctx context.Context) (bmc.Report, error) {
	status, err := d.Status(ctx)
	return bmc.Report{Status: status}, err
}

// PowerSet implements bmclib's PowerSetter.
func (d *driver) PowerSet(ctx context.Context, action string) (bool, error) {
	var err error
	switch bmc.PowerAction(action) {
	case bmc.TurnOn:
		err = d.callBMCLib("power on", func(conn *intelamt.Conn) (bool, error) { return conn.PowerSet(ctx, action) })
	case bmc.CutPower:
		err = d.cutPower(ctx)
	default:
		err = d.fail(bmc.Unsupported, "shut down gracefully", "over AMT the provider can only cut the power", "Shut it down from its operating system.")
	}
	return err == nil, err
}

func (d *driver) cutPower(ctx context.Context) error {
	status, err := d.Status(ctx)
	if err == nil && status.Power != hardware.PowerOff {
		_, err = d.send(ctx, "cut the power", d.invoke(powerService, "RequestPowerStateChange", "", cutPowerInput))
	}
	return err
}

// BootDeviceSet implements bmclib's BootDeviceSetter.
func (d *driver) BootDeviceSet(ctx context.Context, device string, _, _ bool) (bool, error) {
	var err error
	switch device {
	case bmc.NoOverride:
		err = d.clearBoot(ctx)
	case string(hardware.BootPXE):
		err = d.setPXE(ctx)
	default:
		err = d.fail(bmc.Unsupported, "set a one-time "+device+" boot", "over AMT the provider can only boot from the network", `Use boot.device = "pxe".`)
	}
	return err == nil, err
}

// clearBoot always writes, as AMT does not show whether a boot is set.
func (d *driver) clearBoot(ctx context.Context) error {
	_, err := d.send(ctx, "clear the boot override", d.invoke(bootConfig, "ChangeBootOrder", bootConfigSelector, ""))
	return err
}

func (d *driver) setPXE(ctx context.Context) error {
	const op = "set a one-time boot"
	status, err := d.Status(ctx)
	if err != nil {
		return err
	}
	if status.Power != hardware.PowerOff {
		return d.fail(bmc.Refused, op, "the machine is "+string(status.Power)+", not off", "Power it off first.")
	}
	// Some versions refuse new boot settings while an earlier boot source is set.
	if err := d.clearBoot(ctx); err != nil {
		return err
	}
	return d.callBMCLib(op, func(conn *intelamt.Conn) (bool, error) {
		return conn.BootDeviceSet(ctx, string(hardware.BootPXE), false, false)
	})
}

// BootPending always says yes. AMT cannot tell, and no would be taken as proof that the machine has booted.
func (*driver) BootPending(context.Context) (bool, error) { return true, nil }
