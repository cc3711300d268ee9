package hardwarecsv_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fieldrules"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardwarecsv"
)

// password would pass for a name, a host, a label or a heading, so it gets as far as any text can.
const password = "hunter2"

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func oneCell(column, cell string) string { return "hostname,bmc_ip," + column + "\nn1,b," + cell }

const login = "hostname,bmc_ip,bmc_password,note\n"

// badFiles has PW where the password goes.
var badFiles = []struct{ text, want string }{
	{"", "none of the first 100 rows is a header"},
	{"hardware.csv", "not its path"},
	{"n1,b,root,PW\n", "none of the first 100 rows is a header"},
	{"Fleet\nhostname;ilo;PW\n", "row 2: the header has no column bmc_ip"},
	{"name,bmc_ip,PW\n", "row 1: the header has no column hostname"},
	{"hostname,bmc_ip,PW,PW\n", "row 1, column D: the cell has the same name as column C"},
	{"hostname,bmc_ip,Host Name\n", "row 1, column C (hostname): the cell has the same name as column A"},
	{"hostname,bmc_ip,\"note\nn1,b,PW\n", "row 1, column C: the cell opens a quote"},
	{"hostname,bmc_ip,\"note\nn1,b,PW\"\nn2,c,x", "row 1, column C: the cell runs on"},
	{login + "n1,b,\"PW,x\nn2,c,PW,x\n", "row 2, column C: the cell opens a quote"},
	{login + "n1,b,PW\"s,x\n", "row 2, column C: the cell has a quote"},
	{login + "n1,b,x,\"note\nn2,c,PW,19\"\n", "row 2, column D: the cell runs on"},
	{login + "n1,PW,x\n", `row 2: it ends at column C and the header at column D, so it is unclear which cells are missing. Add a ","`},
	{login + "n1,b,half,PW,\n", "row 2: it ends at column E and the header at column D"},
	{login + "n1,b,\"PW\n\",x\n", "row 2, column C (bmc_password): the cell holds a line break"},
	{login + "n1  ,b  ,PW  ,x\n", "row 2, column C (bmc_password): the cell has spaces around it"},
	{login + "PW!,b,,\n", "row 2, column A (hostname): the cell is not a DNS-style name"},
	{login + "n1,root:PW@b,,\n", "row 2, column B (bmc_ip): the cell is not a BMC address"},
	{login + "n1,,PW,\n", "row 2, column B (bmc_ip): the cell is empty"},
	{login + "default,b,PW,\n", "row 2, column A (hostname): the cell has the name of the shared credentials"},
	{login + "bmc_ip,hostname,PW,\n", "row 2: it is a second header"},
	{"sep=,\r\n\"Fleet,\nall\"\r\n\r\n" + login + "PW,b,,\"two\nlines\"\n\n,,,\nPW,c,,\n", "row 7, column A (hostname): the cell repeats the hostname of row 4"},
	{oneCell("", "PW"), "row 2, column C: the cell is in a column without a name"},
	{oneCell("mac", "PW"), "column C (mac): the cell is not a MAC address"},
	{oneCell("mac", "02:00:5e:10:00:00:00:01"), "not a MAC address"},
	{oneCell("ip_address", "PW"), "column C (ip_address): the cell is not an IP address"},
	{oneCell("gateway", "192.0.2.1/24"), "column C (gateway): the cell is not an IP address"},
	{oneCell("netmask", "255.0.255.0"), "not a netmask"},
	{oneCell("netmask", "PW"), "not a netmask"},
	{oneCell("nameservers", "192.0.2.53|PW"), "number 2, that is not an IP address"},
	{oneCell("vlan_id", "4095"), "not a VLAN ID"},
	{oneCell("labels", "a=b|PW"), "number 2, that is not one key=value"},
	{oneCell("labels", "PW!=b"), "left side cannot be a key"},
	{oneCell("labels", "a=PW!"), "right side cannot be a label's value"},
	{oneCell("labels", "PW=a|PW=b"), "gives an earlier key another value"},
	{oneCell("labels", numbered("k%d=v|", 257)), "more than 256 labels"},
	{oneCell("PW", "PW\x1b[0m"), "row 2, column C: the cell holds a line break or another control character"},
	{oneCell("note", strings.Repeat("x", 2049)), "longer than the 2048 bytes"},
	{oneCell(strings.Repeat("x", 254), ""), "row 1, column C: the cell is longer than 253 bytes"},
	{oneCell(numbered("c%d,", 25)+"mac", strings.Repeat(",", 25)+"PW"), "column AB (mac)"},
	{oneCell(numbered("c%d,", 199), ""), "more than 200 columns"},
	{login + strings.Repeat("PW\n", 11), "the rest was not read"},
}

func TestParse_PlacesEachProblemWithoutShowingAPassword(t *testing.T) {
	for _, bad := range badFiles {
		servers, err := hardwarecsv.Parse(strings.ReplaceAll(bad.text, "PW", password))
		if servers != nil || err == nil || !strings.Contains(err.Error(), bad.want) || strings.Contains(err.Error(), password) {
			t.Errorf("%.200q: got %v, want %q", bad.text, err, bad.want)
		}
	}
}

func TestParse_RefusesPastItsLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("x", 8<<20+1):      "larger than 8 MiB",
		fleetOf(10_001):                   "row 10002: a file may have 10000 servers",
		strings.Repeat("\n", 100) + login: "first 100 rows",
		"hostname,bmc_ip" + numbered(",%0250d", 190) + numbered("\nn%[1]d,b%[1]d"+strings.Repeat(",x", 190), 400): "16 MiB of metadata",
	} {
		if _, err := hardwarecsv.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, bad := range badFiles {
		f.Add(bad.text)
	}
	for _, text := range fixtures(f) {
		f.Add(strings.ReplaceAll(text, "Example", "PW"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		servers, err := hardwarecsv.Parse(strings.ReplaceAll(text, "PW", password))
		if err != nil && strings.Contains(strings.ToLower(err.Error()), password) {
			t.Fatalf("the error shows the password: %v", err)
		}
		for _, s := range servers {
			_, err := bmc.ParseAddress(s.Address)
			err = errors.Join(err, fieldrules.Name(s.Name), fieldrules.Host(s.Host))
			for key, value := range s.Labels {
				err = errors.Join(err, fieldrules.LabelKey(key), fieldrules.LabelValue(value))
			}
			for key, value := range s.Metadata {
				if strings.Contains(key, "password") || len(key) > fieldrules.MaxMetadataKeyBytes || len(value) > fieldrules.MaxMetadataBytes {
					t.Errorf("%q is in the metadata", key)
				}
			}
			if err != nil {
				t.Errorf("baremetal_server would refuse %+v: %v", s, err)
			}
		}
	})
}
