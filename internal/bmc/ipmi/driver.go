// Package ipmi is the driver for BMCs that speak IPMI 2.0 (RMCP+). It is pure Go, and does not need ipmitool.
//
// It uses go-ipmi for the wire format, but runs the login itself, because go-ipmi would try a wrong password once for each
// cipher suite and could lock the account. It also checks incoming datagrams before go-ipmi parses them.
//
// A BMC discards unused boot flags after about 60 seconds. The driver disables that timeout where it can, and otherwise sets
// the flags again before a late power-on, so that a boot from disk is not mistaken for the requested boot.
package ipmi

import (
	"context"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// driver serves one Conn, and so one goroutine at a time.
type driver struct {
	target    bmc.Target
	transport *bmc.Transport

	session *session // nil until first use, and after it is lost
	// seen is the machine that Status last reported: the only one that may be written to.
	seen hardware.Identity
	// armedAt is when this driver set a one-time boot that is still to be used, or zero.
	armedAt time.Time
	// armed is how that boot's flags read back.
	armed bootFlags
	// powerOnSent says that the BMC may have taken a power-on since.
	powerOnSent bool
	// timeoutRefusal is why the boot timeout is still on, if a later try may stop it.
	timeoutRefusal error
}

// New is the bmc.Factory for ipmi:// addresses.
func New(target bmc.Target, transport *bmc.Transport) bmc.Driver {
	return &driver{target: target, transport: transport}
}

// Name implements bmclib's Provider.
func (d *driver) Name() string { return string(bmc.IPMI) }

// Login returns the privilege level that worked.
func (d *driver) Login() string { return d.transport.Account.State().Login }

// chassisStatus is the reply to Get Chassis Status.
type chassisStatus []byte

func (c chassisStatus) power() hardware.PowerState {
	if c[0]&0x01 != 0 {
		return hardware.PowerOn
	}
	return hardware.PowerOff
}

// Status implements bmc.Driver. Once a session is open, it costs one request.
func (d *driver) Status(ctx context.Context) (bmc.Status, error) {
	status, _, err := d.readStatus(ctx)
	if err == nil {
		err = d.checkExpiry(ctx, status.Power)
	}
	if err != nil {
		return bmc.Status{}, err
	}
	d.seen = status.Identity
	if status.Power == hardware.PowerOn {
		d.armedAt = time.Time{}
	}
	return status, nil
}

// readStatus reads the identity once for each session, as no other BMC has that session's keys.
func (d *driver) readStatus(ctx context.Context) (bmc.Status, []problem, error) {
	const op = "read the power state"
	for range 3 {
		reply, err := d.read(ctx, request{op: op, command: types.CommandGetChassisStatus, minLength: 3})
		if err != nil {
			return bmc.Status{}, nil, err
		}
		current, chassis := d.session, chassisStatus(reply)
		if current.systemInfo == nil {
			if current.systemInfo, err = d.readSystemInfo(ctx); err != nil {
				return bmc.Status{}, nil, err
			}
		}
		if d.session == current {
			problems := chassis.problems()
			return bmc.Status{Power: chassis.power(), Health: overallHealth(problems), Identity: current.systemInfo.identity}, problems, nil
		}
	}
	return bmc.Status{}, nil, d.fail(bmc.Unreachable, op, "it keeps dropping the session", bmc.AdviseFirmware)
}

// Close implements bmclib's Closer.
func (d *driver) Close(ctx context.Context) error {
	if d.session == nil {
		return nil
	}
	if release, err := d.transport.Acquire(ctx); err == nil {
		defer release()
	}
	return d.toError(ctx, request{op: "log out"}, d.closeSession(ctx, min(d.transport.RequestTimeout, 2*replyTimeout)))
}

func (d *driver) closeSession(ctx context.Context, wait time.Duration) error {
	ending := d.session
	d.session = nil
	return ending.close(ctx, wait)
}
