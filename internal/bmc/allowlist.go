package bmc

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// AllowedAddress is one entry of a credential set's allowed_addresses: a range, a host name or a pattern.
type AllowedAddress struct {
	network netip.Prefix
	// name is a host name, or "*." and a domain.
	name string
}

// AllowList is where a credential set may be used. An empty one sets no limit.
type AllowList []AllowedAddress

// ParseAllowedAddress reads a CIDR range, an IP address, a host name or a *.domain pattern.
// Like ParseAddress, it quotes no malformed text.
func ParseAllowedAddress(text string) (AllowedAddress, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		text += fmt.Sprintf("/%d", ip.BitLen())
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		switch {
		case network.Addr().Is4In6():
			return AllowedAddress{}, errors.New("it is an IPv4 range written as IPv6; write it as in 10.20.0.0/16")
		case network != network.Masked():
			return AllowedAddress{}, fmt.Errorf("%s has bits set after its prefix; write %s for the range, or %s for the one address", network, network.Masked(), network.Addr())
		}
		return AllowedAddress{network: network}, nil
	}
	name := strings.TrimSuffix(strings.ToLower(text), ".")
	if domain := strings.TrimPrefix(name, "*."); !hostName.MatchString(domain) || numericHost.MatchString(domain) {
		return AllowedAddress{}, errors.New("it is not a CIDR range, an IP address, a host name or a *.domain pattern; " +
			"write it as in 10.20.0.0/16 or *.bmc.example.com, with no scheme or port")
	}
	return AllowedAddress{name: name}, nil
}

func (a AllowedAddress) String() string {
	if a.network.IsValid() {
		return a.network.String()
	}
	return a.name
}

// String returns the entries, separated by spaces.
func (l AllowList) String() string { return strings.Trim(fmt.Sprint([]AllowedAddress(l)), "[]") }

// lists reports whether a host is allowed as it is written, with no DNS lookup.
func (l AllowList) lists(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return l.contains(ip)
	}
	return slices.Contains(l, AllowedAddress{name: host}) || l.matchesPattern(host)
}

func (l AllowList) matchesPattern(name string) bool {
	return hostName.MatchString(name) && slices.ContainsFunc(l, func(a AllowedAddress) bool {
		suffix, isPattern := strings.CutPrefix(a.name, "*")
		return isPattern && strings.HasSuffix(name, suffix)
	})
}

func (l AllowList) contains(ip netip.Addr) bool {
	return slices.ContainsFunc(l, func(a AllowedAddress) bool { return a.network.Contains(ip.Unmap().WithZone("")) })
}

func (l AllowList) hasRanges() bool {
	return slices.ContainsFunc(l, func(a AllowedAddress) bool { return a.network.IsValid() })
}
