package bmc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
)

// configureRoute sends a BMC's connections through the proxy that the environment names, if any, and else directly.
func (t *Transport) configureRoute(transport *http.Transport) {
	to := t.destination
	proxy, err := t.dialer.proxy(&http.Request{URL: t.origin})
	if err == nil && proxy == nil {
		transport.DialContext = dialFunc(func(ctx context.Context, network, _ string) (net.Conn, error) { return to.dial(ctx, network) })
		return
	}
	if err == nil {
		err = to.checkProxy(proxy)
	}
	transport.Proxy = func(*http.Request) (*url.URL, error) { return proxy, err }
	dialer := &net.Dialer{Timeout: t.RequestTimeout}
	transport.DialContext = dialFunc(dialer.DialContext)
	// net/http would hold an https:// proxy to the BMC's rules: its pin, its CA, or no check at all.
	if proxy != nil && proxy.Scheme == "https" {
		// This makes only the first hop. The BMC's handshake, inside the tunnel, keeps TLSClientConfig.
		transport.DialTLSContext = (&tls.Dialer{NetDialer: dialer, Config: &tls.Config{RootCAs: t.dialer.proxyRoots}}).DialContext
	}
}

// isForwarded reports plain HTTP through a proxy, which has no tunnel to the BMC.
func (t *Transport) isForwarded() bool {
	proxy, _ := t.dialer.proxy(&http.Request{URL: t.origin})
	return proxy != nil && t.origin.Scheme == "http"
}

const adviseProxy = "The TLS error comes from the proxy, not from the BMC. Check HTTPS_PROXY and HTTP_PROXY, " +
	"add the proxy's issuer to this computer's trusted certificates, or put the BMC in NO_PROXY."

func isProxyError(err error) bool {
	hop, ok := errors.AsType[*net.OpError](err)
	return ok && hop.Op == "proxyconnect"
}
