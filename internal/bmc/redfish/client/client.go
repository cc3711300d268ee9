// Package client makes the HTTP requests of one connection to a Redfish service.
//
// It logs in with Basic or a session without locking the account, follows only links and redirects
// that stay on the BMC, and bounds every reply. A read is retried freely. A write is retried only
// when it is known not to have been carried out, and otherwise fails with bmc.ReplyLost. Every
// try of a write goes to a machine whose identity was checked. Errors hold no passwords, tokens or
// secrets from an image's URL.
package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	// RootPath is the service root.
	RootPath = "/redfish/v1/"
	// maxLinkLength also bounds the system's path, which stores keep.
	maxLinkLength = 2048
)

// Client makes one Conn's requests. It is safe for concurrent use.
type Client struct {
	target    bmc.Target
	transport *bmc.Transport
	origin    *url.URL
	// imageSecrets are the parts of the boot image's URL that no error may repeat.
	imageSecrets []string
	// seedSecrets are the same for seeds, whose paths are secret too.
	seedSecrets []string

	// sending is shared by requests, but for one that must have its session to itself.
	sending sync.RWMutex

	outages, notFound atomic.Int64

	mu          sync.Mutex
	session     session
	serviceRoot resource.Object
	system      systemIdentity
}

// New returns a client for the target. It does no I/O.
func New(target bmc.Target, transport *bmc.Transport) *Client {
	return &Client{target: target, transport: transport, origin: target.Address.Origin()}
}

// Address returns the BMC's address.
func (c *Client) Address() bmc.Address { return c.target.Address }

// RequestTimeout returns the time that one request may take.
func (c *Client) RequestTimeout() time.Duration { return c.transport.RequestTimeout }

// Symptoms counts what a BMC that restarts shows, whether or not a retry then hid it.
type Symptoms struct {
	// Outages counts the tries that got no reply, or a 503 or a gateway's error in place of one.
	Outages int64
	// NotFound counts the replies with 404.
	NotFound int64
}

// Symptoms returns the counts so far.
func (c *Client) Symptoms() Symptoms { return Symptoms{c.outages.Load(), c.notFound.Load()} }

// Request is one thing asked of the BMC, however many tries that takes.
type Request struct {
	Op     string // for errors: "read the system"
	Method string
	Link   string
	Body   resource.Object
	// Upload is sent in place of a Body.
	Upload *Upload
	ETag   string
	// Slow says that the BMC may fetch or verify an image before it answers.
	Slow bool
	// Mutates says that the request changes the machine.
	Mutates bool
	// NoRetry forbids retries, for a write that is safe only straight after a read.
	NoRetry bool
}

// Get implements resource.Reader.
func (c *Client) Get(ctx context.Context, link string) (resource.Object, error) {
	path, _, _ := strings.Cut(link, "?")
	got, err := c.Read(ctx, "read "+bmc.CleanText(path), link)
	if err != nil {
		return nil, err
	}
	return got.Doc, nil
}

// Read returns a reply that holds a JSON object.
func (c *Client) Read(ctx context.Context, op, link string) (Reply, error) {
	req := Request{Op: op, Method: http.MethodGet, Link: link}
	if _, ok := c.ResolveLink(link); !ok {
		return Reply{}, resource.Mark(c.NewError(bmc.BadReply, op, "the link is malformed or leads away from the BMC", bmc.AdviseFirmware), resource.ErrForeignLink)
	}
	got, err := c.Send(ctx, req)
	if err != nil {
		return Reply{}, err
	}
	return got, c.checkDocument(req, got)
}

// checkDocument returns why a reply is not the JSON object that was asked for, if it is not.
func (c *Client) checkDocument(req Request, got Reply) error {
	switch {
	case got.NotFound():
		return resource.Mark(c.NewError(bmc.BadReply, req.Op, c.Message(got), bmc.AdviseFirmware), resource.ErrNotFound)
	case got.Status == http.StatusServiceUnavailable:
		return resource.Mark(c.StatusError(req, got), resource.ErrNotReady)
	case !got.ok():
		return c.StatusError(req, got)
	case got.webPage:
		return c.NewError(bmc.BadReply, req.Op, messageWebPage, AdviseRedfish)
	case got.Doc == nil:
		return c.NewError(bmc.BadReply, req.Op, "its answer is not a JSON object, is cut short, or is nested too deeply", bmc.AdviseFirmware)
	case len(got.Doc) == 1 && got.Doc.Has("error"):
		return c.NewError(bmc.BadReply, req.Op, "it sent only an error: "+c.Message(got), bmc.AdviseFirmware)
	}
	return nil
}

// Root implements resource.Reader. It reads the service root once.
func (c *Client) Root(ctx context.Context) (resource.Object, error) {
	root, err := c.publicRoot(ctx)
	if root != nil || err != nil {
		return root, err
	}
	got, err := c.Read(ctx, opRoot, RootPath)
	if err != nil {
		return nil, err
	}
	return c.cacheRoot(got.Doc), nil
}

const opRoot = "read the Redfish service root"

// publicRoot reads the root with no login, since most BMCs check none there and so would
// seem to accept a wrong one. It returns nil if the BMC wants a login all the same.
func (c *Client) publicRoot(ctx context.Context) (resource.Object, error) {
	c.mu.Lock()
	root := c.serviceRoot
	c.mu.Unlock()
	if root != nil {
		return root, nil
	}
	req := Request{Op: opRoot, Method: http.MethodGet, Link: RootPath}
	got, err := c.exchange(ctx, req, nil)
	switch {
	case err != nil || got.deniesAccess():
		return nil, err
	case got.NotFound():
		return nil, c.NotFoundError(opRoot, c.Message(got))
	}
	if err := c.checkDocument(req, got); err != nil {
		return nil, err
	}
	return c.cacheRoot(got.Doc), nil
}

func (c *Client) cacheRoot(root resource.Object) resource.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serviceRoot = root
	return root
}

// ResolveLink turns a link into a URL, unless it is malformed or leads to another origin.
func (c *Client) ResolveLink(link string) (*url.URL, bool) {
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
