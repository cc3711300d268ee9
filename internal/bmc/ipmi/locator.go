package ipmi

import (
	"context"
	"errors"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	opLocator = "switch the locator light"
	// locatorTimeout is how long a light may take to show a change that was accepted.
	locatorTimeout = 2 * time.Second
)

// locator reports whether the light is on. A BMC need not report that.
func (c chassisStatus) locator() (on, reported bool) { return c[2]&0x30 != 0, c[2]&0x40 != 0 }

// SetLocator implements bmc.Locator, with Chassis Identify: a number of seconds, and then a flag for "until told otherwise".
func (d *driver) SetLocator(ctx context.Context, on bool) (string, error) {
	identify := func(data ...byte) error {
		return d.write(ctx, change{request: request{op: opLocator, command: types.CommandChassisIdentify, data: data}})
	}
	how := "Chassis Identify"
	var err error
	if !on {
		err = identify(0)
	} else if err = identify(0, 1); bmc.FaultOf(err) == bmc.Refused && codeOf(err) != 0 {
		// The flag is optional.
		how, err = "Chassis Identify for 255 seconds, the longest that this BMC takes", identify(255)
	}
	if err != nil {
		return "", err
	}
	err = bmc.Poll(ctx, min(locatorTimeout, d.transport.RequestTimeout), func() (bool, error) {
		reply, err := d.read(ctx, request{op: opLocator, command: types.CommandGetChassisStatus, minLength: 3})
		if err != nil {
			return false, err
		}
		lit, reported := chassisStatus(reply).locator()
		if !reported {
			how += "; the BMC accepted it, and does not report the light"
		}
		return !reported || lit == on, nil
	})
	if errors.Is(err, bmc.ErrWaitOver) {
		err = d.fail(bmc.Refused, opLocator, "it accepted the change, but the light stayed as it was", bmc.AdviseFirmware)
	}
	return how, err
}
