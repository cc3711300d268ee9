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
)

// The boot devices.
const (
	noDevice           = 0
	pxeDevice          = 1
	diskDevice         = 2
	safeModeDiskDevice = 3
	remoteMediaDevice  = 9
)

const (
	opArm   = "set a one-time boot"
	notKept = "it accepted the boot flags but did not keep them"
)

// installDevices may start an installer: the network, a CD, and remote or removable media.
var installDevices = []byte{pxeDevice, 5, 7, 8, remoteMediaDevice, 11, 15}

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

// modeBit asks for EFI, unless a persistent override has shown a legacy machine.
func (d *driver) modeBit(current bootFlags) byte {
	if cmp.Or(current.persistentMode(), d.target.Profile.BootMode) == hardware.LegacyMode {
		return 0
	}
	return flagEFI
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

// setOptionIfKnown sets an option that not every BMC has.
func (d *driver) setOptionIfKnown(ctx context.Context, c change, data ...byte) error {
	if err := d.setOption(ctx, c, data...); !isRejected(err) {
		return err
	}
	return nil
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
	whileOff := change{request: request{op: opArm}, precondition: func(power hardware.PowerState) error {
		if power != hardware.PowerOff {
			return d.fail(bmc.Refused, opArm, "the machine is on", "Power it off first.")
		}
		return nil
	}}
	before, err := d.readFlags(ctx)
	if err != nil {
		return err
	}
	// These two let BootPending tell a boot from a timeout.
	if err := d.stopTimeout(ctx, whileOff); err != nil {
		return err
	}
	if err := d.setOptionIfKnown(ctx, whileOff, acknowledgeOption, unseenByBIOS, unseenByBIOS); err != nil {
		return err
	}
	wanted := bootFlags{bits: flagValid | d.modeBit(before), device: pxeDevice}
	if before.valid() && before.persistentMode() == "" && !d.target.Options.EmulateOneTimeBoot {
		if before, err = d.requireOneTimeFlags(ctx, whileOff, before); err != nil {
			return err
		}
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
		return d.fail(bmc.Refused, opArm, notKept, bmc.AdviseFirmware)
	case after.bits&flagPersistent != 0 && !d.target.Options.EmulateOneTimeBoot:
		return d.undoPermanentBoot(ctx)
	}
	d.armedAt, d.armed, d.powerOnSent = began, after, false
	return nil
}

// requireOneTimeFlags finds a BMC that only stores a device, and boots from it every time, as VirtualBMC does. Its
// flags claim to be for one boot, but neither the valid bit nor the device can be cleared. It returns the flags as they are left.
func (d *driver) requireOneTimeFlags(ctx context.Context, c change, flags bootFlags) (_ bootFlags, err error) {
	if flags.device == pxeDevice {
		// Otherwise a write that is ignored would look like one that was taken.
		if _, err := d.setFlags(ctx, c, bootFlags{bits: flagValid | d.modeBit(flags), device: diskDevice}); err != nil {
			return flags, err
		}
	}
	for _, device := range []byte{pxeDevice, noDevice} {
		if flags, err = d.setFlags(ctx, c, bootFlags{bits: d.modeBit(flags), device: device}); isRejected(err) {
			return d.readFlags(ctx)
		}
		if err != nil || !flags.valid() || flags.device != pxeDevice {
			return flags, err
		}
	}
	return flags, d.undoPermanentBoot(ctx)
}

func (d *driver) undoPermanentBoot(ctx context.Context) error {
	if err := d.disarm(ctx); err != nil {
		// Refused would say that nothing is left set.
		return d.fail(bmc.BadReply, opArm, "it made the network boot permanent, and that could not be undone", "Set the machine to boot from disk before it is next started.")
	}
	return d.fail(bmc.Refused, opArm, "it would boot from the network every time, so that was undone",
		"Set `emulate_one_time_boot` in the server's `bmc.options`, and give the claim a `ready_check`.")
}

// disarm goes by the device alone, for the BMCs that never show the valid bit.
func (d *driver) disarm(ctx context.Context) error {
	c := change{request: request{op: "clear the boot override"}}
	d.armedAt = time.Time{}
	before, err := d.readFlags(ctx)
	if bmc.FaultOf(err) == bmc.Unsupported && isRejected(err) {
		return nil
	}
	if err != nil || !slices.Contains(installDevices, before.device) {
		return err
	}
	if isDisk, err := d.namesDisk(ctx, before); isDisk || err != nil {
		return err
	}
	after, err := d.setFlags(ctx, c, bootFlags{bits: before.bits & flagEFI, device: noDevice})
	cleared := !after.valid() || !slices.Contains(installDevices, after.device)
	if err == nil && cleared || err != nil && codeOf(err) != codeInvalidField {
		return err
	}
	// Some BMCs ignore or refuse "no override". One boot from disk replaces the override just as well.
	disk, err := d.diskFlags(ctx, flagValid|d.modeBit(before))
	if err != nil {
		return err
	}
	if after, err = d.setFlags(ctx, c, disk); err == nil && after.valid() && after.device != disk.device && slices.Contains(installDevices, after.device) {
		return d.failUnlessDeferred(ctx, after, c.op, "it accepted the change but kept the override")
	}
	return err
}
