package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	messageWebPage = "it answered with a web page, not with Redfish"

	// AdviseRedfish is the advice for an answer that is not Redfish.
	AdviseRedfish  = "Check that the address is a BMC's, and that Redfish is enabled on it."
	adviseBusy     = "The BMC is busy or failing: try again later, and restart it if this continues."
	advisePassword = "The password is right, but is the factory default or has expired. Set a new password in the BMC's web interface, " +
		"and put it in the provider's credentials."
	adviseNetwork = "Check the address, and that the BMC is up and can be reached from here."
)

// NewError returns a *bmc.Error with this BMC's address.
func (c *Client) NewError(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// TemporaryError is NewError for a request that was not carried out, and that the BMC may take later.
func (c *Client) TemporaryError(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice, Temporary: true}
}

// NotFoundError explains a 404 for something that every Redfish service has. At a BMC that has been
// registered it may pass: a BMC's web server is up before the services behind it.
func (c *Client) NotFoundError(op, message string) error {
	if c.target.Profile.SystemPath == "" {
		return c.NewError(bmc.BadAddress, op, message, AdviseRedfish)
	}
	return c.TemporaryError(bmc.Unreachable, op, message, "The BMC may be starting. If this continues, check its address, and that Redfish is enabled on it.")
}

// restate returns a copy of a failure, as that of op at this BMC.
func (c *Client) restate(failure bmc.Error, op string) error {
	failure.Address, failure.Op = c.target.Address.String(), op
	return &failure
}

// StatusError explains a reply whose status is not a success.
func (c *Client) StatusError(req Request, got Reply) error {
	message := c.Message(got)
	switch {
	case got.needsNewPassword():
		return c.NewError(bmc.LoginRefused, req.Op, message, advisePassword)
	case got.deniesAccess():
		return c.NewError(bmc.LoginRefused, req.Op, message, bmc.AdviseRights)
	case isBusy(got.Status):
		return c.TemporaryError(bmc.Unreachable, req.Op, message, adviseBusy)
	case got.IsTemporary() && req.Mutates:
		return c.TemporaryError(bmc.Refused, req.Op, message, bmc.AdviseWait)
	case isServerFailure(got.Status) && req.Mutates:
		return c.NewError(bmc.ReplyLost, req.Op, message, bmc.AdviseLost)
	case isServerFailure(got.Status):
		return c.NewError(bmc.Unreachable, req.Op, message, adviseBusy)
	}
	return c.NewError(bmc.Refused, req.Op, message, bmc.AdviseLog)
}

// transportError explains a request that got no reply.
func (c *Client) transportError(ctx context.Context, tries *attempts, err error) error {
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
	op, message, advice := tries.request.Op, c.Sanitize(err.Error()), adviseNetwork
	switch {
	case errors.Is(err, errReplyTooLarge):
		return resource.Mark(c.NewError(bmc.BadReply, op, fmt.Sprintf("its answer is larger than %d MiB", maxReplyMiB), bmc.AdviseFirmware), resource.ErrLimitExceeded)
	case isTimeout(err):
		message = fmt.Sprintf("no answer within %s", c.transport.RequestTimeout+tries.request.extraTime())
		advice += " If it is only slow, raise request_timeout."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		message = "it closed the connection before it had answered"
	}
	if tries.request.Mutates && tries.connected.Load() {
		return c.NewError(bmc.ReplyLost, op, message, bmc.AdviseLost)
	}
	if advice := bmc.TLSAdvice(err); advice != "" {
		return c.NewError(bmc.Untrusted, op, message, advice)
	}
	return c.NewError(bmc.Unreachable, op, message, advice)
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.As(err, &network) && network.Timeout()
}

// isTransient reports whether trying again soon could fix a failure to get a reply.
func isTransient(err error) bool {
	var dns *net.DNSError
	noSuchHost := errors.As(err, &dns) && dns.IsNotFound
	return !noSuchHost && !isTimeout(err) && !errors.Is(err, errReplyTooLarge) && bmc.TLSAdvice(err) == ""
}

// PublicError strips a read's error of this package's markers, and fills in the address.
func (c *Client) PublicError(ctx context.Context, err error) error {
	var failure *bmc.Error
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &failure):
		return c.restate(*failure, failure.Op)
	}
	return c.NewError(bmc.BadReply, "read the system", c.Sanitize(err.Error()), bmc.AdviseFirmware)
}
