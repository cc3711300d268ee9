package bmcsim

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
)

// port is an address, and the BMC that answers there now. It resets connections while that
// BMC is dead: a dead BMC keeps its port, which something else might take before it is revived.
type port struct {
	net.Listener
	owner atomic.Pointer[BMC]
}

func (p *port) Accept() (net.Conn, error) {
	for {
		conn, err := p.Listener.Accept()
		if err != nil {
			return nil, err
		}
		b := p.owner.Load()
		c := &connection{Conn: conn, bmc: b}
		switch {
		case !b.admit(c):
			abort(conn)
		case b.fleet.opts.PlainHTTP:
			return c, nil
		default:
			return tls.Server(c, &tls.Config{GetConfigForClient: b.handshake}), nil
		}
	}
}

// SwapAddresses gives each of two BMCs the other's address, as a DHCP server might. A request that
// is under way still gets its reply, so a hook may call this. All their connections then close.
func (f *Fleet) SwapAddresses(a, b *BMC) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a.port.Store(b.port.Swap(a.port.Load()))
	for _, moved := range []*BMC{a, b} {
		moved.port.Load().owner.Store(moved)
		moved.drainConnections()
	}
}

// connection stays with the BMC that accepted it.
type connection struct {
	net.Conn
	bmc *BMC

	// Guarded by the BMC's lock.
	busy, draining bool
}

func (c *connection) Close() error {
	c.bmc.mu.Lock()
	delete(c.bmc.connections, c)
	c.bmc.mu.Unlock()
	return c.Conn.Close()
}

// setBusy marks the start or the end of a request, and reports whether it is the connection's last.
func (c *connection) setBusy(busy bool) (last bool) {
	c.bmc.mu.Lock()
	defer c.bmc.mu.Unlock()
	c.busy = busy
	return c.draining
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func serveConnection(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connectionKey{}).(*connection)
	c.setBusy(true)
	answer := c.bmc.handle(w, r)
	if last := c.setBusy(false); last {
		w.Header().Set("Connection", "close")
	}
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	answer.send(w)
}

// admit counts a connection, and reports whether the BMC takes it.
func (b *BMC) admit(c *connection) bool {
	b.mu.Lock()
	defer b.unlock()
	b.record.connections++
	if b.faults.Dead || b.closed {
		return false
	}
	b.connections[c] = struct{}{}
	return true
}

func (b *BMC) dropConnections() {
	for c := range b.connections {
		abort(c.Conn)
	}
}

// drainConnections drops the idle connections, and closes the others after their reply.
func (b *BMC) drainConnections() {
	b.mu.Lock()
	defer b.unlock()
	for c := range b.connections {
		if c.draining = true; !c.busy {
			abort(c.Conn)
		}
	}
}
