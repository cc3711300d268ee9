package redfish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	messageWebPage = "it answered with a web page, not with Redfish"

	adviseRedfish = "Check that the address is a BMC's, and that Redfish is enabled on it."
	adviseNetwork = "Check the address, and that the BMC is up and can be reached from here."
)

func (c *client) newError(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// statusError explains a reply whose status is not a success.
func (c *client) statusError(req request, got reply) error {
	message := c.message(got)
	switch {
	case got.deniesAccess():
		return c.newError(bmc.LoginRefused, req.op, message, bmc.AdviseRights)
	case isServerFailure(got.status) && req.mutates:
		return c.newError(bmc.ReplyLost, req.op, message, bmc.AdviseLost)
	case isServerFailure(got.status) || isBusy(got.status):
		return c.newError(bmc.Unreachable, req.op, message, "The BMC is busy or failing: try again later, and restart it if this goes on.")
	}
	return c.newError(bmc.Refused, req.op, message, bmc.AdviseLog)
}

// transportError explains a request that got no reply.
func (c *client) transportError(ctx context.Context, tries *attempts, err error) error {
	if tries.aborted != nil {
		return tries.aborted
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err
	}
	op, message, advice := tries.request.op, c.sanitize(err.Error()), adviseNetwork
	switch {
	case errors.Is(err, errReplyTooLarge):
		return mark(c.newError(bmc.BadReply, op, fmt.Sprintf("its answer is larger than %d MiB", maxReplyMiB), bmc.AdviseFirmware), errLimitExceeded)
	case isTimeout(err):
		message = fmt.Sprintf("no answer within %s", c.transport.RequestTimeout)
		advice += " If it is only slow, raise request_timeout."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		message = "it closed the connection before it had answered"
	}
	if tries.request.mutates && tries.connected.Load() {
		return c.newError(bmc.ReplyLost, op, message, bmc.AdviseLost)
	}
	if advice := bmc.TLSAdvice(err); advice != "" {
		return c.newError(bmc.Untrusted, op, message, advice)
	}
	return c.newError(bmc.Unreachable, op, message, advice)
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.As(err, &network) && network.Timeout()
}

// isTransient reports whether trying again soon could cure a failure to get a reply.
func isTransient(err error) bool {
	var dns *net.DNSError
	noSuchHost := errors.As(err, &dns) && dns.IsNotFound
	return !noSuchHost && !isTimeout(err) && !errors.Is(err, errReplyTooLarge) && bmc.TLSAdvice(err) == ""
}

// publicError strips a read's error of this package's markers, and fills in the address.
func (c *client) publicError(ctx context.Context, err error) error {
	var failure *bmc.Error
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &failure):
		return c.newError(failure.Fault, failure.Op, failure.Message, failure.Advice)
	}
	return c.newError(bmc.BadReply, "read the system", c.sanitize(err.Error()), bmc.AdviseFirmware)
}
