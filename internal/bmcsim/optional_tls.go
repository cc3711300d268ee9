package bmcsim

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
)

// tlsHandshakeRecord is the first byte that a TLS client sends.
const tlsHandshakeRecord = 0x16

// optionalTLSListener serves plain and TLS clients on one port.
type optionalTLSListener struct {
	net.Listener
	certificate tls.Certificate
}

func (l optionalTLSListener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// The choice waits for the first read, so that a silent client does not block Accept.
	return optionalTLSConn{raw, sync.OnceValue(func() net.Conn {
		conn := bufferedConn{raw, bufio.NewReader(raw)}
		if first, err := conn.reader.Peek(1); err == nil && first[0] == tlsHandshakeRecord {
			return tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{l.certificate}, MinVersion: tls.VersionTLS12})
		}
		return conn
	})}, nil
}

type optionalTLSConn struct {
	net.Conn
	stream func() net.Conn
}

func (c optionalTLSConn) Read(p []byte) (int, error)  { return c.stream().Read(p) }
func (c optionalTLSConn) Write(p []byte) (int, error) { return c.stream().Write(p) }

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
