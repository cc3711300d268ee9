package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	defaultSessionsPath = "/redfish/v1/SessionService/Sessions"
	// loginGracePeriod is how long an interrupted login may take to learn which session to close.
	loginGracePeriod = time.Second
)

// session is a login that uses one of the BMC's few session slots until it is closed.
type session struct{ token, link string }

func (s session) header() http.Header { return http.Header{"X-Auth-Token": {s.token}} }

func (c *Client) currentSession() session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// forgetSession reports whether old was still the client's session.
func (c *Client) forgetSession(old session) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old.token == "" || c.session != old {
		return false
	}
	c.session = session{}
	return true
}

// openSession tries to log in. A refusal is no error here: the account records it.
func (c *Client) openSession(ctx context.Context) error {
	root, err := c.publicRoot(ctx)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	login := c.target.Credentials
	req := Request{
		Op: "log in", Method: http.MethodPost,
		Link: cmp.Or(root.Link("Links", "Sessions"), defaultSessionsPath),
		Body: resource.Object{"UserName": login.Username, "Password": login.Password},
	}
	loginCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(loginGracePeriod, cancel) })()
	got, err := c.exchange(loginCtx, req, nil)
	if err == nil {
		err = c.storeSession(req, got)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (c *Client) storeSession(req Request, got Reply) error {
	token := got.Header.Get("X-Auth-Token")
	switch {
	case got.ok() && token != "":
		c.mu.Lock()
		c.session = session{token: token, link: sessionLink(got)}
		c.mu.Unlock()
		c.transport.Account.RecordSuccess(sessionLogin)
	case got.mentions("SessionLimitExceeded", "CreateLimitReached"):
		return c.TemporaryError(bmc.Unreachable, req.Op, c.Message(got), "Close some of the BMC's open sessions, or wait for them to expire.")
	case isBusy(got.Status) || isServerFailure(got.Status) || got.needsNewPassword():
		return c.StatusError(req, got)
	case got.ok():
		c.transport.Account.RecordFailure("it answered the login without a session token", "")
	case got.Status == http.StatusNotFound && c.target.Profile.Login == sessionLogin:
		return c.NotFoundError(req.Op, c.Message(got))
	case got.NotFound():
		c.transport.Account.RecordFailure(cmp.Or(c.transport.Account.State().Refusal, c.Message(got)), "")
	case got.Status == http.StatusUnauthorized && c.loginHasWorked(c.transport.Account.State()):
		c.transport.Account.RecordFailure(c.Message(got), sessionLogin)
	default:
		c.transport.Account.RecordFailure(c.Message(got), "")
	}
	return nil
}

// sessionLink finds a new session's path. Only the path of an absolute
// Location counts, since a BMC may know itself by another name.
func sessionLink(got Reply) string {
	if location, err := url.Parse(cmp.Or(got.Header.Get("Location"), got.Doc.Link())); err == nil && location.Path != "" {
		return location.EscapedPath()
	}
	if id := got.Doc.Raw("Id"); id != "" {
		return resource.LinkKey(got.Link) + "/" + url.PathEscape(id)
	}
	return ""
}

func (c *Client) closeSession(ctx context.Context, current session) error {
	if !c.forgetSession(current) {
		return nil
	}
	req := Request{Op: "log out", Method: http.MethodDelete, Link: current.link}
	got, err := c.exchange(ctx, req, current.header())
	if err == nil && got.Status == http.StatusUnauthorized {
		// The session is gone, unless this was one of the BMC's occasional refusals.
		got, err = c.exchange(ctx, req, current.header())
	}
	if err != nil || got.ok() || got.Status == http.StatusUnauthorized || got.Status == http.StatusNotFound {
		return err
	}
	return c.StatusError(req, got)
}

// Close logs out.
func (c *Client) Close(ctx context.Context) error { return c.closeSession(ctx, c.currentSession()) }
