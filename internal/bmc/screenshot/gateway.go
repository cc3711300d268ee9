package screenshot

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	maxReplyMiB = 16
	// maxRequests ends a collection whose pages never do. A screenshot needs about ten.
	maxRequests = 100
)

// gateway is a vendor driver's only way to the BMC, for one screenshot.
type gateway struct {
	// ctx is the screenshot's: gofish sends every request with a context that never ends.
	ctx       context.Context
	target    bmc.Target
	transport *bmc.Transport
	// username and password are the driver's stand-ins for the real ones.
	username, password string

	mu       sync.Mutex
	cookies  *cookiejar.Jar
	sessions sessions
	requests int
	// lastStatus is that of the BMC's latest answer to the driver.
	lastStatus int
	// failure is the first that the gateway saw. The drivers carry on after some, so nothing is sent after it.
	failure error
	closed  bool
}

type request struct {
	method string
	// url gives the path and the query. Its host is never used.
	url    *url.URL
	header http.Header
	body   []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newGateway(ctx context.Context, target bmc.Target, transport *bmc.Transport) *gateway {
	cookies, _ := cookiejar.New(nil) // It never fails.
	return &gateway{ctx: ctx, target: target, transport: transport, username: rand.Text(), password: rand.Text(), cookies: cookies}
}

// RoundTrip implements http.RoundTripper.
func (g *gateway) RoundTrip(from *http.Request) (*http.Response, error) {
	req := request{method: from.Method, url: from.URL, header: from.Header.Clone()}
	if from.Body != nil {
		body, err := io.ReadAll(from.Body)
		if err := errors.Join(err, from.Body.Close()); err != nil {
			return nil, err
		}
		req.body = body
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || isLogout(req) {
		// The gateway ends the sessions itself, as the drivers give up at the first logout that fails.
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}, nil
	}
	if g.requests++; g.failure == nil && g.requests > maxRequests {
		g.failure = g.fail(bmc.BadReply, op, "a list in its answers does not end", bmc.AdviseFirmware)
	}
	var got reply
	if g.failure == nil {
		got, g.failure = g.forward(req)
	}
	if g.failure != nil {
		return nil, g.failure
	}
	g.lastStatus = got.status
	got.header.Del("Set-Cookie")
	if got.status/100 == 3 {
		got.header.Del("Location") // The driver would follow it, to any host.
	}
	return &http.Response{
		Status: describeStatus(got.status), StatusCode: got.status, Header: got.header,
		ContentLength: int64(len(got.body)), Body: io.NopCloser(bytes.NewReader(got.body)),
	}, nil
}

func (g *gateway) forward(req request) (reply, error) {
	if login, isLogin := g.withCredentials(req); isLogin {
		return g.logIn(login)
	}
	g.sessions.noteRequest(req)
	return g.send(g.ctx, op, req)
}

// send makes one request under the credentials' TLS rules, and reads the whole reply.
func (g *gateway) send(ctx context.Context, op string, req request) (reply, error) {
	slot, release, err := g.transport.AcquireHTTP(ctx, bmc.ConnID{})
	if err != nil {
		return reply{}, g.transportError(ctx, op, err)
	}
	defer release()
	requestCtx, cancel := context.WithTimeout(ctx, g.transport.RequestTimeout)
	defer cancel()
	at := g.target.Address.Origin()
	if req.header.Get("Referer") != "" {
		req.header.Set("Referer", at.String()) // Older Supermicro firmware checks it.
	}
	at.Path, at.RawPath, at.RawQuery = req.url.Path, req.url.RawPath, req.url.RawQuery
	out, err := http.NewRequestWithContext(requestCtx, req.method, at.String(), bytes.NewReader(req.body))
	if err != nil {
		return reply{}, g.transportError(ctx, op, err)
	}
	out.Header = req.header.Clone()
	out.Header.Del("Accept-Encoding")
	for _, cookie := range g.cookies.Cookies(at) {
		out.AddCookie(cookie)
	}
	response, err := slot.RoundTrip(out)
	if err != nil {
		return reply{}, g.transportError(ctx, op, err)
	}
	g.cookies.SetCookies(at, response.Cookies())
	got := reply{status: response.StatusCode, header: response.Header}
	got.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyMiB<<20))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return got, g.transportError(ctx, op, err)
	}
	return got, nil
}

func (g *gateway) transportError(ctx context.Context, op string, err error) error {
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case tooLarge:
		return g.fail(bmc.BadReply, op, fmt.Sprintf("its answer is larger than %d MiB", maxReplyMiB), bmc.AdviseFirmware)
	case errors.Is(err, context.DeadlineExceeded):
		return g.fail(bmc.Unreachable, op, fmt.Sprintf("no answer within %s", g.transport.RequestTimeout), "If it is only slow, raise request_timeout.")
	case bmc.TLSAdvice(err) != "":
		return g.fail(bmc.Untrusted, op, g.sanitize(err.Error()), bmc.TLSAdvice(err))
	}
	return g.fail(bmc.Unreachable, op, g.sanitize(err.Error()), "Check that the BMC is up, then try again.")
}

func (g *gateway) fail(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: g.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// sanitize makes text safe to print. The drivers quote whole replies, which may echo a login.
func (g *gateway) sanitize(text string) string {
	if password := g.target.Credentials.Password; password != "" {
		for _, spelling := range []string{base64Field(password), base64Text(password), url.QueryEscape(password), jsonText(password), password} {
			text = strings.ReplaceAll(text, spelling, "***")
		}
	}
	return bmc.CleanText(text)
}
