package ipmi

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

var (
	errNoReply   = errors.New("no answer")
	errMalformed = errors.New("its answer is malformed")
)

// socket stands between go-ipmi and the network. go-ipmi takes any datagram for the reply, and
// parses it in a goroutine of its own, where a panic would end the provider.
type socket struct {
	net.Conn

	// These are for the exchange that is under way.
	ctx       context.Context
	accepts   func(datagram []byte) bool
	malformed bool
}

// Dial makes the socket go-ipmi's proxy.
func (s *socket) Dial(_, _ string) (net.Conn, error) { return s, nil }

// Read returns the next datagram that is accepted, or errNoReply when the wait is over.
func (s *socket) Read(buffer []byte) (int, error) {
	defer context.AfterFunc(s.ctx, func() { _ = s.SetReadDeadline(time.Now()) })()
	for s.ctx.Err() == nil {
		n, err := s.Conn.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = s.SetReadDeadline(time.Time{})
			continue
		}
		if err != nil {
			return 0, err
		}
		accepted := false
		if catchPanic(func() error { accepted = s.accepts(buffer[:n:n]); return nil }) != nil {
			s.malformed = true
		}
		if accepted {
			return n, nil
		}
	}
	return 0, errNoReply
}

// exchange runs a call that sends one datagram and reads its reply. The call's context never
// ends, as go-ipmi would leave its goroutine behind: it is the socket that stops waiting.
func (s *socket) exchange(ctx context.Context, wait time.Duration, accepts func([]byte) bool, call func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	s.ctx, s.accepts, s.malformed = waiting, accepts, false
	err := catchPanic(func() error { return call(context.WithoutCancel(ctx)) })
	if errors.Is(err, errNoReply) && s.malformed {
		return errors.Join(errNoReply, errMalformed)
	}
	return err
}

// catchPanic runs one of go-ipmi's parsers, which trust the lengths that they are given.
func catchPanic(parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return parse()
}
