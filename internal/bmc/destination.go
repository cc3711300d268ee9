package bmc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// destination is a BMC's address under its credentials' require_tls and allowed_addresses.
// Every connection to a BMC, over any protocol, is opened by its dial or routed by its checkProxy.
type destination struct {
	address    Address
	requireTLS bool
	allowed    AllowList
	timeout    time.Duration
	lookup     func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// notAllowedError is a connection that was never opened, because the credentials forbid it.
type notAllowedError struct{ message, advice string }

func (e *notAllowedError) Error() string { return e.message + ", so nothing was sent" }

func (d destination) notListed(what string) error {
	return &notAllowedError{
		fmt.Sprintf("%s is not in the credentials' allowed_addresses (%s)", what, d.allowed),
		"If the address is right, add it there. If not, find out who changed the server's record or its DNS name.",
	}
}

// check refuses what the address alone rules out. It reports whether that also settles the host.
func (d destination) check() (listed bool, err error) {
	if d.requireTLS && !d.address.UsesTLS() {
		return false, &notAllowedError{
			"the address has no TLS and the credentials have require_tls",
			"Use redfish://, amt+https:// or rpc://, or give this server credentials of its own. If its address had TLS before, find out who changed it.",
		}
	}
	if len(d.allowed) == 0 || d.allowed.lists(d.address.host) {
		return true, nil
	}
	if _, err := netip.ParseAddr(d.address.host); err == nil || !d.allowed.hasRanges() {
		return false, d.notListed(d.address.host)
	}
	return false, nil
}

// checkProxy refuses a proxy that would read the login, or that would choose where it goes.
func (d destination) checkProxy(proxy *url.URL) error {
	switch listed, err := d.check(); {
	case err != nil:
		return err
	case !listed:
		return &notAllowedError{
			"the proxy would look up " + d.address.host + ", so its IP address cannot be checked against the ranges in the credentials' allowed_addresses",
			"Use the BMC's IP address, add its name or a *.domain pattern to allowed_addresses, or put it in NO_PROXY.",
		}
	case len(d.allowed) > 0 && !d.address.UsesTLS() && !d.allowed.lists(strings.ToLower(proxy.Hostname())):
		return &notAllowedError{
			"without TLS the proxy " + proxy.Hostname() + " would read the login, and it is not in the credentials' allowed_addresses",
			"Use an address with TLS, put the BMC in NO_PROXY, or add the proxy to allowed_addresses.",
		}
	}
	return nil
}

// dial connects to the BMC with no proxy. A name is looked up once, and the connection goes to
// an IP address that was checked, so DNS cannot give the check one answer and the dial another.
func (d destination) dial(ctx context.Context, network string) (net.Conn, error) {
	listed, err := d.check()
	if err != nil {
		return nil, err
	}
	host := d.address.host
	if d.allowed.matchesPattern(host) {
		host += "." // With a search domain added, it would be a name outside the pattern.
	} else if listed {
		return (&net.Dialer{Timeout: d.timeout}).DialContext(ctx, network, d.address.HostPort())
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	found, err := d.lookup(ctx, "ip", host)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	usable := slices.DeleteFunc(slices.Clone(found), func(ip netip.Addr) bool { return !listed && !d.allowed.contains(ip) })
	if len(usable) == 0 {
		return nil, d.notListed(fmt.Sprintf("%s, which resolves to %v,", d.address.host, found))
	}
	dialer := net.Dialer{Timeout: d.timeout / time.Duration(len(usable))}
	for _, ip := range usable {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, network, netip.AddrPortFrom(ip.Unmap(), d.address.port).String()); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// Dial opens a connection to the BMC for a protocol other than HTTP. TLSAdvice explains a refusal.
func (t *Transport) Dial(ctx context.Context, network string) (net.Conn, error) {
	return t.destination.dial(ctx, network)
}

func notAllowedAdvice(err error) string {
	if refusal, ok := errors.AsType[*notAllowedError](err); ok {
		return refusal.advice
	}
	return ""
}
