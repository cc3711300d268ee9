package ipmi

import (
	"context"
	"errors"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// firstWait is how long a datagram gets before it is taken for lost. Each repeat gets twice as long.
	firstWait = time.Second
	busyPause = 250 * time.Millisecond
	// partingWait is for closing a session that the BMC has probably forgotten.
	partingWait = 200 * time.Millisecond
	// BMCs drop a session after about a minute of quiet, and then ignore it.
	longestIdle = 30 * time.Second
)

// request is one IPMI command.
type request struct {
	tried   string
	command types.Command
	lun     uint8
	data    []byte
	// least is the length of the shortest reply that makes sense.
	least int
}

// read repeats a command that changes nothing until it is answered, in a new session if need be.
func (d *driver) read(ctx context.Context, req request) ([]byte, error) {
	release, err := d.line.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d.session != nil && time.Since(d.session.answeredAt) > longestIdle {
		_ = d.hangUp(ctx, partingWait)
	}
	deadline := time.Now().Add(d.line.RequestTimeout)
	for wait := firstWait; ; {
		if d.session == nil {
			if err := d.logIn(ctx, time.Until(deadline)); err != nil {
				return nil, err
			}
		}
		reply, err := d.session.send(ctx, min(wait, time.Until(deadline)), req)
		switch {
		case ctx.Err() != nil, time.Until(deadline) < busyPause:
		case isBusy(req, err):
			_ = bmc.Pause(ctx, busyPause) // The next try reports an interruption.
			continue
		case errors.Is(err, errSilent):
			// Silence twice over may be a BMC that has restarted.
			if wait > firstWait {
				_ = d.hangUp(ctx, partingWait)
			}
			wait *= 2
			continue
		}
		return reply, d.explain(ctx, req, err)
	}
}

// readOptional returns nil for what the BMC does not have, or does not tell in a form that makes sense.
func (d *driver) readOptional(ctx context.Context, req request) ([]byte, error) {
	least := req.least
	req.least = 0
	reply, err := d.read(ctx, req)
	if declined(err) || err == nil && len(reply) < least {
		return nil, nil
	}
	return reply, err
}

// change is a request that changes the machine.
type change struct {
	request
	// once forbids a repeat after silence.
	once bool
	// admit runs last before each sending, with the power state as just read. Its error stops the change.
	admit func(hardware.PowerState) error
}

// write sends a change, each time after a look that shows a live session to the expected machine.
func (d *driver) write(ctx context.Context, c change) error {
	deadline := time.Now().Add(d.line.RequestTimeout)
	for wait := firstWait; ; {
		status, _, err := d.look(ctx)
		if err != nil {
			return err
		}
		if d.seen.Contradicts(status.Identity) {
			return d.fail(bmc.Refused, c.tried, "another machine has begun to answer there", "Check which BMC has this address.")
		}
		if c.once {
			wait = d.line.RequestTimeout
		}
		outcome, err := d.sendChange(ctx, min(wait, d.line.RequestTimeout), c, status.Power)
		switch timeLeft := ctx.Err() == nil && time.Until(deadline) > busyPause; {
		case err != nil:
			return err
		case timeLeft && isBusy(c.request, outcome):
			_ = bmc.Pause(ctx, busyPause) // The next try reports an interruption.
		case timeLeft && !c.once && errors.Is(outcome, errSilent):
			wait *= 2
		default:
			return d.explainChange(ctx, c.request, outcome)
		}
	}
}

// sendChange returns how the exchange went, or else the error that kept the change from being sent.
func (d *driver) sendChange(ctx context.Context, wait time.Duration, c change, power hardware.PowerState) (outcome, err error) {
	release, err := d.line.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d.target.BeforeWrite != nil {
		if err := d.target.BeforeWrite(ctx); err != nil {
			return nil, err
		}
	}
	if c.admit != nil {
		if err := c.admit(power); err != nil {
			return nil, err
		}
	}
	_, outcome = d.session.send(ctx, wait, c.request)
	return outcome, nil
}
