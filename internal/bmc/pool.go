package bmc

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// ErrConnClosed is returned by RoundTripOn when the connection is gone. Nothing was sent.
var ErrConnClosed = errors.New("the connection has closed")

// pool holds the kept-alive HTTP connections to one BMC. net/http's own pool cannot be asked for
// a particular connection, so each slot has an http.Transport that keeps only one.
type pool [maxRequestsPerBMC]HTTPSlot

// HTTPSlot carries one request at a time, on one connection that it reopens when need be.
type HTTPSlot struct {
	pool      *pool
	inUse     semaphore
	transport func() *http.Transport
	// forwarded says that the connection ends at a proxy, which may send each request elsewhere.
	forwarded bool
	// conn is the connection of the latest request, unless that is known to have closed.
	conn net.Conn
}

// ConnID identifies one connection, which reaches one BMC for as long as it is open.
// The zero value identifies none.
type ConnID struct {
	slot *HTTPSlot
	conn net.Conn
}

func newPool(newTransport func() *http.Transport, forwarded bool) *pool {
	p := new(pool)
	for i := range p {
		p[i] = HTTPSlot{pool: p, inUse: make(semaphore, 1), transport: sync.OnceValue(newTransport), forwarded: forwarded}
	}
	return p
}

// acquire waits for the slot of the preferred connection, or else takes the first that is free.
// The caller holds one of the BMC's request slots, so one is always free.
func (p *pool) acquire(ctx context.Context, prefer ConnID) (*HTTPSlot, error) {
	if slot := prefer.slot; slot != nil && slot.pool == p {
		return slot, slot.inUse.acquire(ctx)
	}
	for i := 0; ; i = (i + 1) % len(p) {
		if p[i].inUse.tryAcquire() {
			return &p[i], nil
		}
	}
}

func (p *pool) closeIdleConnections() {
	for i := range p {
		p[i].transport().CloseIdleConnections()
	}
}

// ConnID returns the connection of the latest request, or zero if that cannot be used again.
func (s *HTTPSlot) ConnID() ConnID {
	if s.conn == nil {
		return ConnID{}
	}
	return ConnID{s, s.conn}
}

// RoundTrip sends a request on the slot's connection, or on a new one.
func (s *HTTPSlot) RoundTrip(req *http.Request) (*http.Response, error) {
	return s.roundTrip(req, func(net.Conn) bool { return true })
}

// RoundTripOn sends a request only on the given connection, or on another that is ready before
// the deadline. With a zero deadline no other will do. Otherwise it fails with ErrConnClosed.
func (s *HTTPSlot) RoundTripOn(req *http.Request, id ConnID, deadline time.Time) (*http.Response, error) {
	if deadline.IsZero() {
		req = req.WithContext(context.WithValue(req.Context(), noDialKey{}, true))
	}
	return s.roundTrip(req, func(conn net.Conn) bool { return conn == id.conn || time.Now().Before(deadline) })
}

func (s *HTTPSlot) roundTrip(req *http.Request, allowed func(net.Conn) bool) (*http.Response, error) {
	var used net.Conn
	var refused bool
	// For HTTP/1.1, net/http calls GotConn on this goroutine before it writes a byte.
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if used = info.Conn; !allowed(used) {
			refused = true
			_ = used.Close()
		}
	}})
	response, err := s.transport().RoundTrip(req.WithContext(ctx))
	s.conn = nil
	switch {
	case err != nil && refused:
		return nil, ErrConnClosed
	case err == nil && !response.Close && !s.forwarded:
		s.conn = used
	}
	return response, err
}

type noDialKey struct{}

// dialFunc spares the BMC a handshake for a connection that RoundTripOn would refuse.
func dialFunc(dial func(ctx context.Context, network, address string) (net.Conn, error)) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if ctx.Value(noDialKey{}) != nil {
			return nil, ErrConnClosed
		}
		return dial(ctx, network, address)
	}
}
