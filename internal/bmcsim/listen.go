package bmcsim

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"
)

func listen(host, port string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
}

// newServer returns an HTTP/1.1 server that is silent about clients that
// reject its certificate or disconnect, since tests do both on purpose.
func newServer(handler http.HandlerFunc) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:           handler,
		Protocols:         protocols,
		ReadHeaderTimeout: 5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
}

// start opens the ports of the fleet's BMC number index.
func (b *BMC) start(index int) error {
	b.mu.Lock()
	defer b.unlock()
	if err := b.installOS(index); err != nil {
		return err
	}
	listener, err := listen(loopback, "0")
	if err != nil {
		return err
	}
	b.hostPort, b.certificates = listener.Addr().String(), map[certificateKind]tls.Certificate{}
	listener = gate{listener, b}
	if !b.fleet.opts.PlainHTTP {
		listener = tls.NewListener(listener, &tls.Config{GetConfigForClient: b.handshake})
	}
	b.server = newServer(b.serveHTTP)
	go b.server.Serve(listener) //nolint:errcheck // Ends when it is closed.
	return nil
}

func (b *BMC) close() error {
	b.mu.Lock()
	b.closed = true
	for _, s := range b.systems {
		s.cancelChange()
	}
	b.syncOS()
	b.os.ownPort.release()
	b.dropConnections()
	err := b.os.err
	b.unlock()
	if b.server != nil {
		_ = b.server.Close()
	}
	return err
}

// gate counts connections, and resets them while the BMC is dead. A dead BMC
// keeps its port, which something else might take before it is revived.
type gate struct {
	net.Listener
	bmc *BMC
}

func (g gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if g.bmc.admit(conn) {
			return admitted{conn, g.bmc}, nil
		}
		abort(conn)
	}
}

func (b *BMC) admit(conn net.Conn) bool {
	b.mu.Lock()
	defer b.unlock()
	b.record.connections++
	if b.faults.Dead || b.closed {
		return false
	}
	b.connections[conn] = struct{}{}
	return true
}

type admitted struct {
	net.Conn
	bmc *BMC
}

func (c admitted) Close() error {
	c.bmc.mu.Lock()
	delete(c.bmc.connections, c.Conn)
	c.bmc.mu.Unlock()
	return c.Conn.Close()
}

func (b *BMC) dropConnections() {
	for conn := range b.connections {
		abort(conn)
	}
}

func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
