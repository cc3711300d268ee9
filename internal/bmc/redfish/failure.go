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
	saidWebPage = "it answered with a web page, not with Redfish"

	adviseRedfish = "Check that the address is a BMC's, and that Redfish is enabled on it."
	adviseNetwork = "Check the address, and that the BMC is up and can be reached from here."
)

func (c *client) fail(fault bmc.Fault, tried, said, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: tried, Message: said, Advice: advice}
}

// refusal explains a reply whose status is not a success.
func (c *client) refusal(req request, got reply) error {
	said := c.said(got)
	switch {
	case got.deniesAccess():
		return c.fail(bmc.LoginRefused, req.tried, said, bmc.AdviseRights)
	case isServerFailure(got.status) && req.changes:
		return c.fail(bmc.ReplyLost, req.tried, said, bmc.AdviseLost)
	case isServerFailure(got.status) || isBusy(got.status):
		return c.fail(bmc.Unreachable, req.tried, said, "The BMC is busy or failing: try again later, and restart it if this goes on.")
	}
	return c.fail(bmc.Refused, req.tried, said, bmc.AdviseLog)
}

// noReply explains a request that got no reply.
func (c *client) noReply(ctx context.Context, tries *attempts, err error) error {
	if tries.vetoed != nil {
		return tries.vetoed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err
	}
	tried, said, advice := tries.request.tried, c.printable(err.Error()), adviseNetwork
	switch {
	case errors.Is(err, errReplyTooLarge):
		return markedError{c.fail(bmc.BadReply, tried, fmt.Sprintf("its answer is larger than %d MiB", maxReplyMiB), bmc.AdviseFirmware), errPastLimit}
	case isTimeout(err):
		said = fmt.Sprintf("no answer within %s", c.line.RequestTimeout)
		advice += " If it is only slow, raise request_timeout."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		said = "it closed the connection before it had answered"
	}
	if tries.request.changes && tries.connected.Load() {
		return c.fail(bmc.ReplyLost, tried, said, bmc.AdviseLost)
	}
	if advice := bmc.TLSAdvice(err); advice != "" {
		return c.fail(bmc.Untrusted, tried, said, advice)
	}
	return c.fail(bmc.Unreachable, tried, said, advice)
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.As(err, &network) && network.Timeout()
}

// mayPass reports whether trying again soon could cure a failure to get a reply.
func mayPass(err error) bool {
	var dns *net.DNSError
	noSuchHost := errors.As(err, &dns) && dns.IsNotFound
	return !noSuchHost && !isTimeout(err) && !errors.Is(err, errReplyTooLarge) && bmc.TLSAdvice(err) == ""
}
