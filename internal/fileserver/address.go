package fileserver

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
)

// Client is who fetches a URL.
type Client struct {
	// BMC is the host of the server's BMC, and Host is the server's own, if it has one.
	BMC, Host string
	// Booted means the server's firmware or operating system, and not its BMC.
	Booted bool
	// Pins means that it accepts the certificate by its digest, so that it always gets HTTPS.
	Pins bool
}

// Setting names the attribute that says how the client reaches this machine.
func (c Client) Setting() string {
	if c.Booted {
		return "file_server.host_address"
	}
	return "file_server.bmc_address"
}

// origin listens where the client can reach, and returns the start of its URLs.
func (s *Server) origin(ctx context.Context, client Client) (*url.URL, error) {
	host, port, bind, err := s.config.addressFor(ctx, client)
	if err != nil {
		return nil, err
	}
	l, err := s.listener(ctx, bind)
	if err != nil {
		return nil, err
	}
	origin := &url.URL{Scheme: "https", Host: net.JoinHostPort(host, strconv.Itoa(cmp.Or(int(port), l.Addr().(*net.TCPAddr).Port)))}
	// Firmware and cloud-init verify certificates, which they cannot do for one made for the run.
	switch {
	case client.Pins:
	case s.config.PlainHTTP, client.Booted && s.config.CertPEM == "":
		origin.Scheme = "http"
	case client.Booted:
		certificate, _ := s.certificate() // The listener has loaded it.
		if err := certificate.Leaf.VerifyHostname(host); err != nil {
			return nil, fmt.Errorf("servers would refuse `file_server.cert_pem`: %w. Set `%s` to a name that the certificate has", err, client.Setting())
		}
	}
	return origin, nil
}

// addressFor returns the address that the client is given, with port 0 for the one that is bound, and where to listen for it.
func (c Config) addressFor(ctx context.Context, client Client) (host string, port uint16, bind portRange, err error) {
	given := c.BMCAddress
	if client.Booted {
		given = c.HostAddress
	}
	if given != "" {
		if host, port, err = parseAddress(given); err != nil {
			return "", 0, bind, err
		}
	}
	if c.Listen != "" {
		if bind, err = parseListen(c.Listen); !isWildcard(bind.host) {
			host = cmp.Or(host, bind.host)
		}
		if host == "" && err == nil {
			host, err = client.localAddress(ctx)
		}
		return host, port, bind, err
	}
	bind = portRange{host: ownAddress(ctx, host), first: port, last: port}
	if bind.host == "" {
		bind.host, err = client.localAddress(ctx)
	}
	return cmp.Or(host, bind.host), port, bind, err
}

// localAddress returns this machine's address on the route to the client. A server's name may not resolve until it is installed.
func (c Client) localAddress(ctx context.Context) (string, error) {
	if c.Booted && c.Host != "" {
		if local, err := routeFrom(ctx, c.Host); err == nil {
			return local, nil
		}
	}
	local, err := routeFrom(ctx, c.BMC)
	if err != nil {
		return "", fmt.Errorf("this machine has no route to %s: %w. Set `%s` and `file_server.listen`", c.BMC, err, c.Setting())
	}
	return local, nil
}

// routeFrom sends nothing: connecting a UDP socket only chooses its source address.
func routeFrom(ctx context.Context, host string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(host, "9"))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).IP.String(), nil
}

// ownAddress returns the address of this machine that host names. It is empty for one behind NAT or a proxy.
func ownAddress(ctx context.Context, host string) string {
	if host == "" {
		return ""
	}
	named, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	for _, address := range own {
		// Debian gives a machine's own name a loopback address, which no BMC reaches.
		if network, ok := address.(*net.IPNet); ok && !network.IP.IsLoopback() && slices.ContainsFunc(named, network.IP.Equal) {
			return network.IP.String()
		}
	}
	return ""
}
