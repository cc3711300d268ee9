package bmc

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// BMCs serve few connections, so one that is idle is soon given back.
const idleTimeout = 10 * time.Second

// Transport is one Conn's access to what all Conns to a BMC share: request limits, connections and login state.
type Transport struct {
	RequestTimeout time.Duration
	Account        *Account

	dialer    *Dialer
	bmcSlots  semaphore
	origin    *url.URL
	tlsPolicy tlsPolicy
	// private replaces the shared connections once a certPinner checks the handshakes.
	private func() (*http.Transport, error)
	pinner  *certPinner
}

// Acquire waits until one more request may be in flight. Call release when it is over.
func (t *Transport) Acquire(ctx context.Context) (release func(), err error) {
	// The BMC's slot comes first, so that the queue for a slow BMC holds up no other.
	if err := t.bmcSlots.acquire(ctx); err != nil {
		return nil, err
	}
	if err := t.dialer.slots.acquire(ctx); err != nil {
		t.bmcSlots.release()
		return nil, err
	}
	return func() {
		t.dialer.slots.release()
		t.bmcSlots.release()
	}, nil
}

// HTTP returns the kept-alive HTTP connections to the BMC.
func (t *Transport) HTTP() (http.RoundTripper, error) {
	if t.private != nil {
		return t.private()
	}
	roots, err := t.roots()
	if err != nil {
		return nil, err
	}
	return t.dialer.transports.get(t.tlsPolicy, func() *http.Transport { return t.newTransport(roots) }), nil
}

// pinCertificate gives the Transport connections of its own, which must all show one certificate.
func (t *Transport) pinCertificate() {
	if t.private != nil {
		return
	}
	t.pinner = new(certPinner)
	t.private = sync.OnceValues(func() (*http.Transport, error) {
		roots, err := t.roots()
		return t.newTransport(roots), err
	})
}

// Close closes the connections that no other Transport can use.
func (t *Transport) Close() {
	if t.private != nil {
		transport, _ := t.private()
		transport.CloseIdleConnections()
	}
}

// roots returns the authorities to trust, or nil for this computer's.
func (t *Transport) roots() (*x509.CertPool, error) {
	pem := t.tlsPolicy.caCertPEM
	if pem == "" {
		return nil, nil
	}
	return t.dialer.caPools.get(pem, func() caPool {
		return sync.OnceValues(func() (*x509.CertPool, error) { return ParseCABundle(pem) })
	})()
}

func (t *Transport) newTransport(roots *x509.CertPool) *http.Transport {
	dialer := &net.Dialer{Timeout: t.RequestTimeout}
	// With its own dialer and TLS settings, net/http speaks only HTTP/1.1, and so
	// never replays a POST or PATCH of which any byte was sent.
	transport := &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        t.tlsPolicy.config(roots, t.pinner),
		TLSHandshakeTimeout:    t.RequestTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    maxRequestsPerBMC,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true, // Compression makes some BMCs corrupt their ETags.
	}
	t.configureProxy(transport, dialer)
	return transport
}

// semaphore is a counting semaphore.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s semaphore) release() { <-s }
