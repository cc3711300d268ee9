package provider_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func wantFileHas(t *testing.T, b *bmcsim.BMC, name string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if seed := b.Seed(); !strings.Contains(seed.Files[name], phrase) {
			t.Errorf("%s read the seed %+v, whose %s lacks %q", b.Name(), seed, name, phrase)
		}
	}
}

func TestServedPoolGetsItsImageAndItsOwnSeeds(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 3)
	r.configurePool(3, bootFile("1"), userData, phoneHome).Apply().Quiet()
	for _, b := range bmcs {
		r.wantInstalls(b, 1)
		wantFileHas(t, b, "user-data", "fqdn: "+b.Name()+".example.com\n")
		wantFileHas(t, b, "meta-data", "local-hostname: "+b.Name()+"\n")
		r.wantNothingLeft(b)
	}
	r.wantState(webPool, map[string]any{"ready_replicas": 3.0})
	first := bmcs[0].Seed().Files["meta-data"]

	// With nothing to boot, the file is not needed.
	if err := os.Rename(filepath.Join(r.Dir, "os.iso"), filepath.Join(r.Dir, "elsewhere")); err != nil {
		t.Fatal(err)
	}
	r.Plan().Empty().Quiet()
	r.configurePool(3, bootFile("1"), `user_data = "#cloud-config\n"`, phoneHome).Apply().Quiet()
	r.wantNoWrites(bmcs...)

	r.File("os.iso", isoText)
	r.configurePool(3, bootFile("2"), userData, phoneHome).Apply().OK()
	for _, b := range bmcs {
		r.wantInstalls(b, 1)
		r.wantNothingLeft(b)
	}
	if bmcs[0].Seed().Files["meta-data"] == first {
		t.Errorf("the reinstall got the same instance ID: %s", first)
	}
	r.Destroy().Released()
}

func TestServedFleetFromCSVGetsItsAddresses(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(2)
	r.File("os.iso", isoText).File("hardware.csv", "hostname,bmc_ip,mac,ip_address,netmask,gateway,nameservers,vlan_id\r\n"+
		"n1,"+bmcs[0].Address()+",02:00:5E:10:00:01,192.0.2.11,255.255.255.0,192.0.2.1,192.0.2.53|192.0.2.54,\r\n"+
		"n2,"+bmcs[1].Address()+",02:00:5E:10:00:02,192.0.2.12,255.255.255.0,192.0.2.1,192.0.2.53,100\r\n")
	r.configure(`resource "baremetal_server" "all" {
		for_each = provider::baremetal::parse_hardware_csv(file("hardware.csv"))
		name     = each.key
		bmc      = each.value.bmc
		metadata = each.value.metadata
	}`, pool("web", 2, bootFile("1"), userData, phoneHome, `depends_on = [baremetal_server.all]`)).Apply().OK()
	wantFileHas(t, bmcs[0], "network-config", "02:00:5e:10:00:01", "192.0.2.11/24", "gateway: 192.0.2.1", "192.0.2.54")
	wantFileHas(t, bmcs[1], "network-config", "02:00:5e:10:00:02", "192.0.2.12/24", "vlan_id: 100")
}

func TestServedKickstartWaitsForThePowerOff(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	b := bmcs[0]
	b.SetInstallerPowersOff(true)
	r.configureServed(bootFile("1", "wait_for_power_off = true"), r.readyCheck("1m"),
		`seed = { label = "OEMDRV", files = { "ks.cfg" = "network --hostname={{baremetal.name}}\r\npoweroff\r\n" } }`)
	apply, hold := r.stopAt(b, bmcsim.BeforeDisk)
	r.wantNothingLeft(b)
	hold.Release()
	apply.Wait().Quiet()
	if seed := b.Seed(); seed.Label != "OEMDRV" || len(seed.Files) != 1 || seed.Files["ks.cfg"] != "network --hostname=n1\npoweroff\n" {
		t.Errorf("the installer read the seed %+v", seed)
	}
	wantBoots(t, b, "Cd", bmcsim.Disk)
	r.wantState(dbClaim, map[string]any{"state": "provisioned", "ready": true})
	r.Plan().Empty()
}

func TestServedByEachDevice(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 3)
	bmcs[2].SetInstallerPowersOff(true)
	claim := func(name, boot string) string {
		return acctest.Claim(name, `server_name = "`+name+`"`, boot, userData, phoneHome)
	}
	r.configure(claim("n1", `boot = { device = "http", file = "os.iso" }`), claim("n2", bootPXE),
		claim("n3", `boot = { device = "cd", image = "http://127.0.0.1:1/{{baremetal.name}}.iso", wait_for_power_off = true }`)).Apply().Quiet()
	r.wantInstalls(bmcs[0], 1)
	wantBoots(t, bmcs[1], "Pxe")
	if boots := bmcs[2].Boots(); len(boots) != 2 || boots[0].Image != "http://127.0.0.1:1/n3.iso" || boots[1].Device != bmcsim.Disk {
		t.Errorf("n3 booted %+v, want its own image and then its disk", boots)
	}
	for _, b := range bmcs {
		wantFileHas(t, b, "meta-data", b.Name())
		r.wantNothingLeft(b)
	}
}

func TestServedPowerStateWaitsForItsCheck(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 1)
	r.configure(acctest.Claim("db", `power = "ignore"`), acctest.Resource("power_state", "db",
		"server_name = "+dbClaim+".server_name", "claim_id = "+dbClaim+".id", `power = "on"`, bootFile("1"), r.readyCheck("1m"))).Apply().QuietExcept("provisions servers")
	r.wantInstalls(bmcs[0], 1)
	r.wantNothingLeft(bmcs[0])
	if !bmcs[0].OSUp() {
		t.Error("the apply ended before the system was up")
	}
	r.Plan().Empty()
}

func TestServedURLsAreForOneServerAndOneJob(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 2)
	r.File("other.txt", "not for servers")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	status := func(url string) int {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodHead, url, nil)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	first := bmcs[0].Hold(bmcsim.BeforeCall)
	r.configurePool(2, bootFile("1"), userData, phoneHome)
	apply, second := r.stopAt(bmcs[1], bmcsim.BeforeCall)
	r.await("n1 is about to call", first.Reached())
	ended, open := bmcs[0].Inserted(), bmcs[1].Inserted()
	if len(ended) != 2 || len(open) != 2 {
		t.Fatalf("the machines have the media %v and %v, want two each", ended, open)
	}

	first.Release()
	r.waitFor("n1 is provisioned", func() bool { return r.Record("n1").State == "provisioned" })
	if state := r.Record("n2").State; state != "provisioning" {
		t.Errorf("after n1's call, n2 is %s", state)
	}
	var port string
	for slot, url := range open {
		port = hostOf(t, url)
		if got := status(url); got != http.StatusOK {
			t.Errorf("n2's %s gives %d", url, got)
		}
		folder := strings.TrimSuffix(url, path.Base(url))
		other := map[string]string{"boot.iso": "seed.img", "seed.img": "boot.iso"}[path.Base(url)]
		for _, wrong := range []string{ended[slot], folder, folder + other, folder + "os.iso", folder + "../other.txt", "https://" + port + "/", "https://" + port + "/other.txt"} {
			if got := status(wrong); got != http.StatusNotFound {
				t.Errorf("%s gives %d, want 404", wrong, got)
			}
		}
	}
	second.Release()
	apply.Wait().Quiet()
	if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", port); err == nil {
		_ = conn.Close()
		t.Errorf("%s is still open", port)
	}
}

func TestServedBootPassesOverUnfitServers(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	oneSlot := r.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{NoSecondSlot: true}})
	noRole, twoLines, fit := r.Add("n2", bmcsim.Machine{}), r.Add("n3", bmcsim.Machine{}), r.Add("n4", bmcsim.Machine{})
	for name, role := range map[string]string{"n1": "db", "n3": "db\nruncmd: [reboot]", "n4": "db"} {
		r.declared[name] = []string{fmt.Sprintf("metadata = { role = %q }", role)}
	}
	r.File("os.iso", isoText)
	lines := []string{bootFile("1"), phoneHome, claimNoWait, `user_data = "#cloud-config\nrole: {{baremetal.metadata.role}} {{ ds.meta_data }}\n"`, r.DependsOnServers()}
	r.configureWithServers(pool("web", 2, lines...)).Apply().Fails("no virtual media slot for a seed", "no metadata role", "control character")
	r.wantNoWrites(oneSlot, noRole, twoLines, fit)
	r.configureWithServers(pool("web", 1, lines...)).Apply().OK()
	wantFileHas(t, fit, "user-data", "role: db {{ ds.meta_data }}\n")
	r.wantNoWrites(oneSlot, noRole, twoLines)
}

func TestServedBootOnABMCThatHoldsOneImageTakesAnother(t *testing.T) {
	t.Parallel()
	r, bmcs := newServedRig(t, 3)
	bmcs[0].SetFaults(bmcsim.Faults{OneMedium: true})
	bmcs[1].SetFaults(bmcsim.Faults{SwapsMedia: true})
	r.configureServed(bootFile("1"), userData, phoneHome).Apply().OK()
	r.wantHolders(map[string]string{"n3": "db"})
	for _, b := range bmcs {
		r.wantNothingLeft(b)
	}
	wantBoots(t, bmcs[0])
	wantBoots(t, bmcs[1])
}
