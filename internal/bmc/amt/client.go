package amt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	servicePath = "/wsman"
	maxReplyKiB = 256
	maxRetries  = 3
	minBackoff  = 100 * time.Millisecond
	// maxChallenges allows for the first, and for nonces that go stale.
	maxChallenges = 4
)

// client speaks WS-Management to one machine.
type client struct {
	target    bmc.Target
	transport *bmc.Transport
	challenge *challenge
	// realm is the digest realm of the first machine that answered, which is the only one written to.
	// Another machine accepts no request before it has sent its own challenge, and so its own realm.
	realm string
}

type request struct {
	op      string
	body    []byte
	mutates bool
	// timeLeft is what the request's tries have left of the request timeout. Queueing is not counted.
	timeLeft time.Duration
}

type reply struct {
	status int
	header http.Header
	fields map[string]string
}

func (c *client) url() string { return c.target.Address.Origin().String() + servicePath }

// send returns a reply that is a success. Every request is a login, so those to one machine take turns.
func (c *client) send(ctx context.Context, op string, body []byte) (got reply, err error) {
	if err := c.transport.Account.BeginLogin(ctx); err != nil {
		return reply{}, err
	}
	req := &request{op: op, body: body, mutates: mutates(body), timeLeft: c.transport.RequestTimeout}
	// Unreachable means that a write was not carried out, so it too may be sent again.
	for retries := 0; ; retries++ {
		got, err = c.sendWithLogin(ctx, req)
		pause := minBackoff << retries
		if req.timeLeft -= pause; bmc.FaultOf(err) != bmc.Unreachable || retries == maxRetries || req.timeLeft <= 0 {
			break
		}
		_ = bmc.Pause(ctx, pause) // The next try reports an interruption.
	}
	var outage error
	if bmc.FaultOf(err) == bmc.Unreachable {
		outage = err
	}
	c.transport.Account.EndLogin(outage)
	return got, err
}

func (c *client) sendWithLogin(ctx context.Context, req *request) (reply, error) {
	for range maxChallenges {
		if account := c.transport.Account.State(); account.Blocked {
			return reply{}, c.fail(bmc.LoginRefused, "log in", account.Refusal, bmc.AdviseLogin)
		}
		answered := c.challenge
		if req.mutates && answered != nil && answered.realm != c.realm {
			return reply{}, c.fail(bmc.Refused, req.op, "a different machine now answers at that address", bmc.AdviseAddress)
		}
		got, err := c.post(ctx, req)
		if err != nil {
			return reply{}, err
		}
		if got.status != http.StatusUnauthorized {
			return got, c.checkReply(req, got)
		}
		if c.challenge = challengeIn(got.header); c.challenge == nil {
			return reply{}, c.fail(bmc.BadReply, req.op, "it does not offer digest authentication", adviseAMT)
		}
		c.realm = cmp.Or(c.realm, c.challenge.realm)
		// A nonce that has been used before may have expired, without AMT saying so.
		if answered != nil && answered.uses == 1 && answered.realm == c.challenge.realm && !c.challenge.stale {
			c.transport.Account.RecordFailure("HTTP 401 Unauthorized", "")
		}
	}
	return reply{}, c.fail(bmc.BadReply, req.op, "it rejects every login as stale", adviseAMT)
}

// post makes one try, and reads the whole reply before it gives up its slot.
func (c *client) post(ctx context.Context, req *request) (reply, error) {
	slot, release, err := c.transport.AcquireHTTP(ctx, bmc.ConnID{})
	if err != nil {
		return reply{}, c.transportError(ctx, req, err, false)
	}
	defer release()
	if check := c.target.BeforeWrite; check != nil && req.mutates {
		if err := check(ctx); err != nil {
			return reply{}, err
		}
	}
	var connected atomic.Bool
	requestCtx, cancel := context.WithTimeout(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), req.timeLeft)
	defer cancel()
	defer func(start time.Time) { req.timeLeft -= time.Since(start) }(time.Now())
	post, err := http.NewRequestWithContext(requestCtx, http.MethodPost, c.url(), bytes.NewReader(req.body))
	if err != nil {
		return reply{}, err
	}
	post.Header.Set("Content-Type", "application/soap+xml; charset=utf-8")
	if c.challenge != nil {
		post.Header.Set("Authorization", c.challenge.answer(c.target.Credentials))
	}
	response, err := slot.RoundTrip(post)
	if err != nil {
		return reply{}, c.transportError(ctx, req, err, connected.Load())
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyKiB<<10))
	// The status alone tells what became of a login.
	if err = errors.Join(err, response.Body.Close()); err != nil && response.StatusCode != http.StatusUnauthorized {
		return reply{}, c.transportError(ctx, req, err, true)
	}
	return reply{status: response.StatusCode, header: response.Header, fields: fieldsOf(body)}, nil
}
