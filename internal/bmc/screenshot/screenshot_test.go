package screenshot_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	mock "github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/screenshot/screenshottest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

var (
	dell = mock.State{Manufacturer: "Dell Inc.", Model: "PowerEdge R750", Serial: "7XK2Q93"}
	x11  = mock.State{Manufacturer: "Supermicro", Model: "X11DPH-T", Serial: "S411"}
	x12  = mock.State{Manufacturer: "Supermicro", Model: "X12STH-SYS", Serial: "S412"}
)

func with(state mock.State, edit func(*mock.State)) mock.State {
	edit(&state)
	return state
}

func answering(state mock.State, uri string, status int, body string) mock.State {
	return handling(state, uri, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func handling(state mock.State, uri string, handler http.HandlerFunc) mock.State {
	state.Instead = map[string]http.HandlerFunc{uri: handler}
	return state
}

// take returns the screenshot, and the BMC's record once the connection is closed.
func take(ctx context.Context, t *testing.T, state mock.State, edit func(*bmc.Target)) (bmc.Screenshot, mock.State, error) {
	b := mock.Start(t, state)
	address, _ := bmc.ParseAddress(b.Address)
	target := bmc.Target{Address: address, Credentials: bmc.Credentials{Username: mock.Username, Password: mock.Password, CACertPEM: b.CACertPEM}}
	if edit != nil {
		edit(&target)
	}
	conn := drivers.NewDialer(time.Minute, 0).Open(target)
	shot, err := conn.Screenshot(ctx, state.Manufacturer)
	if err := conn.Close(t.Context()); err != nil {
		t.Error(err)
	}
	return shot, b.State(), err
}

// The cases run together, since the Supermicro driver sleeps for 2 s.
func TestScreenshot_EndsClearlyWithNoSessionOpen(t *testing.T) {
	t.Parallel()
	var followed atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Add(1) }))
	defer other.Close()
	elsewhere := http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP
	oldTLS := func(s *mock.State) { s.OldTLS = true }
	legacyPin := func(to *bmc.Target) { to.Credentials.LegacyTLS, to.Credentials.TrustOnFirstUse = true, true }
	var all sync.WaitGroup
	for name, test := range map[string]struct {
		state        mock.State
		edit         func(*bmc.Target)
		image        string
		fault        bmc.Fault
		failedLogins int
	}{
		"Dell":                {state: dell, image: mock.PNG},
		"X11":                 {state: x11, image: mock.JPEG},
		"X12":                 {state: x12, image: mock.JPEG},
		"X11, old firmware":   {state: with(x11, func(s *mock.State) { s.PlainLogin = true }), image: mock.JPEG, failedLogins: 1},
		"Dell, old TLS":       {state: with(dell, oldTLS), edit: legacyPin, image: mock.PNG},
		"X11, old TLS":        {state: with(x11, oldTLS), edit: legacyPin, image: mock.JPEG},
		"another vendor":      {state: mock.State{Manufacturer: "HPE"}, fault: bmc.Unsupported},
		"X13":                 {state: with(x12, func(s *mock.State) { s.Model = "X13DEM" }), fault: bmc.Unsupported},
		"an older iDRAC":      {state: answering(dell, mock.DellExport, 404, "{}"), fault: bmc.Unsupported},
		"wrong password":      {state: x11, edit: func(to *bmc.Target) { to.Credentials.Password = "wrong" }, fault: bmc.LoginRefused, failedLogins: 2},
		"no web login":        {state: with(x11, func(s *mock.State) { s.NoWebLogin = true }), fault: bmc.LoginRefused, failedLogins: 2},
		"no rights":           {state: answering(dell, mock.DellExport, 403, "{}"), fault: bmc.LoginRefused},
		"an echoed password":  {state: answering(x11, mock.WebPreview, 200, "no\n\u009b2J "+mock.Password), fault: bmc.BadReply},
		"a failed download":   {state: answering(x11, mock.WebSnapshot, 500, ""), fault: bmc.Refused},
		"a page for an image": {state: answering(x11, mock.WebSnapshot, 200, "<html>"), fault: bmc.BadReply},
		"no board in the FRU": {state: answering(x11, "/cgi/ipmi.cgi", 200, "<IPMI></IPMI>"), fault: bmc.BadReply},
		"a huge image":        {state: answering(dell, mock.DellExport, 200, strings.Repeat(" ", 17<<20)), fault: bmc.BadReply},
		"a lost reply":        {state: handling(x11, mock.WebPreview, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), fault: bmc.Unreachable},
		"Dell, redirected":    {state: handling(dell, mock.DellExport, elsewhere), fault: bmc.BadReply},
		"a redirected login":  {state: handling(x11, "/cgi/login.cgi", elsewhere), fault: bmc.LoginRefused},
	} {
		all.Go(func() {
			shot, after, err := take(t.Context(), t, test.state, test.edit)
			if string(shot.Image) != test.image || bmc.FaultOf(err) != test.fault || shot.LogoutError != nil || len(after.Sessions) > 0 || after.FailedLogins != test.failedLogins {
				t.Errorf("%s: got %q, %v (fault %d), with %d failed logins and the sessions %q", name, shot.Image, err, bmc.FaultOf(err), after.FailedLogins, after.Sessions)
			}
			if err != nil && (strings.Contains(err.Error(), "simulated") || strings.ContainsAny(err.Error(), "\n\u009b")) {
				t.Errorf("%s: %q is not safe to print", name, err)
			}
		})
	}
	all.Go(func() {
		shot, after, err := take(t.Context(), t, answering(x11, "/cgi/logout.cgi", 500, ""), nil)
		if err != nil || shot.Format != "jpeg" || shot.LogoutError == nil || len(after.Sessions) != 1 {
			t.Errorf("a failed web logout: got %+v, %v, want it reported and only that session left of %q", shot, err, after.Sessions)
		}
	})
	all.Wait()
	if followed.Load() != 0 {
		t.Error("a redirect was followed")
	}
}

func TestScreenshot_StopsAfterTwoFailedLoginsInARow(t *testing.T) {
	t.Parallel()
	var refusedBasic atomic.Bool
	state := handling(with(x11, func(s *mock.State) { s.NoWebLogin = true }), "/redfish/v1/Systems/1", func(w http.ResponseWriter, r *http.Request) {
		if _, _, basic := r.BasicAuth(); basic {
			refusedBasic.Store(true)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"@odata.id":"/redfish/v1/Systems/1","PowerState":"On"}`)
	})
	_, after, err := take(t.Context(), t, state, func(to *bmc.Target) { to.Profile.SystemPath = "/redfish/v1/Systems/1" })
	if bmc.FaultOf(err) != bmc.LoginRefused || !refusedBasic.Load() || after.FailedLogins != 2 || len(after.Sessions) > 0 {
		t.Errorf("got %v after %d failed web logins, with the sessions %q", err, after.FailedLogins, after.Sessions)
	}
}

func TestScreenshot_SendsNothingToABMCThatIsNotTrusted(t *testing.T) {
	t.Parallel()
	elsewhere, _ := bmc.ParseAllowedAddress("127.0.1.0/24")
	for name, edit := range map[string]func(*bmc.Target){
		"no CA":       func(to *bmc.Target) { to.Credentials.CACertPEM = "" },
		"another pin": func(to *bmc.Target) { to.Credentials.TrustOnFirstUse, to.Profile.CertificateSHA256 = true, "another" },
		"not allowed": func(to *bmc.Target) { to.Credentials.AllowedAddresses = bmc.AllowList{elsewhere} },
		"no TLS": func(to *bmc.Target) {
			to.Address, _ = bmc.ParseAddress("redfish+http://" + to.Address.HostPort())
			to.Credentials.RequireTLS = true
		},
	} {
		for _, state := range []mock.State{dell, x11} {
			if _, after, err := take(t.Context(), t, state, edit); bmc.FaultOf(err) != bmc.Untrusted || len(after.Requests) > 0 {
				t.Errorf("%s: got %v after the requests %q", name, err, after.Requests)
			}
		}
	}
}

func TestScreenshot_IsNotTakenOfAnotherMachine(t *testing.T) {
	t.Parallel()
	for _, state := range []mock.State{dell, x11} {
		_, after, err := take(t.Context(), t, state, func(to *bmc.Target) {
			to.CheckIdentity = func(found hardware.Identity) error { return errors.New("it is " + found.Serial) }
		})
		if err == nil || err.Error() != "it is "+state.Serial || after.Requests[len(after.Requests)-1] != "/redfish/v1/Systems/1" || slices.Contains(after.Requests, "/cgi/login.cgi") {
			t.Errorf("got %v after the requests %q", err, after.Requests)
		}
	}
}

func TestScreenshot_LogsOutWhenInterrupted(t *testing.T) {
	t.Parallel()
	interrupted := errors.New("interrupted")
	for uri, state := range map[string]mock.State{mock.DellExport: dell, mock.WebPreview: x11} {
		ctx, cancel := context.WithCancelCause(t.Context())
		_, after, err := take(ctx, t, handling(state, uri, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			cancel(interrupted)
			<-r.Context().Done()
		}), nil)
		if cancel(nil); !errors.Is(err, interrupted) || len(after.Sessions) > 0 {
			t.Errorf("got %v, with the sessions %q", err, after.Sessions)
		}
	}
}
