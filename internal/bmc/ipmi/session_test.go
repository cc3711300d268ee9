package ipmi

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
)

func TestLogin_TriesSuite17Then3AndNothingWeaker(t *testing.T) {
	t.Parallel()
	const sha256, sha1 = "\x03", "\x01"
	for offered, op := range map[types.CipherSuiteID]string{17: sha256, 3: sha256 + sha1, 0: sha256 + sha1} {
		server := ipmitest.Start(t, ipmibmc.WithCipherSuites([]types.CipherSuiteID{offered}))
		if err := connect(t, server, longTimeout).status(t.Context()); offered == 0 {
			wantFault(t, err, bmc.Unsupported, "cipher suite 17 or 3")
		} else {
			must(t, err)
		}
		server.With(func(s *state) { want(t, "algorithms", string(slices.Compact(s.Suites)), op) })
	}
}

func TestLogin_RefusesASessionThatTheBMCLeavesUnencrypted(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	server.With(func(s *state) {
		s.Tamper = func(datagram []byte) []byte {
			if hasPayload(types.PayloadTypeRmcpOpenSessionResponse)(datagram) {
				datagram[48] = 0
			}
			return datagram
		}
	})
	wantFault(t, connect(t, server, longTimeout).status(t.Context()), bmc.Unsupported, "cipher suite")
	server.With(func(s *state) { want(t, "logins", s.Logins, 0) })
}

func TestLogin_WrongCredentialsAreTriedOnce(t *testing.T) {
	onEachKind(t, func(t *testing.T, machine ipmitest.Machine, _ *fixture) {
		for phrase, login := range map[string]bmc.Credentials{
			"the password is wrong": {Username: ipmitest.Username, Password: ipmitest.Password + "!"},
			`log in as "nobody"`:    {Username: "nobody", Password: ipmitest.Password},
			"at most 20":            {Username: ipmitest.Username, Password: ipmitest.Password + ipmitest.Password},
		} {
			r := connect(t, machine, longTimeout, func(target *bmc.Target) { target.Credentials = login })
			var all sync.WaitGroup
			errs := make([]error, 6)
			for i := range errs {
				conn := r.dialer.Open(r.target)
				all.Go(func() { _, errs[i] = conn.Status(t.Context()) })
			}
			all.Wait()
			for _, err := range errs {
				wantFault(t, err, bmc.LoginRefused, phrase)
			}
		}
		if server, counts := machine.(*ipmitest.Server); counts {
			server.With(func(s *state) { want(t, "logins", s.Logins, 2) })
		}
	})
}

func TestLogin_DoesNotNameAUserThatIsThePassword(t *testing.T) {
	t.Parallel()
	r := connect(t, ipmitest.Start(t), longTimeout, func(target *bmc.Target) {
		target.Credentials = bmc.Credentials{Username: "ADMIN", Password: "ADMIN"}
	})
	wantFault(t, r.status(t.Context()), bmc.LoginRefused, "log in as the configured user")
}

func TestLogin_AnOperatorWillDo(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	must(t, server.BMC.Users.Update(2, func(user *ipmibmc.User) error {
		user.ChannelAccess[1] = ipmibmc.UserChannelAccess{MaxPrivilege: ipmibmc.PrivilegeLevelOperator, Enabled: true}
		return nil
	}))
	found, err := connect(t, server, longTimeout).Describe(t.Context())
	must(t, err)
	must(t, connect(t, server, longTimeout, func(target *bmc.Target) { target.Profile = found.Profile }).SetPower(t.Context(), bmc.TurnOn))
	server.With(func(s *state) { want(t, "logins", s.Logins, 3) })
}

func TestSession_PollsInOneRequestAndIsClosedOnce(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	r := connect(t, server, longTimeout)
	must(t, r.status(t.Context()))
	server.With(func(s *state) { s.Commands = nil })
	must(t, r.status(t.Context()))
	server.With(func(s *state) { want(t, "requests", len(s.Commands), 1) })

	r.driver.session.answeredAt = time.Now().Add(-time.Minute)
	must(t, errors.Join(r.status(t.Context()), r.Close(t.Context()), r.Close(t.Context())))
	server.With(func(s *state) { want(t, "logins", s.Logins, 2) })
	want(t, "logouts", server.Count(types.CommandCloseSession), 2)
	want(t, "open sessions", server.BMC.Sessions.Count(), 0)
}

func TestSession_ReopenedOnAnotherMachineWritesNothing(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	r := connect(t, server, longTimeout)
	before, err := r.Status(t.Context())
	must(t, err)
	must(t, server.BMC.Sessions.Close(r.driver.session.id))
	server.With(func(s *state) { s.GUID[15]++ })
	wantFault(t, r.SetPower(t.Context(), bmc.TurnOn), bmc.Refused, "a different machine")
	wantBoots(t, server)
	after, err := r.Status(t.Context())
	must(t, err)
	want(t, "contradicts", after.Identity.Contradicts(before.Identity), true)
}

func TestSilence_EndsAtTheTimeoutOrOnCancellation(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	open := connect(t, server, time.Hour)
	must(t, open.status(t.Context()))
	server.With(func(s *state) { s.Tamper = func([]byte) []byte { return nil } })
	wantFault(t, connect(t, server, 300*time.Millisecond).status(t.Context()), bmc.Unreachable, "no answer within 300ms")
	for _, r := range []*fixture{open, connect(t, server, time.Hour)} {
		cause := errors.New("interrupted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, cause)
		want(t, "error", r.status(ctx), cause)
		cancel()
	}
}

func TestBadReplies_DamagedDatagramsArePassedOver(t *testing.T) {
	t.Parallel()
	server := ipmitest.Start(t)
	r := connect(t, server, shortTimeout)
	must(t, r.status(t.Context()))
	server.With(func(s *state) {
		// A payload that is shorter than a cipher block.
		s.Tamper = func(datagram []byte) []byte { datagram[14], datagram[15] = 3, 0; return datagram }
	})
	wantFault(t, r.status(t.Context()), bmc.BadReply, "malformed")
}

func TestBadReplies_RandomContentGivesAnAnswerOrAFault(t *testing.T) {
	t.Parallel()
	server, random := ipmitest.Start(t), rand.New(rand.NewPCG(1, 2))
	server.With(func(s *state) {
		s.Answer = func(_ types.Command, _, reply []byte, cc code) ([]byte, code) {
			if len(reply) > 0 && random.IntN(4) == 0 {
				reply[random.IntN(len(reply))] = byte(random.Uint32())
				reply = reply[:len(reply)-random.IntN(2)*random.IntN(len(reply)+1)]
			}
			return reply, cc
		}
	})
	for range 100 {
		r := connect(t, server, longTimeout)
		_, describeErr := r.Describe(t.Context())
		_, healthErr := r.Health(t.Context())
		_, pendingErr := r.BootPending(t.Context())
		for _, err := range []error{describeErr, healthErr, pendingErr, r.Close(t.Context())} {
			if err != nil && bmc.FaultOf(err) == 0 {
				t.Fatalf("got %v, want a fault", err)
			}
		}
	}
}
