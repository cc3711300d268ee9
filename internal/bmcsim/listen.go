package bmcsim

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"
)

// listen waits for a port that is taken. A child process has a copy of each socket until it has started, so one that was just closed can linger.
func listen(host, port string) (net.Listener, error) {
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(time.Millisecond) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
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
	if err := b.installVM(); err != nil {
		return err
	}
	listener, err := listen(loopback, "0")
	if err != nil {
		return err
	}
	p := &port{Listener: listener}
	p.owner.Store(b)
	b.port.Store(p)
	b.certificates = map[certificateKind]tls.Certificate{}
	b.server = newServer(serveConnection)
	b.server.ConnContext = withConnection
	b.server.SetKeepAlivesEnabled(!b.fleet.opts.NoKeepAlive)
	go b.server.Serve(p) //nolint:errcheck // Ends when it is closed.
	return nil
}

func (b *BMC) close() error {
	b.mu.Lock()
	b.closed = true
	for _, s := range b.systems {
		s.endStartup()
		s.endApplying()
		s.syncErases()
		s.cancelChange()
	}
	for _, f := range b.flashes {
		f.cancel()
	}
	b.syncOS()
	b.stopVM()
	b.os.ownPort.release()
	b.dropConnections()
	err := b.os.err
	b.unlock()
	if b.server != nil {
		_ = b.server.Close()
	}
	b.startups.Wait()
	return err
}

func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
