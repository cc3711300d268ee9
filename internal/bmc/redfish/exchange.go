package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const maxRedirects = 3

// exchange sends a request with the given login headers, through its retries and
// redirects. It fails only if there is no reply to judge.
func (c *client) exchange(ctx context.Context, req request, login http.Header) (reply, error) {
	transport, err := c.transport.HTTP()
	if err != nil {
		return reply{}, c.newError(bmc.Untrusted, req.op, err.Error(), bmc.TLSAdvice(err))
	}
	at, ok := c.resolveLink(req.link)
	if !ok {
		return reply{}, c.newError(bmc.BadReply, req.op, "the link for that is missing or leads away from the BMC", bmc.AdviseFirmware)
	}
	tries := newAttempts(c, req, transport)
	for range maxRedirects + 1 {
		got, err := c.exchangeAt(ctx, at, tries, login)
		if err != nil || got.status/100 != 3 {
			return got, err
		}
		next, ok := c.redirect(at, got)
		if !ok {
			message := "it redirects to " + c.sanitize(got.header.Get("Location")) + ", which is not part of its Redfish service"
			return reply{}, c.newError(bmc.BadReply, req.op, message, adviseRedfish)
		}
		if got.status == http.StatusSeeOther && req.method != http.MethodGet && linkKey(next.Path) != linkKey(at.Path) {
			got.status = http.StatusOK // It was done, and the result is elsewhere.
			return got, nil
		}
		at = next
	}
	return reply{}, c.newError(bmc.BadReply, req.op, "its redirects do not end", adviseRedfish)
}

// redirect returns where a reply points, if that is in this BMC's Redfish service.
func (c *client) redirect(from *url.URL, got reply) (*url.URL, bool) {
	location, err := from.Parse(got.header.Get("Location"))
	if err != nil || got.header.Get("Location") == "" {
		return nil, false
	}
	next, ok := c.resolveLink(location.String())
	return next, ok && strings.HasPrefix(strings.ToLower(next.Path), "/redfish/")
}

func (c *client) exchangeAt(ctx context.Context, at *url.URL, tries *attempts, login http.Header) (reply, error) {
	req := tries.request
	header := http.Header{}
	maps.Copy(header, login)
	header.Set("Accept", "application/json")
	header.Set("OData-Version", "4.0")
	header.Set("User-Agent", "terraform-provider-baremetal")
	if req.etag != "" {
		header.Set("If-Match", req.etag)
	}
	var body any
	if req.body != nil {
		encoded, err := json.Marshal(req.body)
		if err != nil {
			return reply{}, err
		}
		body = encoded
		header.Set("Content-Type", "application/json")
	}
	response, err := tries.do(ctx, at, header, body)
	if err != nil {
		return reply{}, c.transportError(ctx, tries, err)
	}
	defer func() { _ = response.Body.Close() }()
	content, _ := io.ReadAll(response.Body) // It is in memory already.
	if excess := chargeBudget(ctx, content); excess != "" {
		if req.method == http.MethodGet {
			return reply{}, mark(c.newError(bmc.BadReply, req.op, excess, bmc.AdviseFirmware), errLimitExceeded)
		}
		content = nil // The status alone tells what became of a write, or of a login.
	}
	doc, _ := parseObject(content) // Who needs a document checks for nil.
	return reply{
		status:  response.StatusCode,
		header:  response.Header,
		link:    at.RequestURI(),
		doc:     doc,
		webPage: bytes.HasPrefix(bytes.TrimSpace(content), []byte("<")),
	}, nil
}
