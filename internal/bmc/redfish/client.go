package redfish

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	rootPath = "/redfish/v1/"
	// maxLinkLength also bounds the system's path, which stores keep.
	maxLinkLength = 2048
)

// client makes one Conn's requests. It is safe for concurrent use.
type client struct {
	target    bmc.Target
	transport *bmc.Transport
	origin    *url.URL
	// imageSecrets are the parts of the boot image's URL that no error may repeat.
	imageSecrets []string

	// sending is shared by requests, but for one that must have its session to itself.
	sending sync.RWMutex

	mu          sync.Mutex
	session     session
	serviceRoot object
}

// newClient returns a client for the target. It does no I/O.
func newClient(target bmc.Target, transport *bmc.Transport) *client {
	return &client{target: target, transport: transport, origin: target.Address.Origin()}
}

// address returns the BMC's address.
func (c *client) address() bmc.Address { return c.target.Address }

// requestTimeout returns the time that one request may take.
func (c *client) requestTimeout() time.Duration { return c.transport.RequestTimeout }

// request is one thing asked of the BMC, however many tries that takes.
type request struct {
	op     string // for errors: "read the system"
	method string
	link   string
	body   object
	etag   string
	// mutates says that the request changes the machine.
	mutates bool
	// noRetry forbids retries, for a write that is safe only straight after a read.
	noRetry bool
}

func (c *client) get(ctx context.Context, link string) (object, error) {
	path, _, _ := strings.Cut(link, "?")
	got, err := c.read(ctx, "read "+bmc.CleanText(path), link)
	if err != nil {
		return nil, err
	}
	return got.doc, nil
}

// read returns a reply that holds a JSON object.
func (c *client) read(ctx context.Context, op, link string) (reply, error) {
	req := request{op: op, method: http.MethodGet, link: link}
	if _, ok := c.resolveLink(link); !ok {
		return reply{}, mark(c.newError(bmc.BadReply, op, "the link is malformed or leads away from the BMC", bmc.AdviseFirmware), errForeignLink)
	}
	got, err := c.send(ctx, req)
	if err != nil {
		return reply{}, err
	}
	return got, c.checkDocument(req, got)
}

// checkDocument returns why a reply is not the JSON object that was asked for, if it is not.
func (c *client) checkDocument(req request, got reply) error {
	switch {
	case got.notFound():
		return mark(c.newError(bmc.BadReply, req.op, c.message(got), bmc.AdviseFirmware), errNotFound)
	case got.status == http.StatusServiceUnavailable:
		return mark(c.statusError(req, got), errNotReady)
	case !got.ok():
		return c.statusError(req, got)
	case got.webPage:
		return c.newError(bmc.BadReply, req.op, messageWebPage, adviseRedfish)
	case got.doc == nil:
		return c.newError(bmc.BadReply, req.op, "its answer is not a JSON object, is cut short, or is nested too deeply", bmc.AdviseFirmware)
	case len(got.doc) == 1 && got.doc.has("error"):
		return c.newError(bmc.BadReply, req.op, "it sent only an error: "+c.message(got), bmc.AdviseFirmware)
	}
	return nil
}

func (c *client) root(ctx context.Context) (object, error) {
	root, err := c.publicRoot(ctx)
	if root != nil || err != nil {
		return root, err
	}
	got, err := c.read(ctx, opRoot, rootPath)
	if err != nil {
		return nil, err
	}
	return c.cacheRoot(got.doc), nil
}

const opRoot = "read the Redfish service root"

// publicRoot reads the root with no login, since most BMCs check none there and so would
// seem to accept a wrong one. It returns nil if the BMC wants a login all the same.
func (c *client) publicRoot(ctx context.Context) (object, error) {
	c.mu.Lock()
	root := c.serviceRoot
	c.mu.Unlock()
	if root != nil {
		return root, nil
	}
	req := request{op: opRoot, method: http.MethodGet, link: rootPath}
	got, err := c.exchange(ctx, req, nil)
	switch {
	case err != nil || got.deniesAccess():
		return nil, err
	case got.notFound():
		return nil, c.newError(bmc.BadAddress, opRoot, c.message(got), adviseRedfish)
	}
	if err := c.checkDocument(req, got); err != nil {
		return nil, err
	}
	return c.cacheRoot(got.doc), nil
}

func (c *client) cacheRoot(root object) object {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serviceRoot = root
	return root
}

// resolveLink turns a link into a URL, unless it is malformed or leads to another origin.
func (c *client) resolveLink(link string) (*url.URL, bool) {
	if len(link) > maxLinkLength || strings.ContainsFunc(link, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, false
	}
	found, err := c.origin.Parse(link)
	if err != nil || link == "" || found.User != nil || found.Scheme != c.origin.Scheme {
		return nil, false
	}
	if found.Host != c.origin.Host {
		// As an address, every spelling of the host and port is the same.
		other, err := bmc.ParseAddress("redfish+" + found.Scheme + "://" + found.Host)
		if err != nil || other.Endpoint() != c.target.Address.Endpoint() {
			return nil, false
		}
	}
	found.Host, found.Fragment = c.origin.Host, ""
	return found, true
}
