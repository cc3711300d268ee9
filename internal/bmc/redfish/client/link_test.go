package client

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/fuzzseed"
)

func FuzzLink(f *testing.F) {
	for _, link := range fuzzseed.Texts(500,
		"/redfish/v1/Systems/1/", "https://BMC.example.com:443/redfish/v1/a%23b?$skip=2#/Fans/0", "//other.example.com/redfish", "https://bmc.example.com:8443/x",
		"http://bmc.example.com/x", "https://bmc.example.com@other.example.com/", "https:other.example.com", "../x",
	) {
		f.Add(link)
	}
	address, err := bmc.ParseAddress("bmc.example.com")
	if err != nil {
		f.Fatal(err)
	}
	c := New(bmc.Target{Address: address}, nil)
	f.Fuzz(func(t *testing.T, link string) {
		if at, ok := c.ResolveLink(link); ok && !strings.HasPrefix(strings.Replace(at.String(), "?", "/", 1)+"/", "https://bmc.example.com/") {
			t.Errorf("%q leads to %s", link, at)
		}
	})
}
