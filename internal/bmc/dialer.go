package bmc

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const (
	defaultRequestTimeout = 30 * time.Second
	defaultMaxParallel    = 1024
	maxRequestsPerBMC     = 4
)

// Options configures a Dialer. A limit that is zero takes its default.
type Options struct {
	// RequestTimeout bounds the time that one request, with its retries, waits for a BMC.
	RequestTimeout time.Duration
	// MaxParallel bounds the requests in flight to all BMCs together.
	MaxParallel int
	// Drivers has one for every protocol that is opened.
	Drivers map[Protocol]Factory
	// Screenshot, if set, serves Conn.Screenshot.
	Screenshot ScreenshotFunc
}

// Dialer opens Conns, and holds what those to one BMC share. It is safe for concurrent use.
type Dialer struct {
	options Options
	slots   semaphore
	proxy   func(*http.Request) (*url.URL, error)
	// proxyRoots is nil for this computer's authorities.
	proxyRoots *x509.CertPool
	lookup     func(ctx context.Context, network, host string) ([]netip.Addr, error)

	bmcSlots cache[string, semaphore]
	accounts cache[accountKey, *Account]
	pools    cache[tlsPolicy, *pool]
	caPools  cache[string, caPool]
}

// caPool returns a parsed CA bundle.
type caPool func() (*x509.CertPool, error)

type accountKey struct{ endpoint, username, password string }

// NewDialer returns a Dialer with the given drivers.
func NewDialer(options Options) *Dialer {
	if options.RequestTimeout <= 0 {
		options.RequestTimeout = defaultRequestTimeout
	}
	if options.MaxParallel <= 0 {
		options.MaxParallel = defaultMaxParallel
	}
	return &Dialer{options: options, slots: make(semaphore, options.MaxParallel), proxy: http.ProxyFromEnvironment, lookup: net.DefaultResolver.LookupNetIP}
}

// Open returns a Conn to the target. It does no I/O: whatever is wrong shows on first use.
func (d *Dialer) Open(target Target) *Conn {
	conn := &Conn{address: target.Address, target: target, screenshot: d.options.Screenshot}
	endpoint, login := target.Address.Endpoint(), target.Credentials
	conn.transport = &Transport{
		RequestTimeout: d.options.RequestTimeout,
		Account:        d.accounts.get(accountKey{endpoint, login.Username, login.Password}, newAccount),
		dialer:         d,
		lastUse:        target.LastUse,
		bmcSlots:       d.bmcSlots.get(endpoint, func() semaphore { return make(semaphore, maxRequestsPerBMC) }),
		origin:         target.Address.Origin(),
		tlsPolicy:      tlsPolicyOf(target),
		destination: destination{
			address: target.Address, requireTLS: login.RequireTLS, allowed: login.AllowedAddresses, timeout: d.options.RequestTimeout, lookup: d.lookup,
		},
	}
	if login.TrustOnFirstUse && target.Profile.CertificateSHA256 == "" {
		conn.transport.pinCertificate()
	}
	conn.driver = d.options.Drivers[target.Address.Protocol](target, conn.transport)
	return conn
}

// cache makes one value for each key, on first use.
type cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (c *cache[K, V]) get(key K, create func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, found := c.values[key]
	if !found {
		if c.values == nil {
			c.values = map[K]V{}
		}
		value = create()
		c.values[key] = value
	}
	return value
}
