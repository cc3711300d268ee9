package amt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	adviseAMT     = "Check that the address is that of Intel AMT: port 16992 for amt://, 16993 for amt+https://."
	adviseNetwork = "Check the address, and that AMT is set up and can be reached from here. Newer versions answer only at amt+https://."
	adviseRefused = "End any remote console or disk redirection, check that AMT needs no user consent, then try again."
)

func (c *client) fail(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// checkReply explains a reply that is not a success.
func (c *client) checkReply(req *request, got reply) error {
	message := fmt.Sprintf("HTTP %d %s", got.status, http.StatusText(got.status))
	_, faulted := got.fields["Fault"]
	if faulted {
		message += ": " + bmc.CleanText(got.fields["Text"])
	}
	result, hasResult := got.fields["ReturnValue"]
	switch {
	case got.status == http.StatusForbidden, faulted && strings.HasSuffix(got.fields["Value"], "AccessDenied"):
		return c.fail(bmc.LoginRefused, req.op, message, "Give this user the Remote Control realm in AMT, or use other credentials.")
	case got.status == http.StatusServiceUnavailable, got.status/100 == 5 && !req.mutates:
		return c.fail(bmc.Unreachable, req.op, message, "AMT is busy or failing: try again later.")
	case got.status/100 == 5, got.status/100 == 2 && got.fields == nil && req.mutates:
		return c.fail(bmc.ReplyLost, req.op, message+", with no result", bmc.AdviseLost)
	case faulted:
		return c.fail(bmc.Refused, req.op, message, adviseRefused)
	case got.status != http.StatusOK || got.fields == nil:
		return c.fail(bmc.BadReply, req.op, message+", which is not a WS-Management answer", adviseAMT)
	case hasResult && result != "0":
		return c.fail(bmc.Refused, req.op, "it answered with return value "+bmc.CleanText(result), adviseRefused)
	case !hasResult && req.mutates && !strings.HasSuffix(got.fields["Action"], "/PutResponse"):
		return c.fail(bmc.ReplyLost, req.op, "its answer has no return value", bmc.AdviseLost)
	}
	return nil
}

// transportError explains a request that got no whole reply.
func (c *client) transportError(ctx context.Context, req *request, err error, connected bool) error {
	var (
		network  net.Error
		tooLarge *http.MaxBytesError
	)
	fault, message, advice := bmc.Unreachable, bmc.CleanText(err.Error()), adviseNetwork
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &tooLarge):
		fault, message, advice = bmc.BadReply, fmt.Sprintf("its answer is larger than %d KiB", maxReplyKiB), adviseAMT
	case errors.As(err, &network) && network.Timeout():
		message = fmt.Sprintf("no answer within %s", c.transport.RequestTimeout)
		advice += " If it is only slow, raise request_timeout."
	case bmc.TLSAdvice(err) != "":
		fault, advice = bmc.Untrusted, bmc.TLSAdvice(err)
	}
	if req.mutates && connected {
		fault, advice = bmc.ReplyLost, bmc.AdviseLost
	}
	return c.fail(fault, req.op, message, advice)
}
