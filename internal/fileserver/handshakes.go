package fileserver

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"
)

// A BMC can report that it refused the certificate before its alert has been read here.
const (
	alertWait = 2 * time.Second
	alertPoll = 10 * time.Millisecond
)

// Refusal is a TLS handshake that a client broke off.
type Refusal struct {
	From string
	Err  error
	at   time.Time
}

// handshakes remembers the latest TLS handshake that failed.
type handshakes struct {
	running atomic.Int64
	refusal atomic.Pointer[Refusal]
}

func (h *handshakes) run(ctx context.Context, conn *tls.Conn) error {
	h.running.Add(1)
	defer h.running.Add(-1)
	err := conn.HandshakeContext(ctx)
	if err != nil {
		h.refusal.Store(&Refusal{From: conn.RemoteAddr().(*net.TCPAddr).IP.String(), Err: err, at: time.Now()})
	}
	return err
}

func (h *handshakes) refusedSince(since time.Time) *Refusal {
	for deadline := time.Now().Add(alertWait); h.running.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(alertPoll)
	}
	if refusal := h.refusal.Load(); refusal != nil && refusal.at.After(since) {
		return refusal
	}
	return nil
}
