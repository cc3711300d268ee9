package bmc

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
)

// UseProxy stands in for the environment, whose proxy never applies to loopback.
func (d *Dialer) UseProxy(proxy *url.URL, roots *x509.CertPool) {
	d.proxy, d.proxyRoots = http.ProxyURL(proxy), roots
}

// UseDNS stands in for the system's resolver, in the look-ups that allowed_addresses needs.
func (d *Dialer) UseDNS(answer func(host string) []netip.Addr) {
	d.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if found := answer(host); len(found) > 0 {
			return found, nil
		}
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
}
