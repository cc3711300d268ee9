package bmc

import (
	"strings"
	"testing"
)

func TestParseAddress_GivesOneSpelling(t *testing.T) {
	for want, spellings := range map[string][]string{
		"redfish://bmc.example.com": {
			"bmc.example.com", " BMC.Example.COM. \n", "bmc.example.com:443", "HTTPS://bmc.example.com/", "redfish+https://bmc.example.com:0443",
			"redfish://bmc.example.com/redfish/v1/", "redfish://bmc.example.com/redfish/v1/Systems",
			"idrac-redfish://bmc.example.com", "idrac-virtualmedia://bmc.example.com", "ilo5-redfish://bmc.example.com",
			"ilo5-virtualmedia://bmc.example.com", "redfish-virtualmedia+https://bmc.example.com", "redfish-uefihttp://bmc.example.com",
		},
		"redfish://192.0.2.1:8443":   {"192.0.2.1:8443", "[::ffff:192.0.2.1]:8443"},
		"redfish://bmc_1:80":         {"BMC_1:80"},
		"redfish://[2001:db8::1]":    {"[2001:DB8:0:0::0001]", "https://[2001:db8::1]:443/"},
		"redfish://[fe80::1%25eth0]": {"[FE80::1%eth0]"},
		"redfish+http://bmc":         {"redfish+http://bmc:80/", "redfish-virtualmedia+http://bmc"},
		"redfish+http://bmc:443":     nil,
		"amt://bmc":                  {"AMT://bmc:16992/", "amt+http://bmc"},
		"amt://bmc:80":               nil,
		"amt+https://[2001:db8::1]":  {"amt+https://[2001:db8::1]:16993"},
		"ipmi://bmc":                 {"IPMI://bmc:623/"},
		"ipmi://[2001:db8::1]:6230":  nil,
		"redfish://bmc/redfish/v1/Systems/System.Embedded.1": {
			"bmc/redfish/v1/Systems/System.Embedded.1/", "bmc/Redfish/V1/systems/System%2EEmbedded.1",
		},
		"redfish://bmc/redfish/v1/Systems/a%23b%2Fc%40d": {"bmc/redfish/v1/Systems/a%23b%2fc%40d"},
	} {
		canonical, err := ParseAddress(want)
		if err != nil || canonical.String() != want {
			t.Errorf("%q gave %q, %v", want, canonical, err)
		}
		if endpoint, _, _ := strings.Cut(want, "/redfish/"); canonical.Endpoint() != endpoint {
			t.Errorf("the endpoint of %q is %q", want, canonical.Endpoint())
		}
		for _, spelling := range spellings {
			if got, err := ParseAddress(spelling); err != nil || got != canonical {
				t.Errorf("%q gave %q, %v; want %q", spelling, got, err, want)
			}
		}
	}
}

func TestParseAddress_SaysWhatIsWrongAndQuotesNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		" ":                               "empty",
		"redfish://":                      "no host",
		"redfish://root:hunter2@bmc":      "credentials",
		"root:hunter2@bmc":                "credentials",
		"redfish://root:hunter2/#%zz@bmc": "credentials",
		"redfish://root:hunter2":          "port",
		"redfish://root:hunter2%40bmc":    "port",
		"root:hunter2:bmc":                "brackets",
		"hunter2://bmc":                   "unknown scheme",
		"redfish+ftp://bmc":               "unknown scheme",
		"redfish+://bmc":                  "unknown scheme",
		"bmc?password=hunter2":            "query",
		"bmc hunter2":                     "DNS name",
		"bmc..example.com":                "DNS name",
		"bmc/hunter2":                     "path",
		"bmc/redfish/v1/Systems/1/Bios":   "path",
		"bmc/redfish/v1/Systems/..":       "system ID",
		"bmc/redfish/v1/Systems/%zz":      "system ID",
		"rpc://pdu":                       "/MACHINE",
		"rpc://pdu/hook/":                 "/MACHINE",
		"rpc://pdu/../7":                  "malformed",
		"rpc://pdu/a%0Ab":                 "malformed",
		"amt://bmc/wsman":                 "cannot have a path",
		"ipmi://bmc/1":                    "cannot have a path",
		"http://bmc":                      "redfish+http://",
		"bmc:0":                           "port",
		"bmc:65536":                       "port",
		"bmc:":                            "port",
		"2001:db8::1":                     "brackets",
		"[2001:db8::1]x":                  "brackets",
		"[192.0.2.1]":                     "brackets",
		"192.0.2.256":                     "IPv4",
		"192.0.2.010":                     "leading zeros",
		strings.Repeat("a.", 600):         "longer",
	} {
		_, err := ParseAddress(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q gave %v; want a mention of %q", text, err, want)
		}
	}
}

func TestParseAddress_SplitsAWebhookFromItsMachine(t *testing.T) {
	for text, want := range map[string][3]string{
		"RPC://PDU:443//%37":                    {"rpc://pdu/7", "https://pdu", "7"},
		"rpc+https://pdu:8443/v1/hook/10.0.0.7": {"rpc://pdu:8443/v1/hook/10.0.0.7", "https://pdu:8443/v1/hook", "10.0.0.7"},
		"rpc+http://pdu:80/hook//a%2fb":         {"rpc+http://pdu/hook//a%2Fb", "http://pdu/hook/", "a/b"},
	} {
		address, err := ParseAddress(text)
		location, machine := address.Webhook()
		if got := [3]string{address.String(), location, machine}; err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
}
