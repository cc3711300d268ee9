package ipmi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// The boot options, and their bits (IPMI 2.0, table 28-14).
const (
	clearingOption, keepOnTimeout   = 3, 0x08
	acknowledgeOption, unseenByBIOS = 4, 0x01
	flagsOption                     = 5

	flagValid, flagPersistent, flagEFI = 0x80, 0x40, 0x20
	noDevice, pxeDevice                = 0, 1
)

// flagsLifetime is safely short of the 60 s, give or take a tenth, after which a BMC drops unused boot flags.
const flagsLifetime = 50 * time.Second

// installDevices may start an installer: the network, a CD, and remote or removable media.
var installDevices = []byte{pxeDevice, 5, 7, 8, 9, 11, 15}

type bootFlags struct{ bits, device byte }

func (f bootFlags) valid() bool { return f.bits&flagValid != 0 }

// persistentMode is the mode of a persistent override, or "". IPMI does not report a machine's boot mode, and a clear
// EFI bit is also what a BMC starts with. Asking a UEFI machine for a legacy boot can switch it for good.
func (f bootFlags) persistentMode() hardware.BootMode {
	switch {
	case !f.valid() || f.bits&flagPersistent == 0:
		return ""
	case f.bits&flagEFI != 0:
		return hardware.EFIMode
	}
	return hardware.LegacyMode
}

func optionRequest(option byte, length int) request {
	return request{op: "read the boot flags", command: types.CommandGetSystemBootOptions, data: []byte{option, 0, 0}, minLength: 2 + length}
}

func (d *driver) readFlags(ctx context.Context) (bootFlags, error) {
	reply, err := d.read(ctx, optionRequest(flagsOption, 2))
	if err != nil {
		return bootFlags{}, err
	}
	return bootFlags{bits: reply[2], device: reply[3] >> 2 & 0x0f}, nil
}

func (d *driver) setOption(ctx context.Context, c change, data ...byte) error {
	c.command, c.data = types.CommandSetSystemBootOptions, data
	return d.write(ctx, c)
}

// setFlags returns the flags as they read back.
func (d *driver) setFlags(ctx context.Context, c change, flags bootFlags) (bootFlags, error) {
	if err := d.setOption(ctx, c, flagsOption, flags.bits, flags.device<<2, 0, 0, 0); err != nil {
		return bootFlags{}, err
	}
	return d.readFlags(ctx)
}

// BootDeviceSet implements bmclib's BootDeviceSetter. The boot is never persistent.
func (d *driver) BootDeviceSet(ctx context.Context, device string, _, _ bool) (ok bool, err error) {
	switch device {
	case bmc.NoOverride:
		err = d.disarm(ctx)
	case string(hardware.BootPXE):
		err = d.arm(ctx)
	default:
		err = d.fail(bmc.Unsupported, "boot from "+bmc.CleanText(device), "over IPMI, only pxe is possible", "Use the BMC's redfish:// address.")
	}
	return err == nil, err
}

func (d *driver) arm(ctx context.Context) error {
	const op = "set a one-time boot"
	whileOff := change{request: request{op: op}, precondition: func(power hardware.PowerState) error {
		if power != hardware.PowerOff {
			return d.fail(bmc.Refused, op, "the machine is on", "Power it off first.")
		}
		return nil
	}}
	before, err := d.readFlags(ctx)
	if err != nil {
		return err
	}
	// These two let BootPending tell a boot from a timeout. Not every BMC has them.
	for _, option := range [][]byte{{clearingOption, keepOnTimeout}, {acknowledgeOption, unseenByBIOS, unseenByBIOS}} {
		if err := d.setOption(ctx, whileOff, option...); err != nil && !isRejected(err) {
			return err
		}
	}
	wanted := bootFlags{bits: flagValid | flagEFI, device: pxeDevice}
	if cmp.Or(before.persistentMode(), d.target.Profile.BootMode) == hardware.LegacyMode {
		wanted.bits = flagValid
	}
	began := time.Now()
	after, err := d.setFlags(ctx, whileOff, wanted)
	if err == nil && !after.valid() && before.device == pxeDevice {
		// Some BMCs never show the valid bit. Then only a change of device proves that the write was kept.
		if before, err = d.setFlags(ctx, whileOff, bootFlags{bits: wanted.bits &^ flagValid}); err == nil {
			after, err = d.setFlags(ctx, whileOff, wanted)
		}
	}
	switch {
	case err != nil:
		return err
	case after.device != pxeDevice, !after.valid() && before.device == pxeDevice:
		return d.fail(bmc.Refused, op, "it accepted the boot flags but did not keep them", bmc.AdviseFirmware)
	case after.bits&flagPersistent != 0:
		if err := d.disarm(ctx); err != nil {
			return err
		}
		return d.fail(bmc.Refused, op, "it made the network boot permanent, so that was undone", bmc.AdviseFirmware)
	}
	d.armedAt, d.armed = began, after
	return nil
}

// keepArmed sets the one-time boot again if it has been lost, or might be before the power-on arrives.
func (d *driver) keepArmed(ctx context.Context) error {
	if d.armedAt.IsZero() {
		return nil
	}
	flags, err := d.readFlags(ctx)
	if err != nil || flags == d.armed && time.Since(d.armedAt) < flagsLifetime/2 {
		return err
	}
	if status, _, err := d.readStatus(ctx); err != nil || status.Power == hardware.PowerOn {
		return err
	}
	if err = d.arm(ctx); bmc.FaultOf(err) == bmc.ReplyLost {
		// From a power change, ReplyLost would say that the machine may have started.
		return d.fail(bmc.Unreachable, "set the one-time boot again", "it did not answer", adviseNetwork)
	}
	return err
}

// disarm goes by the device alone, for the BMCs that never show the valid bit.
func (d *driver) disarm(ctx context.Context) error {
	const op = "clear the boot override"
	d.armedAt = time.Time{}
	flags, err := d.readFlags(ctx)
	if bmc.FaultOf(err) == bmc.Unsupported && isRejected(err) {
		return nil
	}
	if err != nil || !slices.Contains(installDevices, flags.device) {
		return err
	}
	flags, err = d.setFlags(ctx, change{request: request{op: op}}, bootFlags{bits: flags.bits & flagEFI, device: noDevice})
	if err == nil && flags.valid() && slices.Contains(installDevices, flags.device) {
		return d.fail(bmc.Refused, op, "it accepted the change but kept the override", bmc.AdviseFirmware)
	}
	return err
}

// BootPending implements bmc.Booter. A timeout and a restart of the BMC also clear the valid bit, so the boot
// counts as used only if the timeout is still switched off and the BIOS has acknowledged the flags.
func (d *driver) BootPending(ctx context.Context) (bool, error) {
	flags, err := d.readFlags(ctx)
	if err != nil || flags.valid() {
		return true, err
	}
	clearing, err := d.readOptional(ctx, optionRequest(clearingOption, 1))
	if clearing == nil || clearing[2]&keepOnTimeout == 0 {
		return true, err
	}
	acknowledged, err := d.readOptional(ctx, optionRequest(acknowledgeOption, 2))
	return acknowledged == nil || acknowledged[3]&unseenByBIOS != 0, err
}
