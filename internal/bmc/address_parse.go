package bmc

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	systemsPath   = "/redfish/v1/Systems"
	maxAddressLen = 1024
)

// The first is ours; Metal3 uses them all.
var redfishSchemes = []string{
	"redfish", "redfish-virtualmedia", "redfish-uefihttp",
	"idrac-redfish", "idrac-virtualmedia", "ilo5-redfish", "ilo5-virtualmedia",
}

var (
	hostName    = regexp.MustCompile(`^([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?\.)*[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$`)
	numericHost = regexp.MustCompile(`(^|\.)[0-9]+$`)
	webhookPath = regexp.MustCompile(`^((?:/[\w.~:-]+)*/?)/([^/\s]+)$`)
	redfishPath = regexp.MustCompile(`(?i)^(?:/redfish(?:/v1(?:/systems(?:/([^/\s]+))?)?)?)?/*$`)
)

// ParseAddress reads a BMC address. Its errors quote no part of the text, as a
// password may be anywhere in a malformed one.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return Address{}, errors.New("the address is empty; write it as redfish://HOST")
	case len(text) > maxAddressLen:
		return Address{}, errors.New("the address is longer than 1024 characters")
	case strings.Contains(text, "@"):
		return Address{}, errors.New("the address contains a user name or password; remove it and put it in the provider's credentials")
	case strings.ContainsAny(text, "?#"):
		return Address{}, errors.New("the address has a query or a fragment; remove the ? or # and everything after it")
	}
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = string(Redfish), text
	}
	address, err := parseScheme(strings.ToLower(scheme))
	if err != nil {
		return Address{}, err
	}
	authority, _, _ := strings.Cut(rest, "/")
	if err := address.setAuthority(authority); err != nil {
		return Address{}, err
	}
	if err := address.setPath(rest[len(authority):]); err != nil {
		return Address{}, err
	}
	return address, nil
}

func parseScheme(scheme string) (Address, error) {
	name, carrier, _ := strings.Cut(scheme, "+")
	switch {
	case scheme == string(IPMI):
		return Address{Protocol: IPMI}, nil
	case scheme == "amt", scheme == "amt+http", scheme == "amt+https":
		return Address{Protocol: AMT, plainHTTP: carrier != "https"}, nil
	case scheme == "rpc", scheme == "rpc+http", scheme == "rpc+https":
		return Address{Protocol: RPC, plainHTTP: carrier == "http"}, nil
	case scheme == "https":
		return Address{Protocol: Redfish}, nil
	case scheme == "http":
		return Address{}, errors.New("with http:// the password would travel unencrypted; write redfish:// for HTTPS, or redfish+http:// if you want plain HTTP")
	case slices.Contains(redfishSchemes, name) && (name == scheme || carrier == "https" || carrier == "http"):
		return Address{Protocol: Redfish, plainHTTP: carrier == "http"}, nil
	}
	return Address{}, errors.New("the address has an unknown scheme; use redfish://, https://, redfish+http://, ipmi://, amt://, amt+https://, rpc:// or rpc+http://")
}

func (a *Address) setAuthority(authority string) error {
	if !strings.HasPrefix(authority, "[") && strings.Count(authority, ":") > 1 {
		return errors.New("the host has several colons; put an IPv6 address in brackets, as in redfish://[2001:db8::1]")
	}
	host := authority
	a.port = a.defaultPort()
	if colon := strings.LastIndex(authority, ":"); colon > strings.LastIndex(authority, "]") {
		port, err := strconv.ParseUint(authority[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return errors.New("the port is not a number from 1 to 65535; write the address as redfish://HOST[:PORT]")
		}
		host, a.port = authority[:colon], uint16(port)
	}
	var err error
	a.host, err = parseHost(host)
	return err
}

func parseHost(host string) (string, error) {
	if inner, bracketed := strings.CutPrefix(host, "["); bracketed {
		inner, closed := strings.CutSuffix(inner, "]")
		ip, err := netip.ParseAddr(strings.Replace(inner, "%25", "%", 1))
		if !closed || err != nil || !ip.Is6() || url.PathEscape(ip.Zone()) != ip.Zone() {
			return "", errors.New("the brackets do not hold an IPv6 address; write it as in redfish://[2001:db8::1]")
		}
		return ip.Unmap().String(), nil
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	switch {
	case host == "":
		return "", errors.New("the address has no host; write it as redfish://HOST")
	case !hostName.MatchString(host):
		return "", errors.New("the host is not a DNS name or an IP address; use only letters, digits, hyphens and dots")
	case numericHost.MatchString(host):
		if _, err := netip.ParseAddr(host); err != nil {
			return "", errors.New("the host is not an IPv4 address; write four numbers from 0 to 255, without leading zeros")
		}
	}
	return host, nil
}

func (a *Address) setPath(path string) error {
	if a.Protocol == RPC {
		return a.setWebhookPath(path)
	}
	if a.Protocol != Redfish {
		if strings.Trim(path, "/") != "" {
			return errors.New("an " + strings.ToUpper(string(a.Protocol)) + " address cannot have a path; remove everything after the host and port")
		}
		return nil
	}
	match := redfishPath.FindStringSubmatch(path)
	if match == nil {
		return errors.New("the path does not name a system; leave it out, or write it as " + systemsPath + "/ID")
	}
	id, err := url.PathUnescape(match[1])
	if err != nil || id == "." || id == ".." {
		return errors.New("the system ID in the path is malformed; copy it from the BMC's " + systemsPath)
	}
	if id != "" {
		a.SystemPath = systemsPath + "/" + escapeSegment(id)
	}
	return nil
}

// setWebhookPath reads [/PATH]/MACHINE. A PATH that ends in a slash keeps it, as web frameworks tell the two apart.
func (a *Address) setWebhookPath(path string) error {
	match := webhookPath.FindStringSubmatch(path)
	if match == nil {
		return errors.New("an RPC address is the webhook's URL followed by the webhook's name for the machine; write it as rpc://HOST[/PATH]/MACHINE")
	}
	machine, err := url.PathUnescape(match[2])
	isDots := func(segment string) bool { return segment == "." || segment == ".." }
	if err != nil || machine != CleanText(machine) || isDots(machine) || slices.ContainsFunc(strings.Split(match[1], "/"), isDots) {
		return errors.New("the path or the machine's name is malformed; write it as rpc://HOST[/PATH]/MACHINE, with % escapes in MACHINE")
	}
	if match[1] == "/" {
		match[1] = ""
	}
	a.SystemPath = match[1] + "/" + escapeSegment(machine)
	return nil
}

func escapeSegment(text string) string { return strings.ReplaceAll(url.PathEscape(text), "@", "%40") }
