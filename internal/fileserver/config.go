package fileserver

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/pemtext"
)

// Config is the provider's `file_server`. All of it is optional.
type Config struct {
	// Listen is a port or a range of ports, with or without a host.
	Listen string
	// BMCAddress and HostAddress are how BMCs and booted servers reach this machine: a host, or host:port.
	BMCAddress, HostAddress string
	// PlainHTTP is for BMCs that cannot use HTTPS.
	PlainHTTP       bool
	CertPEM, KeyPEM string
}

// maxPorts keeps a mistyped range from being tried port by port.
const maxPorts = 1000

// portRange is where to listen. Port 0 is any free one.
type portRange struct {
	host        string
	first, last uint16
}

// CheckListen validates a Config's Listen.
func CheckListen(text string) error {
	_, err := parseListen(text)
	return err
}

func parseListen(text string) (portRange, error) {
	host, ports, err := net.SplitHostPort(text)
	if err != nil {
		host, ports = "", text
	}
	from, to, isRange := strings.Cut(ports, "-")
	if !isRange {
		to = from
	}
	r := portRange{host: host, first: parsePort(from), last: parsePort(to)}
	switch {
	case r.first == 0 || r.last < r.first || host != "" && !isHost(host):
		return r, errors.New(`it is not a port or a range of ports. Write it like ":8443", ":8443-8450" or "10.20.0.5:8443"`)
	case r.last-r.first >= maxPorts:
		return r, errors.New("the range has more than 1,000 ports. Each running apply needs only one")
	}
	return r, nil
}

// parsePort returns 0 for what is not a port.
func parsePort(text string) uint16 {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// CheckAddress validates a Config's BMCAddress or HostAddress.
func CheckAddress(text string) error {
	_, _, err := parseAddress(text)
	return err
}

// parseAddress returns port 0 if there is none.
func parseAddress(text string) (host string, port uint16, err error) {
	host, portText, err := net.SplitHostPort(text)
	hasPort := err == nil
	if !hasPort {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	}
	if port = parsePort(portText); !isHost(host) || hasPort && port == 0 || isWildcard(host) {
		return "", 0, errors.New("it is not a host name or an IP address at which others can reach this machine. Write it like \"10.20.0.5\" or \"deploy.example.com:8443\", " +
			"with no scheme or path")
	}
	return host, port, nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$`)

func isHost(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Zone() == "" || hostName.MatchString(text)
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// CheckCertificate validates a Config's CertPEM and KeyPEM.
func CheckCertificate(certPEM, keyPEM string) error {
	_, err := parseCertificate(certPEM, keyPEM)
	return err
}

func parseCertificate(certPEM, keyPEM string) (tls.Certificate, error) {
	return tls.X509KeyPair(pemtext.Unpad([]byte(certPEM)), pemtext.Unpad([]byte(keyPEM)))
}
