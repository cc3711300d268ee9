package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	stock "github.com/bmc-toolbox/bmclib/v2/providers/rpc"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	// These are Tinkerbell's. bmclib's own defaults leave the time unsigned, so a request could be replayed for ever.
	timestampHeader = "X-Rufio-Timestamp"
	signatureHeader = "X-Rufio-Signature"

	signedLogin = "hmac"
	maxReplyKiB = 256
	maxRetries  = 3
	minBackoff  = 100 * time.Millisecond
)

// client calls one machine's webhook.
type client struct {
	target    bmc.Target
	transport *bmc.Transport
}

// request is one call of the stock driver, which makes one HTTP request.
type request struct {
	op      string
	mutates bool
	send    func(*stock.Provider) error
	// timeLeft is what the request's tries have left of the request timeout. Queueing is not counted.
	timeLeft time.Duration
	// sentIn is the account's state at the latest try.
	sentIn           bmc.AccountState
	signatureRefused bool
}

// call makes a request. A secret that has worked gets a second try, as a webhook under load may refuse a good one.
func (c *client) call(ctx context.Context, req request) error {
	err := c.callInTurn(ctx, &req)
	if req.signatureRefused && (c.transport.Account.State().HasWorked || c.target.LoginWorkedInPlan) {
		return c.callInTurn(ctx, &req)
	}
	return err
}

// callInTurn makes requests take turns, as logins do, until the webhook has accepted a signature.
func (c *client) callInTurn(ctx context.Context, req *request) error {
	account := c.transport.Account
	if account.State().Working {
		return c.retry(ctx, req)
	}
	if err := account.BeginLogin(ctx); err != nil {
		return err
	}
	if account.State().Working {
		account.EndLogin(nil)
		return c.retry(ctx, req)
	}
	err := c.retry(ctx, req)
	// An error that the webhook sent may be about this machine alone.
	if silence, ok := errors.AsType[noAnswerError](err); ok {
		account.EndLogin(silence)
	} else {
		account.EndLogin(nil)
	}
	return err
}

// retry repeats a request after Unreachable, which for a write means that it was not carried out.
func (c *client) retry(ctx context.Context, req *request) error {
	req.timeLeft = c.transport.RequestTimeout
	for retries := 0; ; retries++ {
		err := c.try(ctx, req)
		pause := minBackoff << retries
		if req.timeLeft -= pause; bmc.FaultOf(err) != bmc.Unreachable || retries == maxRetries || req.timeLeft <= 0 {
			return err
		}
		if err := bmc.Pause(ctx, pause); err != nil {
			return err
		}
	}
}

// try queues before the request is signed, so that its timestamp is fresh.
func (c *client) try(ctx context.Context, req *request) error {
	slot, release, err := c.transport.AcquireHTTP(ctx, bmc.ConnID{})
	if err != nil {
		return c.transportError(ctx, req, err, false)
	}
	defer release()
	if req.sentIn = c.transport.Account.State(); req.sentIn.Blocked {
		return c.fail(bmc.LoginRefused, req.op, req.sentIn.Refusal, adviseSecret)
	}
	provider, err := c.newProvider(ctx)
	if err != nil {
		return err
	}
	if check := c.target.BeforeWrite; check != nil && req.mutates {
		if err := check(ctx); err != nil {
			return err
		}
	}
	var failure error
	provider.HTTPClient.Transport = roundTripFunc(func(post *http.Request) (*http.Response, error) {
		var body []byte
		if body, failure = c.post(ctx, req, slot, post); failure != nil {
			return nil, failure
		}
		return success(body), nil
	})
	if err := req.send(provider); failure == nil && err != nil {
		return c.unclearReply(req, c.sanitize(err.Error()))
	}
	return failure
}

func (c *client) newProvider(ctx context.Context) (*stock.Provider, error) {
	url, machine := c.target.Address.Webhook()
	secret := []string{c.target.Credentials.Password}
	provider := stock.New(url, machine, stock.Secrets{stock.SHA256: secret, stock.SHA512: secret})
	provider.Opts.Request.TimestampHeader = timestampHeader
	provider.Opts.Signature = stock.SignatureOpts{HeaderName: signatureHeader, IncludedPayloadHeaders: []string{timestampHeader}}
	// Open is needed to parse the URL. Its ping is answered here, so that a refresh costs one request.
	provider.HTTPClient = &http.Client{Transport: roundTripFunc(func(*http.Request) (*http.Response, error) { return success([]byte("{}")), nil })}
	return provider, provider.Open(ctx)
}

// post sends a signed request once, and returns the body of a reply that is a success.
func (c *client) post(ctx context.Context, req *request, slot *bmc.HTTPSlot, post *http.Request) ([]byte, error) {
	var connected atomic.Bool
	requestCtx, cancel := context.WithTimeout(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), req.timeLeft)
	defer cancel()
	defer func(start time.Time) { req.timeLeft -= time.Since(start) }(time.Now())
	response, err := slot.RoundTrip(post.WithContext(requestCtx))
	if err != nil {
		return nil, c.transportError(ctx, req, err, connected.Load())
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyKiB<<10))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, c.transportError(ctx, req, err, true)
	}
	return body, c.checkReply(req, response.StatusCode, body)
}

// sanitize makes the webhook's text safe to print. It may quote the secret that it expected.
func (c *client) sanitize(text string) string {
	if secret := c.target.Credentials.Password; secret != "" {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return bmc.CleanText(text)
}

// success is a reply with its length, without which the stock driver refuses it.
func success(body []byte) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body))}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
