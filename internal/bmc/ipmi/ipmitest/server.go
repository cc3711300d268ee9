package ipmitest

import (
	"context"
	"encoding/binary"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/transport/udp"
	"github.com/bougou/go-ipmi/pkg/types"
)

// Server is go-ipmi's BMC, in front of a machine that treats its boot flags as the specification says.
type Server struct {
	BMC  *bmc.BMC
	conn *udp.Conn

	mu    sync.Mutex
	state State
}

// State is all that a test can see and change of a Server.
type State struct {
	Faults Faults

	On    bool
	Boots []string
	GUID  [16]byte
	FRU   []byte
	// Options holds the boot options, by number.
	Options map[byte][]byte
	// Readings holds the replies for sensors, by number.
	Readings map[byte][]byte
	LogIDs   []uint16

	// Commands are those received in sessions. Logins counts the attempts, and Suites lists each one's authentication algorithm.
	Commands []types.Command
	Logins   int
	Suites   []byte

	// Answer, if set, can replace the reply to a command after it has been carried out.
	Answer func(command types.Command, request, reply []byte, code types.CompletionCode) ([]byte, types.CompletionCode)
	// Tamper, if set, changes each datagram that is sent. Nil loses it.
	Tamper func(datagram []byte) []byte

	startDevice byte
}

// Start serves a BMC until the test ends.
func Start(t testing.TB, options ...bmc.Option) *Server {
	t.Helper()
	conn, err := udp.Listen("127.0.0.1:0")
	must(t, err)
	s := &Server{conn: conn, BMC: bmc.New(bmc.DeviceInfo{FirmwareMajor: 9, FirmwareMinor: 8, IPMIVersion: 0x20}, guid, mock.New(), options...)}
	s.state = State{
		GUID: guid, FRU: FRU(t, "Acme", "R100", Serial), Options: map[byte][]byte{3: {0}, 4: {0, 0}, 5: make([]byte, 5)},
		Readings: map[byte][]byte{1: {83, 0xc0, 0xc0}, 2: {0, 0xc0, 0x03, 0x80}},
	}
	for n := range uint16(LogLength) {
		s.state.LogIDs = append(s.state.LogIDs, n+1)
	}
	for _, record := range sensorRecords() {
		must(t, s.BMC.HAL().Storage().SDR().Write(t.Context(), uint16(record[0]), record))
	}
	must(t, s.BMC.Users.Upsert(2, func(user *bmc.User) error {
		user.Name, user.Enabled = Username, true
		user.SetPassword([]byte(Password))
		user.ChannelAccess = map[uint8]bmc.UserChannelAccess{1: {MaxPrivilege: bmc.PrivilegeLevelAdministrator, Enabled: true}}
		return nil
	}))
	registry := handlers.NewRegistry()
	registry.Use(s.intercept)
	handlers.RegisterAllHandlers(registry)
	for command, handle := range machineCommands {
		registry.RegisterFunc(command, func(_ context.Context, _ *handlers.HandlerContext, request []byte) ([]byte, types.CompletionCode, error) {
			reply, code := handle(&s.state, request)
			return reply, code, nil
		})
	}
	serving := server.NewServer(s.BMC, tap{conn, s}, server.WithHandlerRegistry(registry))
	go func() { _ = serving.Serve(t.Context()) }()
	t.Cleanup(func() { _ = serving.Close() })
	return s
}

func (s *Server) intercept(next handlers.Handler) handlers.Handler {
	return handlers.HandlerFunc(func(ctx context.Context, call *handlers.HandlerContext, request []byte) (reply []byte, code types.CompletionCode, err error) {
		s.With(func(state *State) {
			if code = state.refusal(call.Command); code == 0 {
				reply, code, err = next.Handle(ctx, call, request)
			}
			if call.Command == types.CommandGetDeviceID && state.Faults.Supermicro {
				binary.LittleEndian.PutUint16(reply[6:], types.OEM_SUPERMICRO)
			}
			if call.Session == nil {
				return
			}
			if state.Commands = append(state.Commands, call.Command); state.Answer != nil {
				reply, code = state.Answer(call.Command, request, reply, code)
			}
		})
		return reply, code, err
	})
}

// tap watches the logins and tampers with the replies.
type tap struct {
	*udp.Conn
	server *Server
}

func (w tap) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, from, err := w.Conn.ReadFrom(buffer)
	if n > 28 && buffer[4] == byte(types.AuthTypeRMCPPlus) {
		w.server.With(func(state *State) {
			if payload := types.PayloadType(buffer[5]); payload == types.PayloadTypeRmcpOpenSessionRequest {
				state.Suites = append(state.Suites, buffer[28])
			} else if payload == types.PayloadTypeRAKPMessage1 {
				state.Logins++
			}
		})
	}
	return n, from, err
}

func (w tap) WriteTo(datagram []byte, to net.Addr) (int, error) {
	w.server.With(func(state *State) {
		if state.Tamper != nil {
			datagram = state.Tamper(slices.Clone(datagram))
		}
	})
	if datagram == nil {
		return 0, nil
	}
	return w.Conn.WriteTo(datagram, to)
}

// With reads or changes the state while the BMC stands still.
func (s *Server) With(use func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.state)
}

// Count returns how often a command was received.
func (s *Server) Count(command types.Command) (n int) {
	s.With(func(state *State) {
		n = len(slices.DeleteFunc(slices.Clone(state.Commands), func(c types.Command) bool { return c != command }))
	})
	return n
}

// Address implements Machine.
func (s *Server) Address() string { return "ipmi://" + s.conn.LocalAddr().String() }

// On implements Machine.
func (s *Server) On() (on bool) {
	s.With(func(state *State) { on = state.On })
	return on
}

// Boots implements Machine.
func (s *Server) Boots() (boots []string) {
	s.With(func(state *State) { boots = slices.Clone(state.Boots) })
	return boots
}

// PullPlug implements Machine.
func (s *Server) PullPlug() { s.With(func(state *State) { state.On = false }) }
