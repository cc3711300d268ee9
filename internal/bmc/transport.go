package bmc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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

	dialer      *Dialer
	bmcSlots    semaphore
	origin      *url.URL
	tlsPolicy   tlsPolicy
	destination destination
	lastUse     bool
	// private replaces the shared connections once a certPinner checks the handshakes.
	private func() (*pool, error)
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

// AcquireHTTP is Acquire for an HTTP request. It returns the slot of the preferred connection, if
// one is given. Read the whole response before calling release.
func (t *Transport) AcquireHTTP(ctx context.Context, prefer ConnID) (slot *HTTPSlot, release func(), err error) {
	pool, err := t.pool()
	if err != nil {
		return nil, nil, err
	}
	releaseLimits, err := t.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	if slot, err = pool.acquire(ctx, prefer); err != nil {
		releaseLimits()
		return nil, nil, err
	}
	return slot, func() {
		slot.inUse.release()
		releaseLimits()
	}, nil
}

func (t *Transport) pool() (*pool, error) {
	if t.private != nil {
		return t.private()
	}
	roots, err := t.roots()
	if err != nil {
		return nil, err
	}
	return t.dialer.pools.get(t.tlsPolicy, func() *pool { return t.newPool(roots) }), nil
}

// pinCertificate gives the Transport connections of its own, which must all show one certificate.
func (t *Transport) pinCertificate() {
	if t.private != nil {
		return
	}
	t.pinner = new(certPinner)
	t.private = sync.OnceValues(func() (*pool, error) {
		roots, err := t.roots()
		return t.newPool(roots), err
	})
}

// Close closes the connections that no other Transport can or will use.
func (t *Transport) Close() {
	if t.private == nil && !t.lastUse {
		return
	}
	if pool, _ := t.pool(); pool != nil {
		pool.closeIdleConnections()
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

func (t *Transport) newPool(roots *x509.CertPool) *pool {
	// The pool may outlive this Transport, and must not get a pinner that is set later.
	pinner := t.pinner
	return newPool(func() *http.Transport { return t.newTransport(t.tlsPolicy.config(roots, pinner)) }, t.isForwarded())
}

func (t *Transport) newTransport(tlsConfig *tls.Config) *http.Transport {
	// With its own dialer and TLS settings, net/http speaks only HTTP/1.1, and so
	// never replays a POST or PATCH of which any byte was sent.
	transport := &http.Transport{
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    t.RequestTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    1,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true, // Compression makes some BMCs corrupt their ETags.
	}
	t.configureRoute(transport)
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

func (s semaphore) tryAcquire() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s semaphore) release() { <-s }
