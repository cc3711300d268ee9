package ipmi

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var _ bmc.DiskOverrider = (*driver)(nil)

// DiskOverride implements bmc.DiskOverrider. Its notation is the first two bytes of the boot flags in hex, such as e008.
func (d *driver) DiskOverride(ctx context.Context) (string, error) {
	flags, err := d.readFlags(ctx)
	if isRejected(err) && !bmc.IsTemporary(err) {
		return "", nil
	}
	if err != nil || flags.persistentMode() == "" {
		return "", err
	}
	if isDisk, err := d.namesDisk(ctx, flags); !isDisk {
		return "", err
	}
	return hex.EncodeToString([]byte{flags.bits, flags.device << 2}), nil
}

// SetDiskOverride implements bmc.DiskOverrider.
func (d *driver) SetDiskOverride(ctx context.Context, saved string) error {
	c := change{request: request{op: "set the boot override back to disk"}}
	d.armedAt = time.Time{}
	before, err := d.readFlags(ctx)
	if err != nil {
		return err
	}
	wanted, err := d.standingFlags(ctx, saved, before)
	if err != nil || before == wanted && d.timeoutRefusal == nil {
		return err
	}
	// The timeout drops persistent flags too. They are set even while the BMC puts off stopping it, as some always do.
	if err := d.stopTimeout(ctx, c); err != nil {
		return err
	}
	after, err := d.setFlags(ctx, c, wanted)
	if err == nil && after.device != wanted.device {
		return d.failUnlessDeferred(ctx, after, c.op, notKept)
	}
	if err == nil && !d.target.Options.EmulateOneTimeBoot {
		return d.timeoutRefusal
	}
	return err
}

// failUnlessDeferred is for a change to disk that does not read back. VirtualBMC takes it, and shows the device that
// a running machine started with until that is off. The flags are read again before every power-on.
func (d *driver) failUnlessDeferred(ctx context.Context, shown bootFlags, op, message string) error {
	if d.target.Options.EmulateOneTimeBoot && shown.valid() && shown.persistentMode() == "" {
		if status, _, err := d.readStatus(ctx); err != nil || status.Power == hardware.PowerOn {
			return err
		}
	}
	return d.fail(bmc.Refused, op, message, bmc.AdviseFirmware)
}

// standingFlags returns the saved flags, or the usual ones if those do not name the disk: other teams can edit the store.
func (d *driver) standingFlags(ctx context.Context, saved string, current bootFlags) (bootFlags, error) {
	if raw, err := hex.DecodeString(saved); err == nil && len(raw) == 2 {
		flags := bootFlags{bits: flagValid | flagPersistent | raw[0]&flagEFI, device: raw[1] >> 2}
		if isDisk, err := d.namesDisk(ctx, flags); isDisk || err != nil {
			return flags, err
		}
	}
	return d.diskFlags(ctx, flagValid|flagPersistent|d.modeBit(current))
}

func (d *driver) namesDisk(ctx context.Context, flags bootFlags) (bool, error) {
	if flags.device != remoteMediaDevice {
		return flags.device == diskDevice || flags.device == safeModeDiskDevice, nil
	}
	disk, err := d.diskFlags(ctx, flags.bits)
	return err == nil && disk == flags, err
}

// diskFlags names the disk. Under EFI a Supermicro takes the number that the specification gives
// to remote media, and no reply shows that (OpenStack Ironic, ipmitool.py).
func (d *driver) diskFlags(ctx context.Context, bits byte) (bootFlags, error) {
	const makerAt = 6
	flags := bootFlags{bits: bits, device: diskDevice}
	if bits&flagEFI == 0 {
		return flags, nil
	}
	id, err := d.read(ctx, request{op: "read the BMC's maker", command: types.CommandGetDeviceID})
	if isRejected(err) && !bmc.IsTemporary(err) {
		return flags, nil
	}
	if err == nil && len(id) >= makerAt+3 && id[makerAt+2] == 0 && slices.Contains([]uint16{types.OEM_SUPERMICRO, types.OEM_SUPERMICRO_47488}, binary.LittleEndian.Uint16(id[makerAt:])) {
		flags.device = remoteMediaDevice
	}
	return flags, err
}
