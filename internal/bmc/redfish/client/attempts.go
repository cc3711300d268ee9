package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	maxReplyMiB = 8

	// MinBackoff is the pause before the first retry.
	MinBackoff = 100 * time.Millisecond
	// MaxBackoff is the longest pause, unless the BMC asks for more.
	MaxBackoff = 2 * time.Second
	// A BMC that says that it is busy gets more tries than one that fails.
	maxRetries     = 3
	maxBusyRetries = 5
)

var errReplyTooLarge = errors.New("the reply is too large")

// attempts is the tries of one request. Their time in flight shares one request timeout.
// The pauses between them are bounded apart, and queueing is not counted.
type attempts struct {
	client  *Client
	request Request

	timeLeft, pauseLeft time.Duration
	retries             int
	pause               time.Duration
	// connected says that the latest try had a connection, so the BMC may have got it.
	connected atomic.Bool
	// conn is the connection of the latest reply.
	conn bmc.ConnID
	// aborted is why a write was stopped before it was sent. It is returned as it is.
	aborted error
}

func newAttempts(c *Client, req Request) *attempts {
	return &attempts{client: c, request: req, timeLeft: c.transport.RequestTimeout, pauseLeft: c.transport.RequestTimeout}
}

func (a *attempts) do(ctx context.Context, at *url.URL, header http.Header, body any) (*http.Response, error) {
	req, err := retryablehttp.NewRequestWithContext(ctx, a.request.Method, at.String(), body)
	if err != nil {
		return nil, err
	}
	req.Header = header
	retrying := retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: a,
			// net/http would turn a redirected POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     maxBusyRetries,
		CheckRetry:   a.checkRetry,
		Backoff:      func(time.Duration, time.Duration, int, *http.Response) time.Duration { return a.pause },
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return retrying.Do(req)
}

// RoundTrip makes one try, and reads the whole reply before it gives up its slot.
func (a *attempts) RoundTrip(req *http.Request) (*http.Response, error) {
	a.connected.Store(false)
	if a.request.Mutates && a.client.target.CheckIdentity != nil {
		return a.writeChecked(req)
	}
	slot, release, err := a.client.transport.AcquireHTTP(req.Context(), bmc.ConnID{})
	if err != nil {
		return nil, err
	}
	defer release()
	if err := a.beforeWrite(req.Context()); err != nil {
		return nil, err
	}
	response, err := a.send(req, slot.RoundTrip)
	a.conn = slot.ConnID()
	return response, err
}

// beforeWrite comes after the queue, so that nothing waits between it and the write.
func (a *attempts) beforeWrite(ctx context.Context) error {
	if check := a.client.target.BeforeWrite; check != nil && a.request.Mutates {
		a.aborted = check(ctx)
	}
	return a.aborted
}

// send returns a response whose body is in memory.
func (a *attempts) send(req *http.Request, roundTrip func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	var extra time.Duration
	if req.Method == a.request.Method { // Else it is the check of identity.
		extra = a.request.extraTime()
	}
	ctx, cancel := context.WithTimeout(req.Context(), a.timeLeft+extra)
	defer cancel()
	defer func(start time.Time) { a.timeLeft -= max(time.Since(start)-extra, 0) }(time.Now())
	response, err := roundTrip(req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { a.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { a.connected.Store(true) },
	})))
	if err != nil {
		a.noteFailedUpload()
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReplyMiB<<20+1))
	_ = response.Body.Close()
	if len(content) > maxReplyMiB<<20 {
		content, err = nil, errReplyTooLarge
	}
	// The status alone tells what became of a write, or of a login.
	if err != nil && req.Method == http.MethodGet && response.StatusCode/100 == 2 {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(content))
	return response, nil
}

func (a *attempts) checkRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	switch {
	case err != nil, response.StatusCode >= http.StatusBadGateway:
		a.client.outages.Add(1)
	case response.StatusCode == http.StatusNotFound:
		a.client.notFound.Add(1)
	}
	if ctx.Err() != nil || a.request.NoRetry || a.timeLeft <= 0 || a.retries >= a.retriesAllowed(response, err) {
		return false, nil
	}
	a.pause = retryablehttp.DefaultBackoff(MinBackoff, MaxBackoff, a.retries, response)
	if a.pause < 0 || a.pause > a.pauseLeft {
		return false, nil
	}
	a.pauseLeft -= a.pause
	a.retries++
	return true, nil
}

// retriesAllowed is zero for a write unless it plainly was not carried out.
func (a *attempts) retriesAllowed(response *http.Response, err error) int {
	repeatable := a.request.Method == http.MethodGet || a.request.Method == http.MethodDelete
	switch {
	case err != nil:
		if a.aborted == nil && isTransient(err) && (repeatable || !a.connected.Load()) {
			return maxRetries
		}
	case isBusy(response.StatusCode):
		return maxBusyRetries
	case repeatable && isServerFailure(response.StatusCode):
		return maxRetries
	}
	return 0
}

func isBusy(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// isServerFailure reports a status that leaves open how far the BMC got.
func isServerFailure(status int) bool {
	return status/100 == 5 && status != http.StatusNotImplemented && status != http.StatusServiceUnavailable
}
