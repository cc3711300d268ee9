package bmc_test

import (
	"net"
	"net/url"
	"strings"
	"testing"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/fuzzseed"
)

func FuzzParseAddress(f *testing.F) {
	for _, text := range fuzzseed.Texts(1000,
		"bmc.example.com", "192.0.2.7:8443", "redfish://BMC-1.example.com.:443/redfish/v1/Systems/System.Embedded.1/", "ipmi://[2001:db8::1]:623",
		"https://[fe80::1%25eth0]/redfish/v1", "redfish+http://[::ffff:192.0.2.1]:80", "idrac-virtualmedia+https://h/redfish/v1/systems/a%23b", "amt://h",
		"rpc://h/v1/hook//a%2Fb", "rpc+http://h:8800/10.0.0.7",
		"redfish://admin:hunter2@h",
	) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := bmc.ParseAddress("redfish://admin:hunter2@" + text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("with a password before %q: %v", text, err)
		}
		address, err := bmc.ParseAddress(text)
		if err != nil {
			return
		}
		spelling := address.String()
		if again, err := bmc.ParseAddress(spelling); err != nil || again != address {
			t.Fatalf("%q is spelled %q, which reads as %v, %v", text, spelling, again, err)
		}
		if strings.ContainsFunc(spelling, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" @?#", r) }) {
			t.Fatalf("%q is spelled %q", text, spelling)
		}
		// net/http must find the same host and path in it.
		host, _, err := net.SplitHostPort(address.HostPort())
		parsed, urlErr := url.Parse(address.Origin().String() + address.SystemPath)
		if err != nil || urlErr != nil || parsed.Hostname() != host || parsed.EscapedPath() != address.SystemPath {
			t.Fatalf("%q leads to %v (%v), not to %q (%v)", text, parsed, urlErr, host, err)
		}
	})
}
