// Package ipmi drives BMCs over IPMI 2.0 (RMCP+), in pure Go.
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
	target bmc.Target
	line   *bmc.Line

	session *session // nil until first use, and after it is lost
	// seen is the machine that Status last reported: the only one that may be written to.
	seen hardware.Identity
	// armedAt is when this driver set a one-time boot that is still to be used, or zero.
	armedAt time.Time
	// armed is how that boot's flags read back.
	armed bootFlags
}

// New is the bmc.Factory for ipmi:// addresses.
func New(target bmc.Target, line *bmc.Line) bmc.Driver { return &driver{target: target, line: line} }

// Name implements bmclib's Provider.
func (d *driver) Name() string { return string(bmc.IPMI) }

// Login returns the privilege level that worked.
func (d *driver) Login() string { return d.line.Account.State().Login }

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
	status, _, err := d.look(ctx)
	if err == nil {
		d.seen = status.Identity
		if status.Power == hardware.PowerOn {
			d.armedAt = time.Time{}
		}
	}
	return status, err
}

// look reads the identity once for each session, as no other BMC has that session's keys.
func (d *driver) look(ctx context.Context) (bmc.Status, []problem, error) {
	const tried = "read the power state"
	for range 3 {
		reply, err := d.read(ctx, request{tried: tried, command: types.CommandGetChassisStatus, least: 3})
		if err != nil {
			return bmc.Status{}, nil, err
		}
		answered, chassis := d.session, chassisStatus(reply)
		if answered.nameplate == nil {
			if answered.nameplate, err = d.readNameplate(ctx); err != nil {
				return bmc.Status{}, nil, err
			}
		}
		if d.session == answered {
			problems := chassis.problems()
			return bmc.Status{Power: chassis.power(), Health: verdict(problems), Identity: answered.nameplate.identity}, problems, nil
		}
	}
	return bmc.Status{}, nil, d.fail(bmc.Unreachable, tried, "it keeps dropping the session", bmc.AdviseFirmware)
}

// Close implements bmclib's Closer.
func (d *driver) Close(ctx context.Context) error {
	if d.session == nil {
		return nil
	}
	if release, err := d.line.Acquire(ctx); err == nil {
		defer release()
	}
	return d.explain(ctx, request{tried: "log out"}, d.hangUp(ctx, min(d.line.RequestTimeout, 2*firstWait)))
}

func (d *driver) hangUp(ctx context.Context, wait time.Duration) error {
	ending := d.session
	d.session = nil
	return ending.close(ctx, wait)
}
