package redfish_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const ownSerial = "OWN-1"

var errOtherMachine = errors.New("another machine answers")

func expectOwnSerial(found hardware.Identity) error {
	if found.Serial != ownSerial {
		return errOtherMachine
	}
	return nil
}

// pair is two BMCs with one login and one certificate, and a target that expects the first.
type pair struct {
	fleet      *bmcsim.Fleet
	own, other *bmcsim.BMC
	target     bmc.Target
}

// newPair starts two machines that are off, each with a network boot set.
func newPair(t *testing.T, opts bmcsim.Options, faults bmcsim.Faults) *pair {
	t.Helper()
	p := &pair{fleet: simtest.Start(t, opts)}
	p.own = simtest.Add(t, p.fleet, bmcsim.Machine{SerialNumber: ownSerial, Faults: faults})
	faults.BusyWrites, faults.StaleETags = 0, 0
	p.other = simtest.Add(t, p.fleet, bmcsim.Machine{Faults: faults})
	p.own.SetOverride(oncePXE)
	p.other.SetOverride(oncePXE)
	p.target = bmc.Target{
		Address:       must(bmc.ParseAddress(p.own.Address())),
		Credentials:   bmc.Credentials{Username: p.fleet.Username(), Password: p.fleet.Password(), CACertPEM: p.fleet.CACertPEM()},
		CheckIdentity: expectOwnSerial,
	}
	return p
}

func (p *pair) swap() { p.fleet.SwapAddresses(p.own, p.other) }

func (p *pair) wantStopped(t *testing.T, err error) {
	t.Helper()
	if err != errOtherMachine || len(p.other.Writes()) > 0 { //nolint:errorlint // Nothing may wrap it.
		t.Errorf("got %v, and the other machine got %q", err, simtest.Writes(p.other))
	}
}

var everyWrite = map[string]func(context.Context, *bmc.Conn) error{
	"power":      func(ctx context.Context, c *bmc.Conn) error { return c.SetPower(ctx, bmc.TurnOn) },
	"clear boot": func(ctx context.Context, c *bmc.Conn) error { return c.ClearBoot(ctx) },
	"set boot": func(ctx context.Context, c *bmc.Conn) error {
		return c.SetBoot(ctx, bmc.Boot{Device: hardware.BootHTTP})
	},
	"media":   func(ctx context.Context, c *bmc.Conn) error { return c.InsertMedia(ctx, olderImage) },
	"locator": func(ctx context.Context, c *bmc.Conn) error { _, err := c.SetLocator(ctx, true); return err },
}

func TestCheckIdentity_StopsARetryThatWouldReachAnotherMachine(t *testing.T) {
	t.Parallel()
	var group sync.WaitGroup // Each case waits out a 503, so all run at once.
	for kind, test := range map[string]struct{ sessions, noKeepAlive bool }{
		"basic": {}, "session": {sessions: true}, "no keep-alive": {noKeepAlive: true}, "both": {true, true},
	} {
		for name, write := range everyWrite {
			group.Go(func() {
				t.Run(kind+"/"+name, func(t *testing.T) {
					var p *pair
					var once sync.Once
					opts := bmcsim.Options{NoKeepAlive: test.noKeepAlive, OnWrite: func(*bmcsim.BMC, bmcsim.Write) { once.Do(p.swap) }}
					p = newPair(t, opts, bmcsim.Faults{BusyWrites: 1, RefusesBasicAuth: test.sessions})
					p.wantStopped(t, write(t.Context(), open(p.target)))
					if writes := p.own.Writes(); len(writes) != 1 || writes[0].Status != http.StatusServiceUnavailable {
						t.Errorf("the first try: got %+v", writes)
					}
				})
			})
		}
	}
	group.Wait()
}

func TestCheckIdentity_StopsAWriteOnAConnectionThatAnotherConnOpened(t *testing.T) {
	t.Parallel()
	for name, write := range everyWrite {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, dialer := newPair(t, bmcsim.Options{}, bmcsim.Faults{}), drivers.NewDialer(timeout, 0)
			conn := dialer.Open(p.target)
			must(conn.Status(t.Context()))
			p.swap()
			neighbour := p.target
			neighbour.CheckIdentity = nil
			must(dialer.Open(neighbour).Status(t.Context()))
			p.wantStopped(t, write(t.Context(), conn))
		})
	}
}

func TestCheckIdentity_StopsAWriteWhenTheAddressMovesAfterTheCheck(t *testing.T) {
	t.Parallel()
	p := newPair(t, bmcsim.Options{}, bmcsim.Faults{})
	var once sync.Once
	p.target.BeforeWrite = func(context.Context) error { once.Do(p.swap); return nil }
	err := open(p.target).SetPower(t.Context(), bmc.TurnOn)
	if bmc.FaultOf(err) == bmc.ReplyLost {
		err = errOtherMachine // It went into the old connection before the client saw that close.
	}
	p.wantStopped(t, err)
}

func TestCheckIdentity_CostsARequestOnlyWithoutKeepAlive(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		faults      bmcsim.Faults
		noKeepAlive bool
	}{
		"plain":          {},
		"session":        {faults: bmcsim.Faults{RefusesBasicAuth: true}},
		"parallel reads": {faults: bmcsim.Faults{NoExpand: true}},
		"stale ETag":     {faults: bmcsim.Faults{StaleETags: 1}},
		"no keep-alive":  {noKeepAlive: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := func(check func(hardware.Identity) error) *bmcsim.BMC {
				p := newPair(t, bmcsim.Options{NoKeepAlive: test.noKeepAlive}, test.faults)
				p.target.CheckIdentity = check
				conn := open(p.target)
				for _, step := range []string{"clear boot", "media", "set boot", "locator", "power"} {
					wantFault(t, everyWrite[step](t.Context(), conn), 0, "")
				}
				return p.own
			}
			unchecked, checked := run(nil), run(expectOwnSerial)
			want := unchecked.RequestCount()
			if test.noKeepAlive {
				want += len(unchecked.Writes())
			}
			if checked.RequestCount() != want || !slices.Equal(simtest.Writes(checked), simtest.Writes(unchecked)) {
				t.Errorf("got %q in %d requests, want %q in %d", simtest.Writes(checked), checked.RequestCount(), simtest.Writes(unchecked), want)
			}
		})
	}
}

func TestCheckIdentity_CostsNothingWhenConnsShareABMC(t *testing.T) {
	t.Parallel()
	const conns = 12
	p, dialer := newPair(t, bmcsim.Options{}, bmcsim.Faults{IgnoresResets: true}), drivers.NewDialer(timeout, 0)
	p.target.Profile.SystemPath = bmcsim.SystemPath
	var group sync.WaitGroup
	for range conns {
		group.Go(func() {
			if err := dialer.Open(p.target).SetPower(t.Context(), bmc.TurnOn); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if len(p.own.Writes()) != conns || p.own.RequestCount() != 2*conns || p.own.Connections() > 4 {
		t.Errorf("%d writes in %d requests on %d connections", len(p.own.Writes()), p.own.RequestCount(), p.own.Connections())
	}
}

func TestCheckIdentity_SendsNothingIfTheIdentityCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply http.HandlerFunc
		fault bmc.Fault
	}{
		"another system path": {answer(404, ""), bmc.BadAddress},
		"server error":        {answer(500, ""), bmc.Unreachable},
		"busy":                {answer(503, "", "Retry-After", "0"), bmc.Unreachable},
		"dropped":             {dropConnection, bmc.Unreachable},
		"web page":            {answer(200, "<html>"), bmc.BadReply},
		"only an error":       {answer(200, `{"error": {}}`), bmc.BadReply},
		"redirect":            {answer(307, "", "Location", scriptedPath+"/"), bmc.BadReply},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var reads atomic.Int32
			target := scripted(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Connection", "close")
				switch {
				case r.Method != http.MethodGet:
					t.Errorf("got %s %s", r.Method, r.URL)
				case reads.Add(1) == 1:
					_, _ = io.WriteString(w, scriptedSystem)
				default:
					test.reply(w, r)
				}
			})
			target.CheckIdentity = func(hardware.Identity) error { return nil }
			wantFault(t, open(target).SetPower(t.Context(), bmc.TurnOn), test.fault, "power the machine on")
		})
	}
}

func TestCheckIdentity_WritesToABMCThatClosesConnectionsUnannounced(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := must(io.ReadAll(r.Body)); r.Method == http.MethodGet {
			_, _ = io.WriteString(w, scriptedSystem)
		} else if string(body) == `{"ResetType":"On"}` {
			writes.Add(1)
		}
	}))
	closed := make(chan struct{}, 16)
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateIdle:
			_ = conn.(*net.TCPConn).CloseWrite()
		case http.StateClosed:
			closed <- struct{}{}
		default:
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	conn := open(bmc.Target{
		Address:       must(bmc.ParseAddress("redfish+" + server.URL + scriptedPath)),
		CheckIdentity: func(hardware.Identity) error { return nil },
		// Each try waits until the client has seen the previous read's connection close.
		BeforeWrite: func(context.Context) error { <-closed; return nil },
	})
	if wantFault(t, conn.SetPower(t.Context(), bmc.TurnOn), 0, ""); writes.Load() != 1 {
		t.Errorf("%d resets", writes.Load())
	}
}
