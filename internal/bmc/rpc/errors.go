package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"

	stock "github.com/bmc-toolbox/bmclib/v2/providers/rpc"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	// methodNotFound is JSON-RPC's error code.
	methodNotFound = -32601

	adviseWebhook = "Check that the address is the webhook's URL followed by /MACHINE, and that it answers as bmclib's RPC driver expects."
	adviseNetwork = "Check the address, and that the webhook is up and can be reached from here."
	adviseLog     = "Look in the webhook's log for the cause, then try again."
	adviseSecret  = "Check that the password in the provider's credentials is the webhook's HMAC secret, and that both clocks are right."
)

// A webhook's error codes are its own, so only its words tell a PDU that is busy or silent from one that says no.
var (
	busyWords    = regexp.MustCompile(`(?i)\bbusy\b|temporar|try again|in progress|connection refused|unreachable`)
	timeoutWords = regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded`)
)

// noAnswerError is a failure that every machine of the webhook would have too.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() error { return e.error }

func (c *client) fail(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// failForNow is fail for a request that was not carried out. Only a webhook that has been registered is worth
// waiting for: at any other, the address is more likely wrong.
func (c *client) failForNow(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: c.target.Address.String(), Op: op, Message: message, Advice: advice, Temporary: c.registered()}
}

func (c *client) registered() bool { return c.target.Profile.SystemPath != "" }

// unclearReply is an answer that is neither a yes nor a no.
func (c *client) unclearReply(req *request, message string) error {
	if req.mutates {
		return c.fail(bmc.ReplyLost, req.op, message, bmc.AdviseLost)
	}
	return c.fail(bmc.BadReply, req.op, message, adviseWebhook)
}

// checkReply explains a reply that is not a success, and tells the account what became of the signature.
func (c *client) checkReply(req *request, status int, body []byte) error {
	var reply *stock.ResponsePayload
	if json.Unmarshal(body, &reply) != nil {
		reply = nil
	}
	var (
		message    = fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
		_, machine = c.target.Address.Webhook()
		failure    stock.ResponseError
	)
	if reply != nil && reply.Error != nil {
		failure = *reply.Error
		message += fmt.Sprintf(", error %d: %s", failure.Code, c.sanitize(failure.Message))
	}
	switch account := c.transport.Account; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden && !account.State().HasWorked:
		account.RecordFailureSince(req.sentIn, message, signedLogin)
		req.signatureRefused = true
		return c.fail(bmc.LoginRefused, req.op, message, adviseSecret)
	case status == http.StatusForbidden:
		return c.fail(bmc.LoginRefused, req.op, message, "Let this secret control the machine in the webhook, or use other credentials.")
	case reply != nil && reply.Host != "" && reply.Host != machine:
		return c.unclearReply(req, "it answered for another machine, "+c.sanitize(reply.Host))
	// A 404 that does not name the machine may be a gateway's, and says nothing of the method.
	case failure.Code == methodNotFound, (status == http.StatusNotFound || status == http.StatusNotImplemented) && reply != nil && reply.Host == machine:
		return c.fail(bmc.Unsupported, req.op, message, "The webhook does not support that for this machine. Add it to the webhook, or remove it from the configuration.")
	case status == http.StatusTooManyRequests, status/100 == 5 && !req.mutates:
		return c.fail(bmc.Unreachable, req.op, message, "The webhook is busy or failing: try again later.")
	case status == http.StatusNotFound && c.registered():
		return c.failForNow(bmc.Unreachable, req.op, message, "The webhook may be restarting. "+adviseWebhook)
	case status == http.StatusNotFound:
		return c.fail(bmc.BadAddress, req.op, message, adviseWebhook)
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusLocked,
		status == http.StatusOK && failure.Code != 0 && (!req.mutates || busyWords.MatchString(failure.Message)):
		return c.failForNow(bmc.Refused, req.op, message, adviseLog)
	case status == http.StatusOK && timeoutWords.MatchString(failure.Message):
		return c.unclearReply(req, message)
	case status/100 == 4, status == http.StatusOK && failure.Code != 0:
		return c.fail(bmc.Refused, req.op, message, adviseLog)
	// A gateway answers 503 also when the webhook fails halfway, so no 5xx shows that a write was not carried out.
	case status != http.StatusOK, failure.Message != "":
		return c.unclearReply(req, message)
	case reply == nil:
		return c.unclearReply(req, "its answer is not the JSON object of an RPC reply")
	default:
		account.RecordSuccess(signedLogin)
		return nil
	}
}

// transportError explains a request that got no whole reply.
func (c *client) transportError(ctx context.Context, req *request, err error, connected bool) error {
	message, advice := c.sanitize(err.Error()), adviseNetwork
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		message = fmt.Sprintf("no answer within %s", c.transport.RequestTimeout)
		advice += " If it is only slow, raise request_timeout."
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case tooLarge:
		return c.unclearReply(req, fmt.Sprintf("its answer is larger than %d KiB", maxReplyKiB))
	case connected && req.mutates:
		return c.unclearReply(req, message)
	case connected:
		return c.fail(bmc.Unreachable, req.op, message, advice)
	case bmc.TLSAdvice(err) != "":
		return c.fail(bmc.Untrusted, req.op, message, bmc.TLSAdvice(err))
	}
	return noAnswerError{c.fail(bmc.Unreachable, req.op, message, advice)}
}
