package fileserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"
)

const (
	// greetingTimeout is how long a new connection has to send its first byte and finish any handshake.
	greetingTimeout = 30 * time.Second
	acceptPause     = 100 * time.Millisecond
	// tlsHandshake is the first byte of a TLS connection.
	tlsHandshake = 0x16
)

// listen binds the first free port of the range.
func (r portRange) listen(ctx context.Context) (tcp net.Listener, err error) {
	for port := int(r.first); port <= int(r.last); port++ {
		if tcp, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(r.host, strconv.Itoa(port))); err == nil {
			return tcp, nil
		}
	}
	if r.last > r.first {
		err = fmt.Errorf("every port from %d to %d failed. The last error was: %w", r.first, r.last, err)
	}
	return nil, fmt.Errorf("the file server cannot listen: %w. Stop the program that uses the port, or change `file_server.listen`. A range, such as \":8443-8450\", "+
		"lets several applies run at once", err)
}

// listener takes HTTP and HTTPS on one port.
type listener struct {
	net.Listener
	tls        *tls.Config
	handshakes *handshakes

	conns  chan net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func newListener(tcp net.Listener, config *tls.Config, handshakes *handshakes) *listener {
	l := &listener{Listener: tcp, tls: config, handshakes: handshakes, conns: make(chan net.Conn)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	go l.acceptAll()
	return l
}

func (l *listener) acceptAll() {
	for {
		switch conn, err := l.Listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			go l.handOver(conn)
		}
	}
}

// handOver has its own goroutine, so that a silent client holds up no other.
func (l *listener) handOver(tcp net.Conn) {
	stop := context.AfterFunc(l.ctx, func() { _ = tcp.Close() })
	defer stop()
	if conn, err := l.greet(tcp); err == nil {
		select {
		case l.conns <- conn:
			return
		case <-l.ctx.Done():
		}
	}
	_ = tcp.Close()
}

func (l *listener) greet(tcp net.Conn) (net.Conn, error) {
	_ = tcp.SetDeadline(time.Now().Add(greetingTimeout))
	defer func() { _ = tcp.SetDeadline(time.Time{}) }()
	conn := &peekedConn{Conn: tcp, unread: make([]byte, 1)}
	if _, err := io.ReadFull(tcp, conn.unread); err != nil || conn.unread[0] != tlsHandshake {
		return conn, err
	}
	secure := tls.Server(conn, l.tls)
	return secure, l.handshakes.run(l.ctx, secure)
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

// peekedConn gives back the byte that was read to tell the protocol.
type peekedConn struct {
	net.Conn
	unread []byte
}

func (c *peekedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// ReadFrom lets net/http use sendfile.
func (c *peekedConn) ReadFrom(r io.Reader) (int64, error) { return io.Copy(c.Conn, r) }
