package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// maxIdentityAge is how long an identity read allows a write on a new connection, where the
	// BMC keeps none open. It covers BeforeWrite and a slow TLS handshake.
	maxIdentityAge = 5 * time.Second
	// maxIdentityReads bounds those of one try.
	maxIdentityReads = 3
)

var errIdentityExpired = fmt.Errorf("it keeps no connection open, and no new one was ready within %s of checking its identity", maxIdentityAge)

// systemIdentity is the latest identity that was read, and where it was read.
type systemIdentity struct {
	identity hardware.Identity
	link     string
	conn     bmc.ConnID
}

// RecordSystem notes a read of the system that later writes are meant for.
// They cost no identity read of their own while its connection stays open.
func (c *Client) RecordSystem(system Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.system = systemIdentity{identity: resource.IdentityOf(system.Doc), link: system.Link, conn: system.conn}
}

func (c *Client) recordedSystem() systemIdentity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.system
}

// writeChecked makes one try of a write, on a connection on which the identity was read. It runs
// below retries, redirects and logins, so that none of those can move a write to another machine.
func (a *attempts) writeChecked(write *http.Request) (*http.Response, error) {
	system := a.client.recordedSystem()
	slot, release, err := a.client.transport.AcquireHTTP(write.Context(), system.conn)
	if err != nil {
		return nil, err
	}
	defer release()
	for reads := 0; ; {
		var newConnDeadline time.Time
		if system.conn == (bmc.ConnID{}) || system.conn != slot.ConnID() {
			if reads++; reads > maxIdentityReads {
				return nil, errIdentityExpired
			}
			if refusal, err := a.readIdentity(write, slot, system.link); refusal != nil || err != nil {
				return refusal, err
			}
			// Some BMCs announce that they close every connection. Others are found out by doing it.
			if system = a.client.recordedSystem(); system.conn == (bmc.ConnID{}) || reads > 1 {
				newConnDeadline = time.Now().Add(maxIdentityAge)
			}
		}
		if a.aborted = a.client.target.CheckIdentity(system.identity); a.aborted != nil {
			return nil, a.aborted
		}
		if err := a.beforeWrite(write.Context()); err != nil {
			return nil, err
		}
		response, err := a.send(write, func(req *http.Request) (*http.Response, error) {
			// A try that found its connection closed may have used up the body.
			if req.Body, err = write.GetBody(); err != nil {
				return nil, err
			}
			return slot.RoundTripOn(req, system.conn, newConnDeadline)
		})
		if !errors.Is(err, bmc.ErrConnClosed) {
			return response, err
		}
		a.connected.Store(false)
	}
}

// readIdentity reads the system with the write's login, and records it. If the BMC is busy or wants
// another login, it returns that response to stand for the write's, which is then retried as usual.
func (a *attempts) readIdentity(write *http.Request, slot *bmc.HTTPSlot, link string) (refusal *http.Response, err error) {
	c, op := a.client, a.request.Op
	at, ok := c.ResolveLink(link)
	if !ok {
		return nil, errors.New("the system has not been read, so its identity is unknown")
	}
	read, err := http.NewRequestWithContext(write.Context(), http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	read.Header = write.Header.Clone()
	read.Header.Del("Content-Type")
	read.Header.Del("If-Match")
	response, err := a.send(read, slot.RoundTrip)
	a.connected.Store(false) // The write has not been sent.
	if err != nil {
		return nil, err
	}
	got := Reply{Status: response.StatusCode, Link: link, conn: slot.ConnID()}
	if got.deniesAccess() || isBusy(got.Status) {
		return response, nil
	}
	content, _ := io.ReadAll(response.Body) // It is in memory already.
	_ = response.Body.Close()
	if resource.ChargeBudget(write.Context(), content) == "" {
		got.Doc, _ = resource.ParseObject(content) // checkDocument checks for nil.
	}
	switch {
	case isServerFailure(got.Status):
		return nil, errors.New("the identity check before the write failed: " + c.Message(got))
	case got.NotFound():
		a.aborted = c.NewError(bmc.BadAddress, op, "it no longer has a system at "+bmc.CleanText(link), bmc.AdviseAddress)
	case c.checkDocument(Request{}, got) != nil:
		a.aborted = c.NewError(bmc.BadReply, op, "the identity check before the write returned no system, with "+c.Message(got), bmc.AdviseAddress)
	default:
		c.RecordSystem(got)
	}
	return nil, a.aborted
}
