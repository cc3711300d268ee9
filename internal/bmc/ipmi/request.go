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
	// replyTimeout is how long a datagram gets before it is taken for lost. Each repeat gets twice as long.
	replyTimeout = time.Second
	busyBackoff  = 250 * time.Millisecond
	// closeTimeout is for closing a session that the BMC has probably forgotten.
	closeTimeout = 200 * time.Millisecond
	// BMCs drop a session after about a minute of inactivity, and then ignore it.
	sessionIdleTimeout = 30 * time.Second
)

// request is one IPMI command.
type request struct {
	op      string
	command types.Command
	lun     uint8
	data    []byte
	// minLength is the length of the shortest reply that makes sense.
	minLength int
}

// read repeats a command that changes nothing until it is answered, in a new session if need be.
func (d *driver) read(ctx context.Context, req request) ([]byte, error) {
	release, err := d.transport.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d.session != nil && time.Since(d.session.answeredAt) > sessionIdleTimeout {
		_ = d.closeSession(ctx, closeTimeout)
	}
	deadline := time.Now().Add(d.transport.RequestTimeout)
	for wait := replyTimeout; ; {
		if d.session == nil {
			if err := d.logIn(ctx, time.Until(deadline)); err != nil {
				return nil, err
			}
		}
		reply, err := d.session.send(ctx, min(wait, time.Until(deadline)), req)
		switch {
		case ctx.Err() != nil, time.Until(deadline) < busyBackoff:
		case isBusy(req, err):
			_ = bmc.Pause(ctx, busyBackoff) // The next try reports an interruption.
			continue
		case errors.Is(err, errNoReply):
			// Two timeouts in a row may mean that the BMC has restarted.
			if wait > replyTimeout {
				_ = d.closeSession(ctx, closeTimeout)
			}
			wait *= 2
			continue
		}
		return reply, d.toError(ctx, req, err)
	}
}

// readOptional returns nil for what the BMC does not have, or reports in a malformed reply.
func (d *driver) readOptional(ctx context.Context, req request) ([]byte, error) {
	minLength := req.minLength
	req.minLength = 0
	reply, err := d.read(ctx, req)
	if isRejected(err) || err == nil && len(reply) < minLength {
		return nil, nil
	}
	return reply, err
}

// change is a request that changes the machine.
type change struct {
	request
	// noRetry forbids a retry when there is no reply.
	noRetry bool
	// prepare runs first before each try. Its error stops the change.
	prepare func(context.Context) error
	// precondition runs last before each sending, with the power state as just read. Its error stops the change.
	precondition func(hardware.PowerState) error
}

// write sends a change, each time after a status read that shows a live session to the expected machine.
func (d *driver) write(ctx context.Context, c change) error {
	deadline := time.Now().Add(d.transport.RequestTimeout)
	for wait := replyTimeout; ; {
		if c.prepare != nil {
			if err := c.prepare(ctx); err != nil {
				return err
			}
		}
		status, _, err := d.readStatus(ctx)
		if err != nil {
			return err
		}
		if check := d.target.CheckIdentity; check != nil {
			if err := check(status.Identity); err != nil {
				return err
			}
		}
		if d.seen.Contradicts(status.Identity) {
			return d.fail(bmc.Refused, c.op, "a different machine now answers at that address", bmc.AdviseAddress)
		}
		if c.noRetry {
			wait = d.transport.RequestTimeout
		}
		outcome, err := d.sendWrite(ctx, min(wait, d.transport.RequestTimeout), c, status.Power)
		switch timeLeft := ctx.Err() == nil && time.Until(deadline) > busyBackoff; {
		case err != nil:
			return err
		case timeLeft && isBusy(c.request, outcome):
			_ = bmc.Pause(ctx, busyBackoff) // The next try reports an interruption.
		case timeLeft && !c.noRetry && errors.Is(outcome, errNoReply):
			wait *= 2
		default:
			return d.writeError(ctx, c.request, outcome)
		}
	}
}

// sendWrite returns how the exchange went, or else the error that kept the change from being sent.
func (d *driver) sendWrite(ctx context.Context, wait time.Duration, c change, power hardware.PowerState) (outcome, err error) {
	release, err := d.transport.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d.target.BeforeWrite != nil {
		if err := d.target.BeforeWrite(ctx); err != nil {
			return nil, err
		}
	}
	if c.precondition != nil {
		if err := c.precondition(power); err != nil {
			return nil, err
		}
	}
	_, outcome = d.session.send(ctx, wait, c.request)
	return outcome, nil
}
