package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// errorMarker follows a line that is wrong, and comes before a phrase that the error at that line must hold.
const errorMarker = " #! "

func TestValidate_FailsAtTheAttribute(t *testing.T) {
	t.Parallel()
	const (
		server, claim, power = `resource "baremetal_server"`, `resource "baremetal_server_claim"`, `resource "baremetal_power_state"`
		name, bmc, on, n1    = `name = "n1"`, `bmc = { address = "127.0.0.1" }`, `power = "on"`, `server_name = "n1"`
		secret               = "hunter2"
	)
	blocks := [][]string{
		{server, name, `bmc = { address = "" } #! empty`},
		{server, name, `bmc = { address = "http://127.0.0.1" } #! redfish+http://`},
		{server, name, `bmc = { address = "ftp://127.0.0.1" } #! unknown scheme`},
		{server, name, `bmc = { address = "redfish://::1" } #! brackets`},
		{server, name, `bmc = { address = "127.0.0.1:70000" } #! 65535`},
		{server, name, `bmc = { address = "https://127.0.0.1/login.html" } #! does not name a system`},
		{server, name, `bmc = { address = "redfish://root:` + secret + `@127.0.0.1" } #! In bmc.address: The address contains a user name or password`},
		{server, name, `bmc = { address = "127.0.0.1", credentials = "" } #! bmc.credentials`},
		{server, bmc, `name = "Rack_1" #! lower-case`, `host = "127.0.0.1:22" #! port`, `labels = { "a b" = "c" } #! cannot be a key`},
		{server, bmc, `name = "" #! DNS-style`, `labels = { note = "two words" } #! metadata`, `taints = [{ key = "-" }] #! taints[0].key`},
		{server, name, bmc, `labels = { rack = null } #! null`, `metadata = { disk = null } #! null`, `taints = [null] #! null`},
		{server, name, bmc, `timeouts = { create = "soon" } #! soon`},
		{server, name, bmc, `timeouts = { delete = "-5m" } #! too short`},

		{claim, `name = "DB" #! lower-case`, `server_name = "n 1" #! DNS-style`, `power = "ON" #! "ignore"`, `if_running = "kill" #! "adopt"`},
		{claim, name, `power_timeout = "5" #! "2h45m"`, `wait_for_capacity = "-1s" #! too short`, `graceful_shutdown_timeout = "1d" #! "2h45m"`},
		{claim, name, `power_timeout = "0s" #! too short`, `on_release = "erase" #! "quarantine"`, `tolerations = ["a b"] #! cannot be a key`},
		{claim, name, `selector = { label_query = "rack in r1" } #! rack in (r1,r2)`, `boot = { device = "floppy" } #! "pxe"`},
		{claim, name, `boot = { device = "cd" } #! needs the URL`},
		{claim, name, `boot = { device = "pxe", image = "http://127.0.0.1/a.iso" } #! Remove`},
		{claim, name, `boot = { device = "http", image = "nfs://127.0.0.1/a.efi" } #! https://`},
		{claim, name, `boot = { device = "cd", image = "./a.iso" } #! not a URL`},
		{claim, name, `boot = { device = "cd", image = "http://127.0.0.1/{host}.iso" } #! {name}`},
		{claim, name, `selector = { min_memory_gib = -1 } #! min_memory_gib`, `boot = { device = "pxe", revision = "" } #! boot.revision`},
		{claim, name, `ready_check = { port = 0 } #! 65535`, `selector = { match_labels = { a = "b c" } } #! selector.match_labels["a"]`},
		{claim, name, `ready_check = { port = 80, path = "/healthz" } #! scheme`},
		{claim, name, `ready_check = { port = 80, timeout = "20" } #! ready_check.timeout`},
		{claim, name, `ready_check = { port = 80, scheme = "http", path = "healthz" } #! must start with /`},

		{power, n1, `power = "ignore" #! "off"`, `on_destroy = "off" #! "power_off"`},
		{power, on, bmc, n1 + " #! not both"},
		{power + " #! `server_name` or `bmc`", on},
		{power, on, bmc, `claim_id = "x" #! "bmc" cannot be specified`},
		{power, on, n1, `boot = { device = "pxe" } #! claim_id`},

		{`data "baremetal_health"`, bmc, n1 + " #! not both"},
		{"data \"baremetal_inventory\" #! `server_name` or `bmc`"},
		{`data "baremetal_servers"`, `phase = "free" #! "available"`, `selector = { label_query = "a=b=c" } #! label query`},

		// What is right, or not yet known, gets no error.
		{server, `name = "r1-n1.lab"`, `bmc = { address = " Redfish-VirtualMedia://[::1]:8443/redfish/v1/Systems/1/ " }`, `host = "::1"`},
		{server, `name = var.later`, `bmc = { address = var.later }`, `labels = { rack = var.later }`, `timeouts = { read = "0s" }`},
		{power, `power = var.later`, `server_name = var.later`, `claim_id = var.later`, `boot = { device = "pxe" }`, `power_timeout = var.later`},
		{power, on, `server_name = var.later == "" ? null : var.later`, `bmc = var.later == "" ? { address = "127.0.0.1" } : null`},
	}
	config := `variable "later" { type = string }` + "\n"
	for i, block := range blocks {
		kind, phrase, wrong := strings.Cut(block[0], errorMarker)
		header := fmt.Sprintf(`%s "b%d" {`, kind, i)
		if wrong {
			header += errorMarker + phrase
		}
		config += header + "\n" + strings.Join(block[1:], "\n") + "\n}\n"
	}
	result := wantErrorsAtMarkers(t, config)
	for _, d := range result.Errors {
		if strings.Contains(d.Summary+d.Detail, secret) {
			t.Errorf("an error repeats the password: %s", d.Detail)
		}
	}
}

// Terraform checks no resource whose provider block is wrong, so that has a configuration of its own.
func TestValidate_FailsAtTheProviderAttribute(t *testing.T) {
	t.Parallel()
	wantErrorsAtMarkers(t, dataSource("servers", "all")+providerWith(
		`store = "mysql://127.0.0.1/fleet" #! sqlite:fleet.db`,
		`request_timeout = "30" #! "2h45m"`,
		`max_parallel_bmcs = 0 #! between 1`,
		`credentials = { #! credentials["path"].ca_cert_pem`,
		`  unset = null`,
		`  path = { username = "u", password = "p", ca_cert_pem = "bmc-ca.pem" }`,
		`  both = { username = "u", password = "p", ca_cert_pem = "", insecure_skip_verify = true }`,
		`}`)).Fails(`credentials["unset"]`, `file("bmc-ca.pem")`, `credentials["both"].insecure_skip_verify`)
}

// wantErrorsAtMarkers checks that `terraform validate` fails at each marked line, and at no other.
func wantErrorsAtMarkers(t *testing.T, config string) acctest.Result {
	t.Helper()
	result := acctest.NewWorkspace(t).Config().File("faults.tf", config).Run("validate", "-json").Fails()
	errorsAt := map[int]string{}
	for _, d := range result.Errors {
		if d.Range == nil {
			t.Fatalf("an error has no place: %s: %s", d.Summary, d.Detail)
		}
		errorsAt[d.Range.Start.Line] += d.Summary + ": " + d.Detail + "\n"
	}
	for i, line := range strings.Split(config, "\n") {
		_, phrase, wrong := strings.Cut(line, errorMarker)
		if got := errorsAt[i+1]; wrong != (got != "") || !strings.Contains(got, phrase) {
			t.Errorf("the line\n  %s\ngot the errors %q", line, got)
		}
	}
	return result
}
