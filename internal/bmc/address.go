package bmc

import (
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Protocol is the language that a BMC speaks.
type Protocol string

// The protocols, spelled as their address schemes.
const (
	Redfish Protocol = "redfish"
	IPMI    Protocol = "ipmi"
	AMT     Protocol = "amt"
	RPC     Protocol = "rpc"
)

// Address is where a BMC answers. Equivalent spellings parse to equal values.
type Address struct {
	Protocol Protocol
	// SystemPath is the Redfish system that the address names, escaped, or empty.
	// For a webhook it is the path of its URL, and then the machine.
	SystemPath string

	host      string
	port      uint16
	plainHTTP bool
}

func (a Address) defaultPort() uint16 {
	switch {
	case a.Protocol == IPMI:
		return 623
	case a.Protocol == AMT && a.plainHTTP:
		return 16992
	case a.Protocol == AMT:
		return 16993
	case a.plainHTTP:
		return 80
	}
	return 443
}

// String returns the one spelling that all equivalent addresses share.
func (a Address) String() string { return a.Endpoint() + a.SystemPath }

// Endpoint returns the address of the BMC itself, without the system.
func (a Address) Endpoint() string {
	scheme := string(a.Protocol)
	switch {
	case a.Protocol == AMT && !a.plainHTTP:
		scheme += "+https"
	case a.Protocol != AMT && a.plainHTTP:
		scheme += "+http"
	}
	return a.url(scheme, a.defaultPort()).String()
}

// Hostname returns the BMC's name or IP address, with no port.
func (a Address) Hostname() string { return a.host }

// UsesTLS reports whether the BMC presents a certificate.
func (a Address) UsesTLS() bool { return a.Protocol != IPMI && !a.plainHTTP }

// Origin returns the root URL of a BMC that speaks HTTP.
func (a Address) Origin() *url.URL {
	if a.plainHTTP {
		return a.url("http", 80)
	}
	return a.url("https", 443)
}

// Webhook returns the URL of an RPC address, and the name by which that webhook knows the machine.
func (a Address) Webhook() (location, machine string) {
	dir, escaped := path.Split(a.SystemPath)
	machine, _ = url.PathUnescape(escaped) // Parsing has checked it.
	return a.Origin().String() + strings.TrimSuffix(dir, "/"), machine
}

func (a Address) url(scheme string, impliedPort uint16) *url.URL {
	host := a.HostPort()
	if a.port == impliedPort {
		host = host[:strings.LastIndex(host, ":")]
	}
	return &url.URL{Scheme: scheme, Host: host}
}

// HostPort returns the address as net.Dial takes it.
func (a Address) HostPort() string { return net.JoinHostPort(a.host, strconv.Itoa(int(a.port))) }
