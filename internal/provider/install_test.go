package provider_test

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

const wipeOnRelease = `on_release = "wipe"`

func installRevision(revision string) string {
	return `install = { image = "os.img", revision = "` + revision + `" }`
}

// withAgent puts the agent's ISO and os.img in the workspace.
func (r *testRig) withAgent() *testRig {
	r.File("agent.iso", string(simtest.AgentISO(simtest.AgentVersion)))
	r.File("os.img", string(simtest.DiskImage("os")))
	r.settings = append(r.settings, `agent_image = "agent.iso"`)
	return r
}

func (r *testRig) wantDisks(b *bmcsim.BMC, want ...bmcsim.Content) {
	r.t.Helper()
	if got := simtest.Contents(b); !slices.Equal(got, want) {
		r.t.Errorf("%s has the disks %q, want %q", b.Name(), got, want)
	}
}

func TestAccInstall_WritesTheImageAndDestroyWipesIt(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	b := r.Sim.BMCs()[0]
	r.configureServed(installRevision("1"), userData, phoneHome, wipeOnRelease).Apply().Quiet()
	r.wantDisks(b, bmcsim.Installed, bmcsim.OldData)
	if got, want := b.Disks()[0].CRC32, crc32.ChecksumIEEE(simtest.DiskImage("os")); got != want {
		t.Errorf("the disk has the checksum %x, want %x", got, want)
	}
	if text := b.Seed().Files["user-data"]; !strings.Contains(text, "fqdn: "+b.Name()) {
		t.Errorf("the seed's user data is %q", text)
	}
	wantBoots(t, b, "Cd", "disk")
	r.wantProvisioned(b, "1")

	b.SetAgentFaults(bmcsim.AgentFaults{ReordersDisks: true})
	r.configureServed(installRevision("2"), userData, phoneHome, wipeOnRelease).Apply().Warns("This change reinstalls servers", "install.revision", b.Name())
	if disks := b.Disks(); disks[0].Installs != 2 || disks[1].Installs != 0 {
		t.Errorf("the reinstall went to another disk: %+v", disks)
	}

	b.SetAgentFaults(bmcsim.AgentFaults{ReordersDisks: true, WipeWarning: "a drive kept its data"})
	r.Destroy().Warns("This change wipes servers", b.Name(), "ALL DATA", "a drive kept its data")
	r.wantDisks(b, bmcsim.Wiped, bmcsim.Wiped)
	r.wantPower(b, bmcsim.Off)
	r.wantNothingLeft(b)
	r.wantNoClaims()
	r.wantQuarantined(b.Name(), false)
	events := r.Record(b.Name()).Events
	if wiped := events[len(events)-2]; wiped.Kind != "wiped" || !strings.Contains(wiped.Reason, "DSK0001 by ") || !strings.Contains(wiped.Reason, "DSK0002 by ") {
		t.Errorf("the events end with %+v", events[len(events)-2:])
	}
}

func TestAccInstall_AMissingCallIsPutDownToTheNewSystem(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	r.Sim.BMCs()[0].SetFaults(bmcsim.Faults{NeverPhonesHome: true})
	result := r.configureServed(installRevision("1"), userData, `phone_home = { timeout = "1s" }`).Apply().Fails("nothing called back", "The image was installed", "cloud-init")
	if text := result.String(); strings.Contains(text, "may have booted its disk") || strings.Contains(text, "the agent's ISO") {
		t.Errorf("the error doubts a boot that has worked: %s", text)
	}
}

func TestAccInstall_DownloadsOnceForAPoolAndKeepsTheURLOutOfTheStore(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 3, 1).withAgent()
	image := simtest.DiskImage("web")
	var downloads atomic.Int64
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write(image)
	}))
	t.Cleanup(mirror.Close)
	r.configurePool(3, fmt.Sprintf(`install = { image = "%s/web.img?token=%s", checksum = "sha256:%x" }`, mirror.URL, secretText, sha256.Sum256(image)), userData).Apply().Quiet()
	for _, b := range r.Sim.BMCs() {
		r.wantDisks(b, bmcsim.Installed, bmcsim.OldData)
		r.wantPower(b, bmcsim.On)
	}
	r.Plan().Empty()
	if got := downloads.Load(); got != 1 {
		t.Errorf("the image was downloaded %d times", got)
	}
	for key, record := range r.RawRecords() {
		if strings.Contains(string(record.Data), secretText) {
			t.Errorf("the record %s has the URL or the user data", key)
		}
	}
}

// Terraform destroys before it creates, so the apply's own check would come after the wipe.
func TestAccInstall_AReplacementVerifiesItsImageInThePlan(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	b := r.Sim.BMCs()[0]
	r.configureServed(installRevision("1"), wipeOnRelease).Apply().Quiet()

	wrongSum := fmt.Sprintf(`install = { image = "os.img", checksum = "sha256:%x" }`, sha256.Sum256(nil))
	r.configureServed(wrongSum, wipeOnRelease).Apply("-replace="+dbClaim).Fails("its checksum is", "being replaced")
	r.wantNoWrites(b)
	r.wantDisks(b, bmcsim.Installed, bmcsim.OldData)

	r.configureServed(installRevision("1"), wipeOnRelease).Apply("-replace=" + dbClaim).OK()
	if disk := b.Disks()[0]; disk.Content != bmcsim.Installed || disk.Installs != 2 {
		t.Errorf("a replacement with a good image left %+v", disk)
	}
}

func TestAccInstall_AReplacementVerifiesItsImageWhateverThePlanCannotSee(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.11")
	r := newPoolRig(t, 1, 1).withAgent()
	r.configurePool(1, installRevision("1")).Apply().Quiet()
	const replace, one = "-replace=baremetal_server_pool.web", `resource "terraform_data" "one" { input = 1 }`

	r.File("text.img", "no disk image")
	r.configure(pool("web", "terraform_data.one.output", `install = { image = "text.img" }`), one).Plan(replace).Fails("text.img", "being replaced")

	full := fmt.Sprintf(`install = { image = %q }`, testdisk.Image(t, "label: dos\n,1M\n,1M\n,1M\n,1M\n"))
	r.configurePool(1, full, `user_data_wo = "#cloud-config"`).Plan(replace).Fails("the seed needs one", "being replaced")
}

// Terraform plans the configuration before it plans a destroy, and does not tell a provider so.
func TestAccInstall_ABadImageOfAReplacementSaysHowToDestroy(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	r.configurePool(1, installRevision("1")).Apply().Quiet()
	r.File("text.img", "no disk image")
	r.configure(acctest.Resource("server_pool", "web", `name = "renamed"`, "replicas = 1", `install = { image = "text.img" }`))
	r.Plan().Fails("being replaced", "destroy -refresh=false")
	r.Destroy("-refresh=false").OK()
	r.wantNoClaims()
}

func TestAccInstall_InPlaceOfBootLeavesARunningServerAlone(t *testing.T) {
	t.Parallel()
	r := newPoolRig(t, 1, 1).withAgent()
	b := r.Sim.BMCs()[0]
	r.configureServed(bootRevision("1")).Apply().Quiet()
	r.configureServed(installRevision("2")).Apply().Warns("A revision is only recorded", "install.revision")
	r.wantNoWrites(b)

	// Nothing says which of its two disks has the system.
	r.configureServed(installRevision("3")).Apply().Fails("No install disk could be chosen", "2 disks", "install.disk")
	r.wantNoWrites(b)
	r.configureServed(`install = { image = "os.img", revision = "3", disk = { serial_number = "DSK0002" } }`).Apply().OK()
	r.wantDisks(b, bmcsim.OldData, bmcsim.Installed)
}

func TestInstall_Validation(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{})
	result := r.configure(
		acctest.Claim("a", installRevision("1"), bootPXE),
		acctest.Claim("b", `install = { image = "https://images.example.com/os.qcow2" }`),
		acctest.Claim("c", `install = { image = "os.img", checksum = "md5:00" }`),
		acctest.Claim("d", `install = { image = "os.img", disk = { min_gib = 9, max_gib = 8 } }`),
		acctest.Claim("e", `wipe = { mode = "quick" }`),
		acctest.Claim("f", `install = { image = "os.img", disk = { path = "sda" } }`),
	).Plan()
	result.WantError("Invalid disk path")
	result.WantError("boot", "install")
	result.WantError("URL", "checksum")
	result.WantError("Invalid checksum")
	result.WantError("max_gib")
	result.WantWarning("The wipe settings have no effect")
}
