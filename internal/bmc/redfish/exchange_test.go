package redfish_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// These tests script replies that the simulator has no switch for.

const (
	scriptedPassword = `s3cret "pw"`
	scriptedPath     = "/redfish/v1/Systems/1"
	scriptedSystem   = `{"PowerState": "Off",
		"Boot": {"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None"},
		"Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/reset", "ResetType@Redfish.AllowableValues": ["On"]}}}`
	timeout = time.Minute
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantFault(t *testing.T, err error, want bmc.Fault, mention string) {
	t.Helper()
	if want == 0 {
		if err != nil {
			t.Fatal(err)
		}
		return
	}
	failure, bare := err.(*bmc.Error) //nolint:errorlint // Nothing may wrap it.
	if !bare || failure.Fault != want || !strings.Contains(err.Error(), mention) || failure.Address == "" || failure.Advice == "" {
		t.Fatalf("got fault %d (%v); want %d, with a mention of %q", bmc.FaultOf(err), err, want, mention)
	}
}

func scripted(t *testing.T, handler http.HandlerFunc) bmc.Target {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return bmc.Target{
		Address:     must(bmc.ParseAddress("redfish+" + server.URL + scriptedPath)),
		Credentials: bmc.Credentials{Username: "admin", Password: scriptedPassword},
	}
}

// scriptedWrites serves a system that is off, and counts the writes that it hands on.
func scriptedWrites(t *testing.T, write http.HandlerFunc) (bmc.Target, *atomic.Int32) {
	t.Helper()
	var writes atomic.Int32
	return scripted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, scriptedSystem)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		writes.Add(1)
		write(w, r)
	}), &writes
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func dropConnection(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
func hang(_ http.ResponseWriter, r *http.Request)       { <-r.Context().Done() }

func TestStatus_ExplainsBadReplies(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		handler  http.HandlerFunc
		fault    bmc.Fault
		mention  string
		requests int32
	}{
		"web page":            {answer(200, "\n<html>Log in</html>"), bmc.BadReply, "web page", 1},
		"redirect to a login": {answer(302, "", "Location", "/login.html"), bmc.BadReply, "/login.html", 1},
		"endless redirects":   {answer(307, "", "Location", scriptedPath), bmc.BadReply, "redirects", 4},
		"broken JSON":         {answer(200, `{"PowerState": `), bmc.BadReply, "JSON", 1},
		"deep JSON":           {answer(200, `{"a":`+strings.Repeat("[", 20000)+strings.Repeat("]", 20000)+"}"), bmc.BadReply, "deeply", 1},
		"huge reply":          {answer(200, strings.Repeat(" ", 9<<20)), bmc.BadReply, "8 MiB", 1},
		"server error":        {answer(500, `{"error": {"message": "oops\u001b[2J"}}`), bmc.Unreachable, "oops[2J", 4},
		"busy":                {answer(429, "", "Retry-After", "0"), bmc.Unreachable, "429", 6},
		"busy for an hour":    {answer(503, "", "Retry-After", "3600"), bmc.Unreachable, "503", 1},
		"dropped connection":  {dropConnection, bmc.Unreachable, "closed the connection", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				test.handler(w, r)
			})
			_, err := drivers.NewDialer(timeout, 0).Open(target).Status(t.Context())
			if wantFault(t, err, test.fault, test.mention); requests.Load() != test.requests {
				t.Errorf("%d requests, want %d", requests.Load(), test.requests)
			}
		})
	}
}

func TestStatus_HangingBMCIsAskedOnce(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		hang(w, r)
	})
	_, err := drivers.NewDialer(200*time.Millisecond, 0).Open(target).Status(t.Context())
	if wantFault(t, err, bmc.Unreachable, "request_timeout"); requests.Load() > 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestConn_EndsWithTheContextsCause(t *testing.T) {
	t.Parallel()
	cause := errors.New("interrupted")
	for name, call := range map[string]func(context.Context, *bmc.Conn) error{
		"Status":   func(ctx context.Context, c *bmc.Conn) error { _, err := c.Status(ctx); return err },
		"Describe": func(ctx context.Context, c *bmc.Conn) error { _, err := c.Describe(ctx); return err },
		"SetPower": func(ctx context.Context, c *bmc.Conn) error { return c.SetPower(ctx, bmc.TurnOn) },
		"SetBoot":  func(ctx context.Context, c *bmc.Conn) error { return c.SetBoot(ctx, pxe) },
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
			cancel(cause)
			hang(w, r)
		})
		if err := call(ctx, drivers.NewDialer(timeout, 0).Open(target)); !errors.Is(err, cause) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestErrors_HideAnEchoedPassword(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized} {
		var token atomic.Value
		target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
			if basic, sent := strings.CutPrefix(r.Header.Get("Authorization"), "Basic "); sent {
				token.Store(basic)
			}
			message := fmt.Sprintf("%s and %s, %s", scriptedPassword, token.Load(), strings.Repeat(scriptedPassword, 1000))
			answer(status, fmt.Sprintf(`{"error": {"message": %q}}`, message))(w, r)
		})
		_, err := drivers.NewDialer(timeout, 0).Open(target).Status(t.Context())
		if text := fmt.Sprint(err); !strings.Contains(text, "*** and ***,") || strings.Contains(text, "s3") || len(text) > 1000 {
			t.Errorf("HTTP %d gave %s", status, text)
		}
	}
}

func TestLinks_ToAnotherOriginAreNotFollowed(t *testing.T) {
	t.Parallel()
	other := scripted(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other server got %s %s", r.Method, r.URL) })
	elsewhere := other.Address.Origin().String()
	for name, handler := range map[string]http.HandlerFunc{
		"redirect":     answer(307, "", "Location", elsewhere+scriptedPath),
		"reset target": answer(200, strings.Replace(scriptedSystem, "/redfish", elsewhere+"/redfish", 1)),
	} {
		t.Run(name, func(t *testing.T) {
			wantFault(t, drivers.NewDialer(timeout, 0).Open(scripted(t, handler)).SetPower(t.Context(), bmc.TurnOn), bmc.BadReply, "")
		})
	}
}

func TestSetPower_IsSentAgainOnlyAfterAPlainRefusal(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		fault   bmc.Fault
		writes  int32
	}{
		"hang-up on a kept connection": {dropConnection, bmc.ReplyLost, 1},
		"500":                          {answer(500, ""), bmc.ReplyLost, 1},
		"502":                          {answer(502, ""), bmc.ReplyLost, 1},
		"504":                          {answer(504, ""), bmc.ReplyLost, 1},
		"web page":                     {answer(200, "<html>"), bmc.ReplyLost, 1},
		"success cut short":            {answer(200, "{", "Content-Length", "99"), 0, 1},
		"see other":                    {answer(303, "", "Location", scriptedPath), 0, 1},
		"400":                          {answer(400, ""), bmc.Refused, 1},
		"403":                          {answer(403, ""), bmc.LoginRefused, 1},
		"503":                          {answer(503, "", "Retry-After", "0"), bmc.Unreachable, 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target, writes := scriptedWrites(t, test.handler)
			var checks int32
			target.BeforeWrite = func(context.Context) error { checks++; return nil }
			wantFault(t, drivers.NewDialer(timeout, 0).Open(target).SetPower(t.Context(), bmc.TurnOn), test.fault, "")
			if writes.Load() != test.writes || checks != test.writes {
				t.Errorf("%d writes after %d checks, want %d", writes.Load(), checks, test.writes)
			}
		})
	}
}

func TestSetPower_UnansweredIsReplyLost(t *testing.T) {
	t.Parallel()
	target, writes := scriptedWrites(t, hang)
	wantFault(t, drivers.NewDialer(2*time.Second, 0).Open(target).SetPower(t.Context(), bmc.TurnOn), bmc.ReplyLost, "no answer within 2s")
	if writes.Load() != 1 {
		t.Errorf("%d writes", writes.Load())
	}
}

func TestSetPower_FailureToConnectIsUnreachable(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(answer(200, scriptedSystem, "Connection", "close"))
	defer server.Close()
	conn := drivers.NewDialer(timeout, 0).Open(bmc.Target{Address: must(bmc.ParseAddress("redfish+" + server.URL + scriptedPath))})
	must(conn.Status(t.Context()))
	server.Close()
	wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), bmc.Unreachable, "refused")
}

func TestBeforeWrite_StopsARetry(t *testing.T) {
	t.Parallel()
	fenced := errors.New("fenced out")
	for name, write := range map[string]func(*bmc.Conn) error{
		"power": func(c *bmc.Conn) error { return c.SetPower(t.Context(), bmc.TurnOn) },
		"boot":  func(c *bmc.Conn) error { return c.SetBoot(t.Context(), pxe) },
	} {
		target, writes := scriptedWrites(t, answer(503, ""))
		target.BeforeWrite = func(context.Context) error {
			if writes.Load() > 0 {
				return fenced
			}
			return nil
		}
		if err := write(drivers.NewDialer(timeout, 0).Open(target)); err != fenced || writes.Load() != 1 { //nolint:errorlint // Nothing may wrap it.
			t.Errorf("%s: %d writes, then %v", name, writes.Load(), err)
		}
	}
}

var pxe = bmc.Boot{Device: hardware.BootPXE}

func TestSetBoot_StopsOnceTheMachineIsOn(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusNoContent, http.StatusPreconditionFailed, http.StatusServiceUnavailable, http.StatusBadRequest} {
		var writes atomic.Int32
		target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPatch:
				writes.Add(1)
				w.WriteHeader(status)
			case writes.Load() > 0:
				_, _ = io.WriteString(w, strings.NewReplacer(`"Off"`, `"On"`, "Disabled", "Once", "None", "Pxe").Replace(scriptedSystem))
			default:
				_, _ = io.WriteString(w, scriptedSystem)
			}
		})
		if wantFault(t, drivers.NewDialer(timeout, 0).Open(target).SetBoot(t.Context(), pxe), bmc.Refused, "not off"); writes.Load() != 1 {
			t.Errorf("HTTP %d: %d writes", status, writes.Load())
		}
	}
}
