package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

func TestServedErrorsSayHowFarItGot(t *testing.T) {
	t.Parallel()
	const shortWait = `phone_home = { timeout = "3s" }`
	for name, c := range map[string]struct {
		faults bmcsim.Faults
		lines  []string
		want   []string
	}{
		"no route":       {bmcsim.Faults{MediaUnreachable: true}, []string{bootFile("1"), shortWait}, []string{"never connected to https://127.0.0.1:", "file_server.bmc_address"}},
		"never fetched":  {bmcsim.Faults{NeverFetches: true}, []string{bootFile("1"), shortWait}, []string{"never connected to https://127.0.0.1:", "file_server.bmc_address", "may have booted its disk"}},
		"certificate":    {bmcsim.Faults{VerifiesMediaTLS: true}, []string{bootFile("1"), shortWait}, []string{"refused the certificate", "file_server.cert_pem"}},
		"no call":        {bmcsim.Faults{NeverPhonesHome: true}, []string{bootFile("1"), shortWait}, []string{"nothing called back at http://127.0.0.1:", "read 1 MiB of the image", "may have booted its disk"}},
		"still on":       {bmcsim.Faults{}, []string{bootFile("1", `wait_for_power_off = true, timeout = "3s"`)}, []string{"still on after 3s", "read 1 MiB of the image"}},
		"seed not taken": {bmcsim.Faults{NeverFetches: true}, []string{bootPXE, shortWait}, []string{"never connected", "for the seed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, bmcs := newServedRig(t, 2)
			for _, b := range bmcs {
				b.SetFaults(c.faults)
			}
			r.configureServed(append(c.lines, userData)...).Apply().Fails().WantError(c.want...)
			r.wantNoClaims()
			for _, b := range bmcs {
				// The fault may be this machine's own, so it must not cost the fleet its servers.
				r.wantQuarantined(b.Name(), false)
				r.wantPower(b, bmcsim.Off)
				r.wantNothingLeft(b)
			}
		})
	}
}

func TestServedOverPlainHTTP(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	bmcs[0].SetFaults(bmcsim.Faults{VerifiesMediaTLS: true})
	r.settings = []string{`file_server = { scheme = "http" }`}
	r.configureServed(bootFile("1"), userData, phoneHome).Apply().Quiet()
	r.wantInstalls(bmcs[0], 1)
}

func TestServedMistakesCostNoDowntime(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 2)
	busy := occupyPort(t)
	r.configurePool(2, bootFile("1"), userData, phoneHome).Apply().Quiet()
	r.File("empty.iso", "")
	fails := func(lines []string, phrases ...string) {
		t.Helper()
		r.configurePool(2, append(lines, phoneHome)...).Apply().Fails(phrases...)
		r.wantNoWrites(bmcs...)
	}
	from := func(file string) []string {
		return []string{strings.Replace(bootFile("2"), "os.iso", file, 1), userData}
	}
	fails(from("missing.iso"), "missing.iso", "no such file")
	r.Plan().Warns("boot.file cannot be served at plan time")
	fails(from("empty.iso"), "is empty")
	fails(from("."), "not a regular file")
	fails([]string{bootFile("2"), `user_data = "#cloud-config\nhostname: {{baremetal.hostname}}\n"`}, `no placeholder "baremetal.hostname"`)
	fails([]string{bootFile("2"), `user_data = "#cloud-config\nrole: {{baremetal.labels.role}}\n"`}, "no label role")
	r.configurePool(2, bootFile("2"), phoneHome, `user_data = "#cloud-config\nfqdn: a: b\n"`).Plan().Warns("not valid YAML", "line 2")
	r.File("large", strings.Repeat("# padding\n", 420<<10))
	fails([]string{bootFile("2"), `user_data_wo = file("large")`}, "4 MiB")

	r.settings = []string{listenAt(busy.Addr())}
	fails(from("os.iso"), "address already in use", "file_server.listen")
	// A plan and an apply that boots nothing need no port.
	r.configurePool(2, bootFile("1"), userData, phoneHome).Apply().Empty()
}

func TestServedImageThatChangesIsAnError(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	r.configureServed(bootFile("1"), userData, phoneHome)
	apply, hold := r.stopAt(bmcs[0], bmcsim.BeforeImage)
	if err := os.WriteFile(filepath.Join(r.Dir, "os.iso"), []byte(isoText+"more"), 0o600); err != nil {
		t.Fatal(err)
	}
	hold.Release()
	apply.Wait().Fails("changed during the apply")
	r.wantNoClaims()
	r.wantQuarantined("n1", false)
	r.wantNothingLeft(bmcs[0])
}

func TestServedFileIsLookedForOnlyWhereItWillBoot(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	const missing = `boot = { device = "cd", file = "missing.iso", revision = "1", wait_for_power_off = true }`
	r.configureServed(missing, `power = "off"`).Apply().Quiet()
	r.configureServed(missing).Plan().Warns("boot.file cannot be served at plan time")
	r.configureServedPowerState(missing).Plan().Warns("boot.file cannot be served at plan time")
	r.wantNoWrites(bmcs...)
}

// Terraform destroys before it creates, and shows no warning for -replace.
func TestServedReplacementNeedsItsFileInThePlan(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	r.configureServed(bootFile("1"), userData, phoneHome).Apply().Quiet()
	later := strings.Replace(bootFile("1"), "os.iso", "later.iso", 1)
	r.configureServed(later, userData, phoneHome).Apply("-replace="+dbClaim).Fails("later.iso", "being replaced")
	r.wantNoWrites(bmcs...)

	// With nothing left to release, the apply may still make the file.
	r.File("ca.pem", r.Sim.CACertPEM())
	r.Baremetalctl("release", "db", "--yes", "--ca-file", filepath.Join(r.Dir, "ca.pem"))
	r.Plan().OK().Warns("boot.file cannot be served at plan time")
}
