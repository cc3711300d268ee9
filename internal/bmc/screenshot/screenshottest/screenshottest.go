// Package screenshottest is a BMC with Dell's or Supermicro's screenshot interface, on loopback, that records what reaches it.
// It follows what bmclib's drivers send and expect, and shares no code with them.
package screenshottest

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The account. The password needs escaping in a form, in base64 and in JSON.
const (
	Username = "operator"
	Password = `p&>+ "simulated%` //nolint:gosec // Opens nothing but the mock.
)

// The screenshots, which are only as real as their first bytes.
const (
	PNG  = "\x89PNG\r\n\x1a\nconsole"
	JPEG = "\xff\xd8\xff\xe0console"
)

// The paths that take or deliver a screenshot.
const (
	DellExport    = "/redfish/v1/Dell/Managers/iDRAC.Embedded.1/DellLCService/Actions/DellLCService.ExportServerScreenShot"
	WebPreview    = "/cgi/op.cgi"
	WebSnapshot   = "/cgi/url_redirect.cgi?url_name=Snapshot&url_type=img"
	sessionsPath  = "/redfish/v1/SessionService/Sessions"
	csrfToken     = "c5RF" //nolint:gosec // As above.
	webCookieName = "SID"
)

// State is a BMC and its record.
type State struct {
	Manufacturer, Model, Serial string
	// PlainLogin is older Supermicro firmware, which takes no base64. NoWebLogin refuses the user there.
	PlainLogin, NoWebLogin bool
	// OldTLS offers only TLS 1.0. It is read at the start.
	OldTLS bool
	// Instead answers the requests whose URI it names.
	Instead map[string]http.HandlerFunc

	// Requests lists the URIs, and Sessions those that are open, of both kinds.
	Requests, Sessions []string
	FailedLogins       int

	previewed bool
}

// BMC is a running mock.
type BMC struct {
	Address, CACertPEM string

	mu    sync.Mutex
	state State
}

// Start serves a BMC until the test ends.
func Start(t testing.TB, state State) *BMC {
	b := &BMC{state: state}
	server := httptest.NewUnstartedServer(http.HandlerFunc(b.serve))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if state.OldTLS {
		server.TLS = &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10} //nolint:gosec // As an old BMC does.
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	b.Address = "redfish://" + server.Listener.Addr().String()
	b.CACertPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return b
}

// Change edits the BMC.
func (b *BMC) Change(edit func(*State)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.state)
}

// State returns the BMC as it is now.
func (b *BMC) State() (state State) {
	b.Change(func(s *State) {
		state = *s
		state.Requests, state.Sessions = slices.Clone(s.Requests), slices.Clone(s.Sessions)
	})
	return state
}

func (b *BMC) serve(w http.ResponseWriter, r *http.Request) {
	var instead http.HandlerFunc
	b.Change(func(s *State) {
		s.Requests = append(s.Requests, r.RequestURI)
		switch instead = s.Instead[r.RequestURI]; {
		case instead != nil:
		case strings.HasPrefix(r.URL.Path, "/cgi/") && s.Manufacturer == "Supermicro":
			s.serveWeb(w, r)
		default:
			s.serveRedfish(w, r)
		}
	})
	if instead != nil {
		instead(w, r)
	}
}

func (s *State) open() string {
	s.Sessions = append(s.Sessions, rand.Text())
	return s.Sessions[len(s.Sessions)-1]
}

func (s *State) end(session string) {
	s.Sessions = slices.DeleteFunc(s.Sessions, func(open string) bool { return open == session })
}

func (s *State) serveRedfish(w http.ResponseWriter, r *http.Request) {
	var body struct{ UserName, Password, FileType string }
	_ = json.NewDecoder(r.Body).Decode(&body)
	user, password, basic := r.BasicAuth()
	at, token := r.Method+" "+strings.TrimSuffix(r.URL.Path, "/"), r.Header.Get("X-Auth-Token")
	w.Header().Set("Content-Type", "application/json")
	switch login := at == "POST "+sessionsPath; {
	case at == "GET /redfish/v1":
		fmt.Fprintf(w, `{"Systems":{"@odata.id":"/redfish/v1/Systems"},"Links":{"Sessions":{"@odata.id":%q}}}`, sessionsPath)
	case login && body.UserName == Username && body.Password == Password:
		token = s.open()
		w.Header().Set("X-Auth-Token", token)
		w.Header().Set("Location", "https://bmc.invalid"+sessionsPath+"/"+token)
		w.WriteHeader(http.StatusCreated)
	case login, basic && (user != Username || password != Password):
		s.FailedLogins++
		w.WriteHeader(http.StatusUnauthorized)
	case !basic && !slices.Contains(s.Sessions, token):
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasPrefix(at, "DELETE "+sessionsPath+"/"):
		s.end(path.Base(at))
	case at == "GET /redfish/v1/Systems":
		fmt.Fprint(w, `{"Members":[{"@odata.id":"/redfish/v1/Systems/1"}],"Members@odata.count":1}`)
	case at == "GET /redfish/v1/Systems/1":
		fmt.Fprintf(w, `{"@odata.id":"/redfish/v1/Systems/1","Id":"1","PowerState":"On","Manufacturer":%q,"Model":%q,"SerialNumber":%q}`, s.Manufacturer, s.Model, s.Serial)
	case at == "POST "+DellExport && s.Manufacturer == "Dell Inc." && body.FileType == "ServerScreenShot":
		fmt.Fprintf(w, `{"ServerScreenShotFile":%q}`, base64.StdEncoding.EncodeToString([]byte(PNG)))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *State) serveWeb(w http.ResponseWriter, r *http.Request) {
	cookie, err := r.Cookie(webCookieName)
	switch at := r.RequestURI; {
	case r.Referer() != "https://"+r.Host:
		w.WriteHeader(http.StatusBadRequest)
	case at == "/cgi/login.cgi":
		s.webLogin(w, r)
	case err != nil || !slices.Contains(s.Sessions, cookie.Value):
		w.WriteHeader(http.StatusForbidden)
	case at == "/cgi/url_redirect.cgi?url_name=topmenu":
		fmt.Fprintf(w, `<script>SmcCsrfInsert ("CSRF_TOKEN", %q);</script>`, csrfToken)
	case r.Header.Get("Csrf-Token") != csrfToken && at != "/cgi/logout.cgi":
		w.WriteHeader(http.StatusForbidden)
	case at == "/cgi/logout.cgi":
		s.end(cookie.Value)
	case at == "/cgi/ipmi.cgi" && strings.HasPrefix(s.Model, "X11"):
		fmt.Fprintf(w, `<IPMI><FRU_INFO><BOARD PART_NUM=%q/></FRU_INFO></IPMI>`, s.Model)
	case at == WebPreview && r.PostFormValue("op") == "sys_preview":
		s.previewed = true
		fmt.Fprint(w, `<IPMI></IPMI>`)
	case at == WebSnapshot && s.previewed:
		_, _ = io.WriteString(w, JPEG)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// webLogin answers 200 to a wrong login too.
func (s *State) webLogin(w http.ResponseWriter, r *http.Request) {
	user, password := Username, Password
	if !s.PlainLogin {
		user, password = base64.StdEncoding.EncodeToString([]byte(user)), base64.StdEncoding.EncodeToString([]byte(password))
	}
	if s.NoWebLogin || r.PostFormValue("name") != user || r.PostFormValue("pwd") != password {
		s.FailedLogins++
		fmt.Fprint(w, `<script>alert("Invalid login")</script>`)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: webCookieName, Value: s.open(), Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode})
	fmt.Fprint(w, `<script>self.location="../cgi/url_redirect.cgi?url_name=mainmenu"</script>`)
}
