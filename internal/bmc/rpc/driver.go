// Package rpc drives a machine that has no BMC, such as one on a switched PDU, through a webhook.
//
// bmclib's stock driver makes and signs the requests, with the headers that Tinkerbell uses. This package
// gives it a transport that keeps the credentials' TLS rules, and decides what each answer means.
package rpc

import (
	"context"
	"strings"
	"time"

	stock "github.com/bmc-toolbox/bmclib/v2/providers/rpc"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// plainBoot replaces an override. Tinkerbell never sends bmclib's "none", so a webhook may not know it.
const plainBoot = "disk"

// minOffTime outlasts a power supply's capacitors. After a shorter cut the old system may still be running.
const minOffTime = 5 * time.Second

type driver struct {
	client
	// wasOn says that the latest Status was not off. offSince is when the outlet was first seen off after that.
	wasOn    bool
	offSince time.Time
}

var _ interface {
	bmc.Describer
	bmc.HealthReader
	bmc.Booter
	bmc.Explainer
} = (*driver)(nil)

// New returns a webhook driver. It is a bmc.Factory.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{client: client{target: target, transport: transport}}
}

// Name implements bmclib's Provider.
func (*driver) Name() string { return string(bmc.RPC) }

// Close has nothing to end: a webhook has no sessions.
func (*driver) Close(context.Context) error { return nil }

// Status reads the power state.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	var state string
	err := d.call(ctx, request{op: "read the power state", send: func(p *stock.Provider) (err error) {
		state, err = p.PowerStateGet(ctx)
		return err
	}})
	if err != nil {
		return bmc.Status{}, err
	}
	status := bmc.Status{Power: hardware.PowerUnknown, Health: hardware.HealthUnknown}
	switch stock.PowerGetResult(strings.ToLower(strings.TrimSpace(state))) {
	case stock.PoweredOn:
		status.Power = hardware.PowerOn
	case stock.PoweredOff:
		status.Power = hardware.PowerOff
	}
	if d.wasOn {
		d.offSince = time.Now()
	}
	d.wasOn = status.Power != hardware.PowerOff
	return status, nil
}

// Describe reports no hardware and no identity. The path tells the machines of one webhook apart.
func (d *driver) Describe(ctx context.Context) (bmc.Description, error) {
	status, err := d.Status(ctx)
	return bmc.Description{
		Status: status, Profile: hardware.Profile{SystemPath: d.target.Address.SystemPath}, BootDevices: []hardware.BootDevice{hardware.BootPXE},
	}, err
}

// Health reports only the power state.
func (d *driver) Health(ctx context.Context) (bmc.Report, error) {
	status, err := d.Status(ctx)
	return bmc.Report{Status: status}, err
}

// Explain implements bmc.Explainer. A webhook does not list what it can do.
func (*driver) Explain(context.Context) (bmc.Methods, error) {
	methods := bmc.Methods{
		Power: map[bmc.PowerAction]string{},
		Boot:  map[hardware.BootDevice]string{hardware.BootPXE: string(stock.BootDeviceMethod) + " pxe"},
	}
	for _, action := range []bmc.PowerAction{bmc.TurnOn, bmc.ShutDown, bmc.CutPower} {
		methods.Power[action] = string(stock.PowerSetMethod) + " " + string(action)
	}
	return methods, nil
}

// PowerSet implements bmclib's PowerSetter. It reads first, as a webhook may do no more than press a button.
func (d *driver) PowerSet(ctx context.Context, action string) (bool, error) {
	op, want := "power off", hardware.PowerOff
	if bmc.PowerAction(action) == bmc.TurnOn {
		op, want = "power on", hardware.PowerOn
	}
	status, err := d.Status(ctx)
	if wait := minOffTime - time.Since(d.offSince); err == nil && want == hardware.PowerOn && status.Power == hardware.PowerOff && wait > 0 {
		err = bmc.Pause(ctx, wait)
	}
	if err == nil && status.Power != want {
		err = d.call(ctx, request{op: op, mutates: true, send: func(p *stock.Provider) error {
			_, err := p.PowerSet(ctx, action)
			return err
		}})
	}
	return err == nil, err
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
		err = d.fail(bmc.Unsupported, "set a one-time "+device+" boot", "through a webhook the provider can only boot from the network", `Use boot.device = "pxe".`)
	}
	return err == nil, err
}

// BootPending always says yes. A webhook cannot tell, and no would be taken as proof that the machine has booted.
func (*driver) BootPending(context.Context) (bool, error) { return true, nil }

// clearBoot always writes, as the override cannot be read. A webhook without the method has none to clear.
func (d *driver) clearBoot(ctx context.Context) error {
	if err := d.setBootDevice(ctx, "clear the boot override", plainBoot); bmc.FaultOf(err) != bmc.Unsupported {
		return err
	}
	return nil
}

func (d *driver) setPXE(ctx context.Context) error {
	const op = "set a one-time boot"
	status, err := d.Status(ctx)
	if err != nil {
		return err
	}
	if status.Power == hardware.PowerUnknown {
		return d.failForNow(bmc.Refused, op, "the webhook does not say whether the machine is off", adviseLog)
	}
	if status.Power != hardware.PowerOff {
		return d.fail(bmc.Refused, op, "the machine is "+string(status.Power)+", not off", "Power it off first.")
	}
	return d.setBootDevice(ctx, op, string(hardware.BootPXE))
}

func (d *driver) setBootDevice(ctx context.Context, op, device string) error {
	return d.call(ctx, request{op: op, mutates: true, send: func(p *stock.Provider) error {
		_, err := p.BootDeviceSet(ctx, device, false, false)
		return err
	}})
}
