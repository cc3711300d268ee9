package ipmi

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	longTimeout  = 30 * time.Second
	shortTimeout = 2 * time.Second
)

var pxe = bmc.Boot{Device: hardware.BootPXE}

type (
	state = ipmitest.State
	code  = types.CompletionCode
)

// fixture is a Conn, with the driver behind it for tests that must make time pass.
type fixture struct {
	*bmc.Conn
	driver *driver
	dialer *bmc.Dialer
	target bmc.Target
}

func connect(t *testing.T, machine ipmitest.Machine, timeout time.Duration, edits ...func(*bmc.Target)) *fixture {
	t.Helper()
	address, err := bmc.ParseAddress(machine.Address())
	must(t, err)
	r := &fixture{target: bmc.Target{Address: address, Credentials: bmc.Credentials{Username: ipmitest.Username, Password: ipmitest.Password}}}
	for _, edit := range edits {
		edit(&r.target)
	}
	r.dialer = bmc.NewDialer(bmc.Options{RequestTimeout: timeout, Drivers: map[bmc.Protocol]bmc.Factory{
		bmc.IPMI: func(target bmc.Target, transport *bmc.Transport) bmc.Driver {
			r.driver = New(target, transport).(*driver)
			return r.driver
		},
	}})
	r.Conn = r.dialer.Open(r.target)
	t.Cleanup(func() { _ = r.Close(t.Context()) })
	return r
}

func (r *fixture) status(ctx context.Context) error {
	_, err := r.Status(ctx)
	return err
}

func onEachKind(t *testing.T, test func(*testing.T, ipmitest.Machine, *fixture)) {
	t.Parallel()
	for name, start := range ipmitest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			machine := start(t)
			test(t, machine, connect(t, machine, longTimeout))
		})
	}
}

// answer replaces the replies to one command.
func answer(server *ipmitest.Server, command types.Command, edit func(request, reply []byte) ([]byte, code)) {
	server.With(func(s *state) {
		s.Answer = func(c types.Command, request, reply []byte, cc code) ([]byte, code) {
			if c != command {
				return reply, cc
			}
			return edit(request, reply)
		}
	})
}

// loseReplies loses the replies to the first n of a command.
func loseReplies(server *ipmitest.Server, command types.Command, n int) {
	server.With(func(s *state) {
		s.Tamper = func(datagram []byte) []byte {
			if n > 0 && len(s.Commands) > 0 && s.Commands[len(s.Commands)-1] == command {
				n--
				return nil
			}
			return datagram
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %+v, want %+v", what, got, wanted)
	}
}

func wantBoots(t *testing.T, machine ipmitest.Machine, boots ...string) {
	t.Helper()
	if got := machine.Boots(); !slices.Equal(got, boots) {
		t.Errorf("the machine booted from %q, want %q", got, boots)
	}
}

func wantFault(t *testing.T, err error, fault bmc.Fault, phrase string) {
	t.Helper()
	if bmc.FaultOf(err) != fault || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), ipmitest.Password) {
		t.Fatalf("got fault %d, %v; want fault %d with %q and no password", bmc.FaultOf(err), err, fault, phrase)
	}
}
