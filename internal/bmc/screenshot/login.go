package screenshot

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// Supermicro's web interface.
const (
	webLoginPath  = "/cgi/login.cgi"
	webLogoutPath = "/cgi/logout.cgi"
)

// webLoginAccepted tells a login that worked, as older firmware answers 200 to any.
var webLoginAccepted = regexp.MustCompile(`url_redirect\.cgi\?url_name=(main|top)menu`)

// sessions holds the logout of every session that is open.
type sessions struct {
	web     *request
	redfish []request
}

func isLogout(req request) bool {
	return req.method == http.MethodDelete || req.url.Path == webLogoutPath
}

// noteRequest keeps the web interface's latest headers, which have its CSRF token, for the logout.
func (s *sessions) noteRequest(req request) {
	if s.web != nil && strings.HasPrefix(req.url.Path, "/cgi/") {
		s.web.header = req.header
	}
}

// withCredentials replaces the stand-ins in a login, in whichever encoding the driver chose.
func (g *gateway) withCredentials(req request) (_ request, isLogin bool) {
	login, encode := g.target.Credentials, jsonText
	if req.url.Path == webLoginPath {
		encode = url.QueryEscape
	}
	body := strings.NewReplacer(
		g.username, encode(login.Username), base64Text(g.username), base64Field(login.Username),
		g.password, encode(login.Password), base64Text(g.password), base64Field(login.Password),
	).Replace(string(req.body))
	isLogin, req.body = body != string(req.body), []byte(body)
	return req, isLogin
}

func base64Text(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// base64Field escapes the one character that a form would change.
func base64Field(text string) string { return strings.ReplaceAll(base64Text(text), "+", "%2B") }

func jsonText(text string) string {
	quoted, _ := json.Marshal(text) // A string never fails.
	return string(quoted[1 : len(quoted)-1])
}

// logIn sends a login unless the account has had its failures. An interruption
// does not stop one that is under way: its reply names the session to close.
func (g *gateway) logIn(req request) (reply, error) {
	account := g.transport.Account
	if err := account.BeginLogin(g.ctx); err != nil {
		return reply{}, err
	}
	defer account.EndLogin(nil)
	state := account.State()
	if state.Blocked {
		return reply{}, g.loginRefused()
	}
	got, err := g.send(context.WithoutCancel(g.ctx), "log in", req)
	switch {
	case g.sessions.noteLogin(req, got):
		account.RecordSuccess(state.Login)
	case err != nil:
	case got.status/100 == 5, got.status == http.StatusTooManyRequests:
		err = g.fail(bmc.Unreachable, "log in", describeStatus(got.status), "The BMC is busy or has no free session: try again later.")
	case got.status/100 == 2:
		account.RecordFailure("it did not accept the login at "+bmc.CleanText(req.url.Path), state.Login)
	default:
		account.RecordFailure(describeStatus(got.status)+" at "+bmc.CleanText(req.url.Path), state.Login)
	}
	return got, err
}

// noteLogin reports whether a login opened a session.
func (s *sessions) noteLogin(req request, got reply) bool {
	token := got.header.Get("X-Auth-Token")
	switch {
	case got.status/100 != 2:
		return false
	case req.url.Path == webLoginPath && webLoginAccepted.Match(got.body):
		s.web = &request{method: http.MethodGet, url: &url.URL{Path: webLogoutPath}, header: req.header}
		return true
	case req.url.Path == webLoginPath, token == "":
		return false
	}
	var session struct {
		Link string `json:"@odata.id"`
	}
	_ = json.Unmarshal(got.body, &session) // Most name it in Location.
	link, err := url.Parse(cmp.Or(got.header.Get("Location"), session.Link))
	if err != nil {
		link = &url.URL{}
	}
	s.redfish = append(s.redfish, request{method: http.MethodDelete, url: link, header: http.Header{"X-Auth-Token": {token}}})
	return true
}

func (g *gateway) loginRefused() error {
	return g.fail(bmc.LoginRefused, "log in as "+g.target.Credentials.User()+" for a screenshot", g.transport.Account.State().Refusal,
		"The password works over Redfish, so check that this user may use the BMC's web interface, and that a session is free. No more logins were tried, "+
			"to avoid locking the account.")
}

// close ends every session, even after an interruption, and lets nothing through afterwards.
func (g *gateway) close() error {
	const op, advice = "log out", "Close the session in the BMC, or wait for it to expire."
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	logouts := g.sessions.redfish
	if g.sessions.web != nil {
		logouts = append(logouts, *g.sessions.web)
	}
	var failures []error
	for _, req := range logouts {
		if req.url.Path == "" {
			failures = append(failures, g.fail(bmc.BadReply, op, "it did not name the session", advice))
			continue
		}
		got, err := g.send(context.WithoutCancel(g.ctx), op, req)
		if err == nil && got.status >= http.StatusBadRequest && got.status != http.StatusUnauthorized && got.status != http.StatusNotFound {
			err = g.fail(bmc.Refused, op, describeStatus(got.status), advice)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
