package amt_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type handler = func(http.ResponseWriter, *http.Request, func())

var pxe = bmc.Boot{Device: hardware.BootPXE}

func start(t *testing.T, scheme string) (*amttest.Machine, bmc.Target) {
	t.Helper()
	m := amttest.Start(t, scheme)
	address, err := bmc.ParseAddress(m.Address)
	ok(t, err)
	return m, bmc.Target{Address: address, Credentials: bmc.Credentials{Username: amttest.Username, Password: amttest.Password}}
}

func open(target bmc.Target) *bmc.Conn { return drivers.NewDialer(time.Minute, 0).Open(target) }

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantFault(t *testing.T, err error, fault bmc.Fault) {
	t.Helper()
	if bmc.FaultOf(err) != fault || strings.ContainsAny(err.Error(), "\n\u009b") {
		t.Errorf("got %q (fault %d), want fault %d in clean text", err, bmc.FaultOf(err), fault)
	}
}

func instead(m *amttest.Machine, action string, h handler) {
	m.Change(func(s *amttest.State) { s.Instead = map[string]handler{action: h} })
}

func TestBoot_IsFromTheNetworkOnceAndNeverAfterAClear(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt")
	conn, ctx := open(target), t.Context()
	ok(t, conn.SetBoot(ctx, pxe), conn.SetPower(ctx, bmc.TurnOn), conn.SetPower(ctx, bmc.TurnOn))
	wantFault(t, conn.SetPower(ctx, bmc.ShutDown), bmc.Unsupported)
	ok(t, conn.SetPower(ctx, bmc.CutPower), conn.SetPower(ctx, bmc.CutPower))
	want(t, m.State().Writes, "clear", "settings", "role", "pxe", "power 2", "power 8")
	if pending, err := conn.BootPending(ctx); !pending || err != nil {
		t.Errorf("got %t, %v: AMT cannot show that a boot happened", pending, err)
	}
	wantFault(t, conn.SetBoot(ctx, bmc.Boot{Device: hardware.BootHTTP}), bmc.Unsupported)

	ok(t, conn.SetBoot(ctx, pxe))
	later := open(target)
	ok(t, later.ClearBoot(ctx), later.SetPower(ctx, bmc.TurnOn))
	want(t, m.State().Boots, "pxe", "disk")
}

func TestBoot_ResetsTheOptionsThatAnotherConsoleLeft(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt")
	plain := maps.Clone(m.State().Settings)
	m.Change(func(s *amttest.State) {
		maps.Copy(s.Settings, map[string]string{"SecureErase": "true", "UseIDER": "true", "UseSOL": "true", "LockKeyboard": "true", "BIOSSetup": "true", "BootMediaIndex": "2"})
	})
	ok(t, open(target).SetBoot(t.Context(), pxe))
	if got := m.State(); !maps.Equal(got.Settings, plain) || !got.PXE {
		t.Errorf("got %+v, want a network boot with %v", got, plain)
	}
}

func TestBoot_IsNotSetWhileAnEraseStaysOn(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt")
	instead(m, "Put", func(w http.ResponseWriter, _ *http.Request, _ func()) {
		_, _ = io.WriteString(w, amttest.Envelope("transfer/PutResponse", "<SecureErase>true</SecureErase>"))
	})
	wantFault(t, open(target).SetBoot(t.Context(), pxe), bmc.Refused)
	want(t, m.State().Writes, "clear")
}

func TestStatus_OnlyAMachineThatIsOffCanBeArmed(t *testing.T) {
	t.Parallel()
	for state, power := range map[int]hardware.PowerState{amttest.On: hardware.PowerOn, amttest.Asleep: hardware.PowerOn, amttest.Hibernating: hardware.PowerOn, 1: hardware.PowerUnknown} {
		m, target := start(t, "amt")
		m.Change(func(s *amttest.State) { s.Power = state })
		conn := open(target)
		if status, err := conn.Status(t.Context()); err != nil || status != (bmc.Status{Power: power, Health: hardware.HealthUnknown}) {
			t.Errorf("state %d: got %+v, %v", state, status, err)
		}
		wantFault(t, conn.SetBoot(t.Context(), pxe), bmc.Refused)
		ok(t, conn.SetPower(t.Context(), bmc.CutPower))
		want(t, m.State().Writes, "power 8")
	}
}

func TestBeforeWrite_StopsEachWrite(t *testing.T) {
	t.Parallel()
	all, fenced := []string{"clear", "settings", "role", "pxe", "power 2", "power 8"}, errors.New("fenced")
	for allowed := range all {
		m, target := start(t, "amt")
		target.BeforeWrite = func(context.Context) error {
			if len(m.State().Writes) == allowed {
				return fenced
			}
			return nil
		}
		conn := open(target)
		err := conn.SetBoot(t.Context(), pxe)
		for _, action := range []bmc.PowerAction{bmc.TurnOn, bmc.CutPower} {
			if err == nil {
				err = conn.SetPower(t.Context(), action)
			}
		}
		if !errors.Is(err, fenced) || bmc.FaultOf(err) != 0 {
			t.Errorf("after %d writes: got %v", allowed, err)
		}
		want(t, m.State().Writes, all[:allowed]...)
	}
}

func TestPowerOn_FailsByWhatAMTDid(t *testing.T) {
	t.Parallel()
	const change = "RequestPowerStateChange"
	wantMessage := func(status int, body string) handler {
		return func(w http.ResponseWriter, _ *http.Request, _ func()) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	soap := func(status int, body string) handler { return wantMessage(status, amttest.Envelope("", body)) }
	for name, test := range map[string]struct {
		action string
		does   handler
		fault  bmc.Fault
		writes []string
	}{
		"lost reply":   {change, func(_ http.ResponseWriter, _ *http.Request, do func()) { do(); panic(http.ErrAbortHandler) }, bmc.ReplyLost, []string{"power 2"}},
		"not ready":    {change, soap(200, "<ReturnValue>2</ReturnValue>"), bmc.Refused, nil},
		"no result":    {change, soap(200, ""), bmc.ReplyLost, nil},
		"failure":      {change, wantMessage(500, ""), bmc.ReplyLost, nil},
		"busy":         {change, wantMessage(503, ""), bmc.Unreachable, nil},
		"no rights":    {change, soap(400, "<s:Fault><s:Value>w:AccessDenied</s:Value></s:Fault>"), bmc.LoginRefused, nil},
		"fault":        {change, soap(400, "<s:Fault><s:Text>no\n\u009b2J</s:Text></s:Fault>"), bmc.Refused, nil},
		"dropped read": {"Get", func(http.ResponseWriter, *http.Request, func()) { panic(http.ErrAbortHandler) }, bmc.Unreachable, nil},
		"web page":     {"Get", wantMessage(200, "<html></html>"), bmc.BadReply, nil},
		"redirect":     {"Get", wantMessage(307, ""), bmc.BadReply, nil},
		"huge":         {"Get", soap(200, strings.Repeat(" ", 1<<20)), bmc.BadReply, nil},
		"deep":         {"Get", soap(200, strings.Repeat("<a>", 99)+strings.Repeat("</a>", 99)), bmc.BadReply, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, target := start(t, "amt")
			instead(m, test.action, test.does)
			wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), test.fault)
			want(t, m.State().Writes, test.writes...)
		})
	}
}

func TestHang_EndsWithTheTimeoutOrTheContext(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt")
	instead(m, "Get", func(_ http.ResponseWriter, r *http.Request, _ func()) { <-r.Context().Done() })
	_, err := drivers.NewDialer(50*time.Millisecond, 0).Open(target).Status(t.Context())
	wantFault(t, err, bmc.Unreachable)

	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	instead(m, "Get", func(_ http.ResponseWriter, r *http.Request, _ func()) { cancel(interrupted); <-r.Context().Done() })
	if err := open(target).SetPower(ctx, bmc.TurnOn); !errors.Is(err, interrupted) {
		t.Errorf("got %v", err)
	}
	want(t, m.State().Writes)
}

func TestLogin_AWrongPasswordIsTriedOnceAndAnOldNonceIsNoFailure(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt")
	conn := open(target)
	for range 4 {
		ok(t, conn.ClearBoot(t.Context()))
		m.Change(func(s *amttest.State) { s.Nonce++ })
	}
	target.Credentials.Password = "wrong"
	dialer := drivers.NewDialer(time.Minute, 0)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { wantFault(t, dialer.Open(target).SetPower(t.Context(), bmc.TurnOn), bmc.LoginRefused) })
	}
	all.Wait()
	if failed := m.State().FailedLogins; failed != 1 {
		t.Errorf("got %d failed logins", failed)
	}
}

func TestTLS_IsVerifiedBeforeAWrite(t *testing.T) {
	t.Parallel()
	m, target := start(t, "amt+https")
	wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), bmc.Untrusted)
	target.Credentials.TrustOnFirstUse, target.Profile.CertificateSHA256 = true, "another"
	wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), bmc.Untrusted)
	if requests := m.State().Requests; requests != 0 {
		t.Errorf("%d requests got through", requests)
	}
	target.Profile = hardware.Profile{}
	found, err := open(target).Describe(t.Context())
	if target.Profile = found.Profile; err != nil || found.Profile.CertificateSHA256 == "" {
		t.Fatalf("got %+v, %v", found, err)
	}
	ok(t, open(target).SetPower(t.Context(), bmc.TurnOn))
	want(t, m.State().Boots, "disk")
}

func TestWrites_StopWhenAnotherMachineAnswers(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(*bmc.Conn) error{
		"power on":   func(c *bmc.Conn) error { return c.SetPower(t.Context(), bmc.TurnOn) },
		"set boot":   func(c *bmc.Conn) error { return c.SetBoot(t.Context(), pxe) },
		"clear boot": func(c *bmc.Conn) error { return c.ClearBoot(t.Context()) },
	} {
		m, target := start(t, "amt")
		target.BeforeWrite = func(context.Context) error {
			m.Change(func(s *amttest.State) { s.Realm, s.Nonce = "Digest:0B7E55C1000000000000000000000000", 7 })
			return nil
		}
		conn := open(target)
		_, err := conn.Status(t.Context())
		ok(t, err)
		err = write(conn)
		if bmc.FaultOf(err) != bmc.Refused || !strings.Contains(err.Error(), "a different machine") || len(m.State().Writes) > 0 {
			t.Errorf("%s: got %v, and the writes %q", name, err, m.State().Writes)
		}
	}
}
