// Package amt drives an Intel vPro machine through Active Management Technology.
//
// It does not use bmclib's stock driver, which accepts any certificate, takes a sleeping machine for one
// that is off, cannot clear a boot, and sends back whatever boot options another console left set.
package amt

import (
	"context"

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
		err = d.setPower(ctx, "power on", hardware.PowerOn, "2")
	case bmc.CutPower:
		err = d.setPower(ctx, "cut the power", hardware.PowerOff, "8")
	default:
		err = d.fail(bmc.Unsupported, "shut down gracefully", "over AMT the provider can only cut the power", "Shut it down from its operating system.")
	}
	return err == nil, err
}

// setPower requests a state by its CIM number, unless the machine is in it.
func (d *driver) setPower(ctx context.Context, op string, want hardware.PowerState, number string) error {
	status, err := d.Status(ctx)
	if err != nil || status.Power == want {
		return err
	}
	input := "<p:PowerState>" + number + "</p:PowerState>" +
		reference("ManagedElement", computerSystem, "CreationClassName", "CIM_ComputerSystem", "Name", "ManagedSystem")
	_, err = d.send(ctx, op, d.invoke(powerService, "RequestPowerStateChange", "", input))
	return err
}
