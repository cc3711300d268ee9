package provider_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestParseHardwareCSV_ReturnsEveryColumnOrNull(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorkspace(t).Config(`output "rows" { value = provider::baremetal::parse_hardware_csv(file("hardware.csv")) }`)
	w.File("hardware.csv", "\ufeffHostname;BMC IP;bmc_username;bmc_password;mac;ip_address;netmask;gateway;nameservers;labels;disk;vlan_id;Asset Tag\r\n"+
		"n1;2001:db8::1;root; p w ;02-00-5E-10-00-01;192.0.2.2;255.255.255.0;192.0.2.1;192.0.2.53|192.0.2.54;rack=r1;/dev/sda;010;007\r\n"+
		"n2;ipmi://192.0.2.9;;;;;;;;;;;\r\n")
	w.Apply().OK()

	var state struct {
		Outputs struct{ Rows struct{ Value any } }
	}
	var want any
	for text, into := range map[string]any{w.Read("terraform.tfstate"): &state, `{
		"n1": {"name": "n1", "bmc": {"address": "redfish://[2001:db8::1]", "credentials": "n1"}, "host": "192.0.2.2", "labels": {"rack": "r1"},
			"username": "root", "password": " p w ", "mac": "02:00:5e:10:00:01", "ip_address": "192.0.2.2", "netmask": "255.255.255.0",
			"gateway": "192.0.2.1", "nameservers": ["192.0.2.53", "192.0.2.54"], "disk": "/dev/sda", "vlan_id": "010",
			"metadata": {"mac": "02:00:5e:10:00:01", "ip_address": "192.0.2.2", "netmask": "255.255.255.0", "gateway": "192.0.2.1",
				"nameservers": "192.0.2.53|192.0.2.54", "disk": "/dev/sda", "vlan_id": "010", "asset_tag": "007"}},
		"n2": {"name": "n2", "bmc": {"address": "ipmi://192.0.2.9", "credentials": "` + fleet.DefaultCredentials + `"}, "host": "n2", "labels": {},
			"username": null, "password": null, "mac": null, "ip_address": null, "netmask": null,
			"gateway": null, "nameservers": [], "disk": null, "vlan_id": null, "metadata": {}}}`: &want,
	} {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	if got := state.Outputs.Rows.Value; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

// Terraform adds the value of each reference in a failed call to the error. The docs say which forms are safe.
func TestParseHardwareCSV_SensitiveTextIsNotEchoed(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorkspace(t).Config(acctest.Block("locals",
		`plain  = file("plain.csv")`, `marked = sensitive(file("secret.csv"))`,
		`a = provider::baremetal::parse_hardware_csv(local.plain)`,
		`b = provider::baremetal::parse_hardware_csv(local.marked)`,
		`c = provider::baremetal::parse_hardware_csv(sensitive(file("secret.csv")))`))
	w.File("plain.csv", "echoed").File("secret.csv", "hostname,bmc_ip,bmc_password\nn1,,hunter2\n")

	result := w.Plan().Fails("row 2, column B (bmc_ip)")
	if printed := result.Stdout + result.Stderr; len(result.Errors) != 3 || strings.Contains(printed, "hunter2") || !strings.Contains(printed, "echoed") {
		t.Errorf("want three errors that show only the plain text, got:\n%s", printed)
	}
}
