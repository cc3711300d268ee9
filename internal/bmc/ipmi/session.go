package ipmi

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"
)

// The bytes of a datagram that say what it holds.
const (
	formatAt, formatV15, formatV20 = 4, 0x00, 0x06
	payloadAt, encryptedCommand    = 5, 0xc0 // encrypted and authenticated
)

var (
	errOnlyV15   = errors.New("it speaks only IPMI 1.5, which has no encryption")
	errWeakSuite = errors.New("it accepts neither cipher suite 17 nor 3")
)

// capabilitiesRequest is Get Channel Authentication Capabilities in the IPMI 1.5 form that every BMC answers.
var capabilitiesRequest = []byte{6, 0, 0xff, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0x20, 0x18, 0xc8, 0x81, 0, 0x38, 0x8e, 4, 0xb5}

// session is one RMCP+ session. It takes go-ipmi through the login step by step: Connect would try a
// wrong password once for each cipher suite, hide why it failed, and start a goroutine.
type session struct {
	socket *socket
	client *client.Client
	id     uint32

	answeredAt time.Time
	systemInfo *systemInfo
}

func (d *driver) dial(ctx context.Context, suite types.CipherSuiteID, level types.PrivilegeLevel) (*session, error) {
	c, err := client.NewClient("", 0, d.target.Credentials.Username, d.target.Credentials.Password)
	if err != nil {
		return nil, err
	}
	conn, err := d.transport.Dial(ctx, "udp")
	if err != nil {
		return nil, err
	}
	s := &session{socket: &socket{Conn: conn}, client: c}
	c.WithUDPProxy(s.socket).WithRetry(0).WithTimeout(24 * time.Hour).WithCipherSuiteID(suite).WithMaxPrivilegeLevel(level)
	return s, nil
}

func hasPayload(payload types.PayloadType) func([]byte) bool {
	return func(datagram []byte) bool {
		return datagram[formatAt] == formatV20 && datagram[payloadAt] == byte(payload)
	}
}

// probe finds out whether anything there speaks IPMI 2.0.
func (s *session) probe(ctx context.Context, wait time.Duration) error {
	const codeAt, versionsAt = 20, 24
	isReply := func(datagram []byte) bool { return datagram[formatAt] == formatV15 && datagram[codeAt-1] == 0x38 }
	return s.socket.exchange(ctx, wait, isReply, func(context.Context) error {
		reply := make([]byte, 256)
		if _, err := s.socket.Write(capabilitiesRequest); err != nil {
			return err
		}
		if _, err := s.socket.Read(reply); err != nil {
			return err
		}
		if reply[codeAt] == codeInvalidField || reply[codeAt] == 0 && reply[versionsAt]&0x03 == 0x01 {
			return errOnlyV15
		}
		return nil
	})
}

// negotiate agrees on the cipher suite, before any credentials are used.
func (s *session) negotiate(ctx context.Context, wait time.Duration, suite types.CipherSuiteID) error {
	return s.socket.exchange(ctx, wait, hasPayload(types.PayloadTypeRmcpOpenSessionResponse), func(ctx context.Context) error {
		reply, err := s.client.OpenSession(ctx)
		var network *net.OpError
		if errors.Is(err, errNoReply) || errors.As(err, &network) || isFull(statusOf(err)) {
			return err
		}
		if err != nil {
			// Whatever the reply is, as OpenIPMI's refusal is too short to parse.
			return errWeakSuite
		}
		// go-ipmi would go on with whatever the reply names, even no encryption.
		auth, integrity, crypt, _ := types.GetCipherSuiteAlgorithms(suite)
		if types.AuthAlg(reply.AuthAlg) != auth || types.IntegrityAlg(reply.IntegrityAlg) != integrity || types.CryptAlg(reply.CryptAlg) != crypt {
			return errWeakSuite
		}
		s.id = reply.ManagedSystemSessionID
		return nil
	})
}

// authenticate is the one step that a BMC counts as a login.
func (s *session) authenticate(ctx context.Context, wait time.Duration) error {
	err := s.socket.exchange(ctx, wait, hasPayload(types.PayloadTypeRAKPMessage2), func(ctx context.Context) error {
		_, err := s.client.RAKPMessage1(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.socket.exchange(ctx, wait, hasPayload(types.PayloadTypeRAKPMessage4), func(ctx context.Context) error {
		_, err := s.client.RAKPMessage3(ctx)
		return err
	})
}

// setPrivilege takes the session, which starts with a user's rights, as high as the BMC allows.
func (s *session) setPrivilege(ctx context.Context, wait time.Duration, highest types.PrivilegeLevel) error {
	for level := highest; ; level-- {
		_, err := s.send(ctx, wait, request{command: types.CommandSetSessionPrivilegeLevel, data: []byte{byte(level)}})
		if codeOf(err) == 0 || level == types.PrivilegeLevelOperator {
			return err
		}
	}
}

// send sends a command once.
func (s *session) send(ctx context.Context, wait time.Duration, req request) (reply []byte, err error) {
	parses := func(datagram []byte) bool {
		if !hasPayload(encryptedCommand)(datagram) {
			return false
		}
		// If this is to panic, it does so here, where that is caught.
		_ = s.client.ParseRmcpResponse(ctx, datagram, req.command, &client.CommandRawResponse{})
		return true
	}
	err = s.socket.exchange(ctx, wait, parses, func(ctx context.Context) error {
		ctx = client.WithCommandContext(ctx, new(client.CommandContext).WithResponderLUN(req.lun))
		raw, err := s.client.RawCommand(ctx, req.command.NetFn, req.command.ID, req.data, req.command.Name)
		reply = raw.Response
		return err
	})
	if err == nil || codeOf(err) != 0 {
		s.answeredAt = time.Now()
	}
	if err == nil && len(reply) < req.minLength {
		return nil, errMalformed
	}
	return reply, err
}

func (s *session) close(ctx context.Context, wait time.Duration) error {
	_, err := s.send(ctx, wait, request{command: types.CommandCloseSession, data: binary.LittleEndian.AppendUint32(nil, s.id)})
	return errors.Join(err, s.socket.Close())
}
