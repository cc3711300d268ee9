package rpc_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

type handler = func(http.ResponseWriter, *http.Request, func())

// outlet has characters that its address escapes.
const outlet = "pdu 1/7"

var pxe = bmc.Boot{Device: hardware.BootPXE}

func start(t *testing.T, scheme string) (*rpctest.Webhook, bmc.Target) {
	t.Helper()
	hook := rpctest.Start(t, scheme, outlet, "other")
	address, err := bmc.ParseAddress(hook.Address("pdu%201%2F7"))
	ok(t, err)
	return hook, bmc.Target{Address: address, Credentials: bmc.Credentials{Password: rpctest.Secret}}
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
	if bmc.FaultOf(err) != fault || strings.ContainsAny(err.Error(), "\n\u009b") || strings.Contains(err.Error(), rpctest.Secret) {
		t.Errorf("got %q (fault %d), want fault %d in clean text", err, bmc.FaultOf(err), fault)
	}
}

func instead(hook *rpctest.Webhook, method string, h handler) {
	hook.Change(outlet, func(m *rpctest.Machine) { m.Instead = map[string]handler{method: h} })
}

func answer(status int, body string) handler {
	return func(w http.ResponseWriter, _ *http.Request, _ func()) {
		w.Header().Set("Location", "/pdu/rpc")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestBoot_IsFromTheNetworkOnceAndNeverAfterAClear(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	conn, ctx := open(target), t.Context()
	ok(t, conn.SetBoot(ctx, pxe), conn.SetPower(ctx, bmc.TurnOn), conn.SetPower(ctx, bmc.TurnOn))
	wantFault(t, conn.SetBoot(ctx, pxe), bmc.Refused)
	wantFault(t, conn.SetPower(ctx, bmc.ShutDown), bmc.Refused)
	ok(t, conn.SetPower(ctx, bmc.CutPower), conn.SetPower(ctx, bmc.CutPower))
	want(t, hook.Machine(outlet).Writes, "pxe", "on", "off")
	if pending, err := conn.BootPending(ctx); !pending || err != nil {
		t.Errorf("got %t, %v: a webhook cannot show that a boot happened", pending, err)
	}
	wantFault(t, conn.SetBoot(ctx, bmc.Boot{Device: hardware.BootHTTP}), bmc.Unsupported)

	ok(t, conn.SetBoot(ctx, pxe))
	later := open(target)
	ok(t, later.ClearBoot(ctx), later.SetPower(ctx, bmc.TurnOn))
	want(t, hook.Machine(outlet).Boots, "pxe", "disk")
	want(t, hook.Machine("other").Writes)
}

func TestPowerOn_WaitsUntilTheMachineHasLostPower(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	hook.Change(outlet, func(m *rpctest.Machine) { m.On, m.HoldUp = true, 2*time.Second })
	conn, ctx := open(target), t.Context()
	ok(t, conn.SetPower(ctx, bmc.CutPower), conn.SetBoot(ctx, pxe), conn.SetPower(ctx, bmc.TurnOn))
	want(t, hook.Machine(outlet).Boots, "pxe")
}

func TestClearBoot_PassesOnlyIfTheWebhookHasNoSuchMethod(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		does  handler
		fault bmc.Fault
	}{
		"JSON-RPC's code":   {answer(200, `{"error":{"code":-32601}}`), bmc.Unsupported},
		"the webhook's 404": {answer(404, `{"host":"pdu 1/7"}`), bmc.Unsupported},
		"a gateway's 404":   {answer(404, `{"message":"no route"}`), bmc.BadAddress},
		"a failure":         {answer(200, `{"error":{"code":5}}`), bmc.Refused},
	} {
		hook, target := start(t, "rpc+http")
		instead(hook, "setBootDevice", test.does)
		wantFault(t, open(target).SetBoot(t.Context(), pxe), test.fault)
		if err := open(target).ClearBoot(t.Context()); (err == nil) != (test.fault == bmc.Unsupported) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestStatus_IsOneRequestAndGuessesNothing(t *testing.T) {
	t.Parallel()
	for result, power := range map[string]hardware.PowerState{"ON": hardware.PowerOn, "off": hardware.PowerOff, "no connection": hardware.PowerUnknown} {
		hook, target := start(t, "rpc+http")
		instead(hook, "getPowerState", answer(200, `{"result":"`+result+`","error":{"code":0,"message":""}}`))
		status, err := open(target).Status(t.Context())
		if requests, _ := hook.Requests(); err != nil || status != (bmc.Status{Power: power, Health: hardware.HealthUnknown}) || requests != 1 {
			t.Errorf("%s: got %+v, %v in %d requests", result, status, err, requests)
		}
	}
	hook, target := start(t, "rpc+http")
	for _, body := range []string{`{}`, `{"result":true}`, `{"host":"other","result":"off"}`, `<html>`} {
		instead(hook, "getPowerState", answer(200, body))
		_, err := open(target).Status(t.Context())
		wantFault(t, err, bmc.BadReply)
	}
}

func TestWrite_IsSentOnceUnlessItWasTurnedAway(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		does  handler
		fault bmc.Fault
	}{
		"lost reply":        {func(http.ResponseWriter, *http.Request, func()) { panic(http.ErrAbortHandler) }, bmc.ReplyLost},
		"failure":           {answer(500, `{"error":{"code":1}}`), bmc.ReplyLost},
		"gateway":           {answer(503, ""), bmc.ReplyLost},
		"queued":            {answer(202, "{}"), bmc.ReplyLost},
		"redirect":          {answer(307, ""), bmc.ReplyLost},
		"empty":             {answer(200, ""), bmc.ReplyLost},
		"null":              {answer(200, "null"), bmc.ReplyLost},
		"error, no code":    {answer(200, `{"error":{"message":"failed"}}`), bmc.ReplyLost},
		"the PDU timed out": {answer(200, `{"error":{"code":1,"message":"SNMP timeout"}}`), bmc.ReplyLost},
		"error as text":     {answer(200, `{"error":"failed"}`), bmc.ReplyLost},
		"another machine":   {answer(200, `{"host":"other"}`), bmc.ReplyLost},
		"huge":              {answer(200, "{}"+strings.Repeat(" ", 1<<20)), bmc.ReplyLost},
		"refused":           {answer(200, `{"error":{"code":1,"message":"no\n\u009b2J `+rpctest.Secret+`"}}`), bmc.Refused},
		"bad request":       {answer(400, ""), bmc.Refused},
		"no rights":         {answer(403, ""), bmc.LoginRefused},
		"rate limit":        {answer(429, ""), bmc.Unreachable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook, target := start(t, "rpc+http")
			var sent, checked atomic.Int64
			target.BeforeWrite = func(context.Context) error { checked.Add(1); return nil }
			instead(hook, "setPowerState", func(w http.ResponseWriter, r *http.Request, do func()) { sent.Add(1); test.does(w, r, do) })
			wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), test.fault)
			if (sent.Load() == 1) == (test.fault == bmc.Unreachable) || checked.Load() != sent.Load() {
				t.Errorf("it was sent %d times after %d checks", sent.Load(), checked.Load())
			}
		})
	}
}

func TestBeforeWrite_StopsEachWrite(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	fenced := errors.New("fenced")
	target.BeforeWrite = func(context.Context) error { return fenced }
	conn, ctx := open(target), t.Context()
	errs := []error{conn.SetBoot(ctx, pxe), conn.ClearBoot(ctx), conn.SetPower(ctx, bmc.TurnOn)}
	hook.Change(outlet, func(m *rpctest.Machine) { m.On = true })
	for i, err := range append(errs, conn.SetPower(ctx, bmc.ShutDown), conn.SetPower(ctx, bmc.CutPower)) {
		if !errors.Is(err, fenced) || bmc.FaultOf(err) != 0 {
			t.Errorf("write %d: got %v", i, err)
		}
	}
	want(t, hook.Machine(outlet).Writes)
}

func TestHang_EndsWithTheTimeoutOrTheContext(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	instead(hook, "getPowerState", func(_ http.ResponseWriter, r *http.Request, _ func()) { <-r.Context().Done() })
	_, err := drivers.NewDialer(50*time.Millisecond, 0).Open(target).Status(t.Context())
	wantFault(t, err, bmc.Unreachable)

	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	instead(hook, "getPowerState", func(_ http.ResponseWriter, r *http.Request, _ func()) { cancel(interrupted); <-r.Context().Done() })
	if err := open(target).SetPower(ctx, bmc.TurnOn); !errors.Is(err, interrupted) {
		t.Errorf("got %v", err)
	}
}

func TestSecret_AWrongOneIsTriedTwice(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc+http")
	target.Credentials.Password = "wrong"
	dialer := drivers.NewDialer(time.Minute, 0)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { wantFault(t, dialer.Open(target).SetPower(t.Context(), bmc.TurnOn), bmc.LoginRefused) })
	}
	all.Wait()
	if _, refused := hook.Requests(); refused != 2 {
		t.Errorf("got %d refused signatures", refused)
	}
}

func TestTLS_FollowsTheCredentials(t *testing.T) {
	t.Parallel()
	hook, target := start(t, "rpc")
	wantFault(t, open(target).ClearBoot(t.Context()), bmc.Untrusted)
	target.Credentials.TrustOnFirstUse, target.Profile.CertificateSHA256 = true, "another"
	wantFault(t, open(target).ClearBoot(t.Context()), bmc.Untrusted)
	if requests, _ := hook.Requests(); requests != 0 {
		t.Errorf("%d requests got through", requests)
	}
	target.Profile = hardware.Profile{}
	found, err := open(target).Describe(t.Context())
	if target.Profile = found.Profile; err != nil || found.Profile.CertificateSHA256 == "" {
		t.Fatalf("got %+v, %v", found, err)
	}
	ok(t, open(target).SetPower(t.Context(), bmc.TurnOn))
	want(t, hook.Machine(outlet).Boots, "disk")
}
