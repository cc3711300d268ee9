package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The kinds of login, as a hardware.Profile records them.
const (
	basicLogin   = "basic"
	sessionLogin = "session"
)

// errLoginChanged tells send to choose its login anew.
var errLoginChanged = errors.New("the login has changed")

// Send is exchange with a login. Sending again after a refused login is safe for a write too,
// and ends because the account bars logins after two failures in a row.
func (c *Client) Send(ctx context.Context, req Request) (Reply, error) {
	got, err := c.sendLocked(ctx, req, c.sending.RLocker(), 1)
	if err == nil && got.Status == http.StatusUnauthorized {
		// The requests beside this one may have used up its new session too, so now it goes alone.
		// One of its two new sessions may meet an occasional refusal.
		return c.sendLocked(ctx, req, &c.sending, 2)
	}
	return got, err
}

// sendLocked logs in again if the session has been dropped, at most so many times.
func (c *Client) sendLocked(ctx context.Context, req Request, lock sync.Locker, renewals int) (got Reply, err error) {
	lock.Lock()
	defer lock.Unlock()
	for {
		if current := c.currentSession(); current.token != "" {
			got, err = c.exchange(ctx, req, current.header())
			if err == nil && got.needsNewPassword() {
				return Reply{}, c.StatusError(req, got)
			}
			if err != nil || got.Status != http.StatusUnauthorized || renewals == 0 {
				return got, err
			}
			// The BMC has dropped the session early; but if it has not, none may be left open.
			_ = c.closeSession(ctx, current)
			renewals--
			continue
		}
		if account := c.transport.Account.State(); basicWorks(account) {
			got, err = c.sendBasic(ctx, req, account)
		} else {
			got, err = c.sendWithLoginLock(ctx, req)
		}
		if !errors.Is(err, errLoginChanged) {
			return got, err
		}
	}
}

func basicWorks(account bmc.AccountState) bool {
	return account.Working && account.Login == basicLogin && !account.Blocked
}

// sendWithLoginLock tries a login that may fail, while no other Conn tries one.
func (c *Client) sendWithLoginLock(ctx context.Context, req Request) (got Reply, err error) {
	if err := c.transport.Account.BeginLogin(ctx); err != nil {
		var outage *bmc.Error
		if ctx.Err() == nil && errors.As(err, &outage) {
			return Reply{}, c.restate(*outage, req.Op)
		}
		return Reply{}, err
	}
	defer func() {
		var outage error
		if bmc.FaultOf(err) == bmc.Unreachable && ctx.Err() == nil {
			outage = err
		}
		c.transport.Account.EndLogin(outage)
	}()
	account := c.transport.Account.State()
	switch {
	case basicWorks(account) || c.currentSession().token != "":
		return Reply{}, errLoginChanged
	case account.Blocked:
		return Reply{}, c.NewError(bmc.LoginRefused, "log in as "+c.target.Credentials.User(), account.Refusal,
			bmc.AdviseLogin)
	case cmp.Or(account.Login, c.target.Profile.Login) == sessionLogin:
		return Reply{}, cmp.Or(c.openSession(ctx), errLoginChanged)
	}
	return c.sendBasic(ctx, req, account)
}

func (c *Client) sendBasic(ctx context.Context, req Request, account bmc.AccountState) (Reply, error) {
	got, err := c.exchange(ctx, req, http.Header{"Authorization": {"Basic " + basicToken(c.target.Credentials)}})
	switch {
	case err != nil:
		return Reply{}, err
	case got.needsNewPassword():
		return Reply{}, c.StatusError(req, got)
	case got.ok() && !got.webPage && !basicWorks(account):
		// Only a login under the lock is news: a late reply may be older than the latest refusal.
		c.transport.Account.RecordSuccess(basicLogin)
	case got.Status == http.StatusUnauthorized, got.Status == http.StatusForbidden && !account.HasWorked:
		c.transport.Account.RecordFailureSince(account, c.Message(got), c.loginAfterBasic(got, account))
		return Reply{}, errLoginChanged
	}
	return got, nil
}

func (c *Client) loginHasWorked(account bmc.AccountState) bool {
	return account.HasWorked || c.target.LoginWorkedInPlan && c.target.Profile.Login != ""
}

// loginAfterBasic returns the login that is worth a try once Basic was refused, if any.
func (c *Client) loginAfterBasic(got Reply, account bmc.AccountState) string {
	switch {
	case c.loginHasWorked(account):
		return basicLogin // It worked a moment ago: a BMC under load refuses good logins too.
	case !got.offersBasic():
		return sessionLogin
	case c.target.Profile.Login == basicLogin:
		return "" // Basic suits this BMC, so the password is wrong.
	}
	return sessionLogin
}

// Login returns the kind of login in use.
func (c *Client) Login() string { return c.transport.Account.State().Login }
