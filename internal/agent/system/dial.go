package system

import (
	"context"
	"net"
	"syscall"
	"time"
)

// Dial connects by the routing table, and then through each port that has a lease. With DHCP on several networks, the first
// default route need not be the one that leads to the provider.
func (s *System) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, network, address)
	if err == nil {
		return conn, nil
	}
	for _, port := range s.ports() {
		if s.read("run/agent/lease."+port) == "" {
			continue
		}
		dialer.Control = func(_, _ string, socket syscall.RawConn) error { return bindToPort(socket, port) }
		if conn, err := dialer.DialContext(ctx, network, address); err == nil {
			return conn, nil
		}
	}
	return nil, err
}
