package ipmi

import (
	"context"
	"errors"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var errAlreadyInState = errors.New("the machine is in that state")

var powerChanges = map[bmc.PowerAction]struct {
	op      string
	control byte
	to      hardware.PowerState
}{
	bmc.CutPower: {"power the machine off", 0x00, hardware.PowerOff},
	bmc.TurnOn:   {"power the machine on", 0x01, hardware.PowerOn},
	bmc.ShutDown: {"shut the machine down", 0x05, hardware.PowerOff},
}

// PowerSet implements bmclib's PowerSetter.
func (d *driver) PowerSet(ctx context.Context, action string) (bool, error) {
	wanted, known := powerChanges[bmc.PowerAction(action)]
	if !known {
		return false, d.fail(bmc.Unsupported, "change the power", "there is no power action "+bmc.CleanText(action), "Use on, soft or off.")
	}
	var prepare func(context.Context) error
	if wanted.to == hardware.PowerOn {
		prepare = d.keepArmed
	}
	err := d.write(ctx, change{
		request: request{op: wanted.op, command: types.CommandChassisControl, data: []byte{wanted.control}},
		noRetry: true,
		prepare: prepare,
		precondition: func(power hardware.PowerState) error {
			switch {
			// A soft shutdown is often a press of the button, which would start a machine that is off.
			// A power-off is always sent, as it may stop a start that does not show yet.
			case power == wanted.to && action != string(bmc.CutPower):
				return errAlreadyInState
			case wanted.to == hardware.PowerOn && d.flagsMayHaveExpired():
				return d.failForNow(bmc.Refused, wanted.op, "the one-time boot may have timed out while the power-on was delayed", "Try again.")
			}
			return nil
		},
	})
	if err == nil || bmc.FaultOf(err) == bmc.ReplyLost {
		if wanted.to == hardware.PowerOff && d.powerOnSent {
			d.armedAt = time.Time{} // The boot may have been used, so a later power-on must not set it again.
		}
		d.powerOnSent = wanted.to == hardware.PowerOn
	}
	if bmc.FaultOf(err) == bmc.Refused && codeOf(err) != 0 {
		// Some BMCs refuse a change to the state that they are in.
		if status, _, readErr := d.readStatus(ctx); readErr == nil && status.Power == wanted.to {
			return true, nil
		}
	}
	if errors.Is(err, errAlreadyInState) {
		return true, nil
	}
	return err == nil, err
}
