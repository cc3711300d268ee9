package client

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
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const maxRedirects = 3

// exchange sends a request with the given login headers, through its retries and
// redirects. It fails only if there is no reply at all.
func (c *Client) exchange(ctx context.Context, req Request, login http.Header) (Reply, error) {
	at, ok := c.ResolveLink(req.Link)
	if !ok {
		return Reply{}, c.NewError(bmc.BadReply, req.Op, "the link for that is missing or leads away from the BMC", bmc.AdviseFirmware)
	}
	tries := newAttempts(c, req)
	for range maxRedirects + 1 {
		got, err := c.exchangeAt(ctx, at, tries, login)
		if err != nil || got.Status/100 != 3 {
			return got, err
		}
		next, ok := c.redirect(at, got)
		if !ok {
			message := "it redirects to " + c.Sanitize(got.Header.Get("Location")) + ", which is not part of its Redfish service"
			return Reply{}, c.NewError(bmc.BadReply, req.Op, message, AdviseRedfish)
		}
		if got.Status == http.StatusSeeOther && req.Method != http.MethodGet && resource.LinkKey(next.Path) != resource.LinkKey(at.Path) {
			got.Status = http.StatusOK // It was done, and the result is elsewhere.
			return got, nil
		}
		at = next
	}
	return Reply{}, c.NewError(bmc.BadReply, req.Op, "it redirects too many times", AdviseRedfish)
}

// redirect returns where a reply points, if that is in this BMC's Redfish service.
func (c *Client) redirect(from *url.URL, got Reply) (*url.URL, bool) {
	location, err := from.Parse(got.Header.Get("Location"))
	if err != nil || got.Header.Get("Location") == "" {
		return nil, false
	}
	next, ok := c.ResolveLink(location.String())
	return next, ok && strings.HasPrefix(strings.ToLower(next.Path), "/redfish/")
}

func (c *Client) exchangeAt(ctx context.Context, at *url.URL, tries *attempts, login http.Header) (Reply, error) {
	req := tries.request
	header := http.Header{}
	maps.Copy(header, login)
	header.Set("Accept", "application/json")
	header.Set("OData-Version", "4.0")
	header.Set("User-Agent", "terraform-provider-baremetal")
	if req.ETag != "" {
		header.Set("If-Match", req.ETag)
	}
	var body any
	if req.Body != nil {
		encoded, err := json.Marshal(req.Body)
		if err != nil {
			return Reply{}, err
		}
		body = encoded
		header.Set("Content-Type", "application/json")
	}
	if req.Upload != nil {
		body = req.Upload.open
		header.Set("Content-Type", req.Upload.contentType)
	}
	response, err := tries.do(ctx, at, header, body)
	if err != nil {
		return Reply{}, c.transportError(ctx, tries, err)
	}
	defer func() { _ = response.Body.Close() }()
	content, _ := io.ReadAll(response.Body) // It is in memory already.
	if excess := resource.ChargeBudget(ctx, content); excess != "" {
		if req.Method == http.MethodGet {
			return Reply{}, resource.Mark(c.NewError(bmc.BadReply, req.Op, excess, bmc.AdviseFirmware), resource.ErrLimitExceeded)
		}
		content = nil // The status alone tells what became of a write, or of a login.
	}
	doc, _ := resource.ParseObject(content) // A caller that needs a document checks for nil.
	return Reply{
		Status:    response.StatusCode,
		Header:    response.Header,
		Link:      at.RequestURI(),
		Doc:       doc,
		plainText: plainTextOf(response.StatusCode, content),
		conn:      tries.conn,
		empty:     response.ContentLength == 0,
		webPage:   bytes.HasPrefix(bytes.TrimSpace(content), []byte("<")),
	}, nil
}
