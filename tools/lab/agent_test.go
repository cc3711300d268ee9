//go:build lab

package lab_test

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/qemu"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

const (
	nvmeSerial, sataSerial = "DSK0001", "DSK0002"
	cdSlot                 = bmcsim.MediaPath + "/2"
)

// virtualSize reads a qcow2 image's header.
func virtualSize(t *testing.T, path string) int64 {
	t.Helper()
	qcow2, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer qcow2.Close()
	var header struct {
		_    [24]byte
		Size int64
	}
	if err := binary.Read(qcow2, binary.BigEndian, &header); err != nil {
		t.Fatal(err)
	}
	return header.Size
}

// agentProvider returns the provider block for a machine that is to boot the agent.
func (m machine) agentProvider() string {
	return m.lab.Provider(m.provider, fmt.Sprintf("agent_image = %q\nagent_timeout = %q", built(m.t, "bin/baremetal-agent.iso"), bootTimeout))
}

func (m machine) plant() {
	m.nvme.plant()
	m.sata.plant()
}

func (m machine) wantAsPlanted() {
	m.t.Helper()
	m.nvme.wantAsPlanted()
	m.sata.wantAsPlanted()
}

// wantWipedOnceAvailable reads the disks as soon as a release has made the server available.
func (m machine) wantWipedOnceAvailable() {
	m.t.Helper()
	var states []store.State
	waitFor(m.t, "the release to end", func() bool {
		record := m.lab.Record(m.Name())
		states = slices.Compact(append(states, record.State))
		return record.Binding == nil
	})
	m.sata.wantBlank()
	m.nvme.wantBlank()
	if !strings.HasSuffix(fmt.Sprint(states), "cleaning available]") {
		m.t.Errorf("the server went through %s, want cleaning and then available: %+v", states, m.lab.Record(m.Name()).Quarantine)
	}
}

func (m machine) wantEvent(phrases ...string) {
	m.t.Helper()
	events := m.lab.Record(m.Name()).Events
	if !slices.ContainsFunc(events, func(e store.Event) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(e.Reason, phrase) })
	}) {
		m.t.Errorf("no event has %q: %+v", phrases, events)
	}
}

// `make demo-lab` covers the same without secure boot, with a SATA CD and with DHCP.
func TestAgent_InstallsReinstallsAndWipesALyingDiskWithSecureBoot(t *testing.T) {
	t.Parallel()
	// DHCP would give another address, so only the static one can answer.
	address := netip.MustParseAddrPort("10.0.2.50:22")
	config := qemu.Config{Firmware: qemu.SecureBoot, USBCD: true, LyingDisk: true, Guest: address, FileServerPort: reservePort(t)}
	m := addMachine(t, acctest.NewLab(t, bmcsim.Options{OS: bmcsim.OSSharedPort}), "n1", config, func(vm *qemu.VM) bmcsim.VM { return vm })
	m.plant()
	metadata := fmt.Sprintf(`metadata = { mac = %q, ip_address = %q, netmask = "255.255.255.0" }`, m.mac, address.Addr())
	acctest.NewWorkspace(t).Config(m.lab.Provider(), acctest.Server(m.BMC, metadata)).Apply().Quiet()
	w, imageBytes := acctest.NewWorkspace(t), virtualSize(t, image(t, "debian/disk.qcow2"))
	install := func(key sshKey, settings string) acctest.Result {
		return w.Config(m.agentProvider(), acctest.Claim("c",
			fmt.Sprintf("install = { image = %q, %s }", image(t, "debian/disk.qcow2"), settings),
			fmt.Sprintf(`user_data = "#cloud-config\ndisable_root: false\nssh_authorized_keys: [${trimspace(file(%q))}]"`, key.publicFile()),
			fmt.Sprintf("phone_home = { timeout = %q }", bootTimeout), `on_release = "wipe"`,
		)).Apply()
	}
	runsFromTheSATADisk := []fact{
		{"hostname", "n1"},
		{"blkid -o device -t LABEL=lab-root", "/dev/sda2"},
		{"mountpoint -d /", "8:2"},
		{"dmesg | grep -o 'secureboot: .*'", "secureboot: Secure boot enabled"},
	}

	// The SATA disk is the larger one, and so not the default. It ignores a discard, which must not leave old data in the image's holes.
	key := newSSHKey(t)
	install(key, `revision = "1", disk = { serial_number = "`+sataSerial+`" }`).Quiet()
	m.guest().want(key, append(runsFromTheSATADisk, fact{"echo the first install >/root/note && sync && cat /root/note", "the first install"})...)
	m.sata.wantNoneBefore(imageBytes, "the last holder's")
	m.nvme.wantAsPlanted()
	w.Plan().Empty().Quiet()

	key = newSSHKey(t)
	install(key, `revision = "2"`).OK()
	m.guest().want(key, append(runsFromTheSATADisk, fact{"ls /root", ""}, fact{"grep -c ssh-ed25519 /root/.ssh/authorized_keys", "1"})...)
	m.sata.wantNoneBefore(imageBytes, "the first install")
	m.nvme.wantAsPlanted()

	destroy := w.Start("destroy", "-auto-approve", "-json")
	m.wantWipedOnceAvailable()
	destroy.Wait().OK().Warns(sataSerial, "reported success for discard", "found old data")
	m.wantEvent(nvmeSerial+" by nvme-format", sataSerial+" by overwrite")
	if got, want := simtest.Boots(m.BMC), []string{"Cd", bmcsim.Disk, "Cd", bmcsim.Disk, "Cd"}; !slices.Equal(got, want) {
		t.Errorf("the machine booted %q, want %q", got, want)
	}
	if len(m.Inserted()) != 0 || m.Power() != bmcsim.Off {
		t.Errorf("after the wipe the machine is %s, with the media %v", m.Power(), m.Inserted())
	}
}

// looseCD is a machine whose drive takes only the images that the test has kept. So the test decides when the agent starts, and from which ISO.
type looseCD struct {
	*qemu.VM
	shelf string
}

func (v looseCD) SetMedia(cd, usb string) {
	if !strings.HasPrefix(cd, v.shelf+"/") {
		cd = ""
	}
	v.VM.SetMedia(cd, usb)
}

// keepISO waits until the provider has started the machine, and copies the ISO that it serves.
func (m machine) keepISO(path string) {
	m.t.Helper()
	waitFor(m.t, "the machine to find nothing to boot", func() bool { return m.Power() == bmcsim.On && strings.Contains(m.text(), "No bootable device") })
	url, _ := m.Media()
	request, err := http.NewRequestWithContext(m.t.Context(), http.MethodGet, url, nil)
	if err != nil {
		m.t.Fatal(err)
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}} //nolint:gosec // As a BMC does.
	response, err := client.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	iso, err := io.ReadAll(response.Body)
	if err == nil {
		err = os.WriteFile(path, iso, 0o600)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		m.t.Fatalf("copying the ISO: %s, %v", response.Status, err)
	}
}

// bootCD restarts the machine from an ISO, with an empty console.
func (m machine) bootCD(url string) {
	m.SetPower(bmcsim.Off)
	m.clear()
	m.SetMedia(cdSlot, url)
	m.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Cd"})
	m.SetPower(bmcsim.On)
}

func TestAgent_WorksOnlyForItsOwnMachineAndRunUnderLegacyBIOS(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	shelf := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(shelf.Close)
	lab, config := acctest.NewLab(t, bmcsim.Options{}), qemu.Config{Firmware: qemu.BIOS, FileServerPort: reservePort(t)}
	loose := func(vm *qemu.VM) bmcsim.VM { return looseCD{vm, shelf.URL} }
	m, other := addMachine(t, lab, "n1", config, loose), addMachine(t, lab, "n2", config, loose)
	m.plant()
	other.plant()
	lab.Register()
	w := acctest.NewWorkspace(t).Config(m.agentProvider(), acctest.Claim("c", `server_name = "n1"`, `on_release = "wipe"`, `graceful_shutdown_timeout = "0s"`))
	w.Apply().OK()
	m.SetPower(bmcsim.Off)
	m.clear()

	// Another machine boots the ISO while the provider waits with a wipe for n1.
	destroy := w.Start("destroy", "-auto-approve", "-json")
	m.keepISO(filepath.Join(folder, "first.iso"))
	other.bootCD(shelf.URL + "/first.iso")
	other.waitForText("this is not the machine that the provider started")
	other.waitForText("Nothing more will be done")
	other.SetPower(bmcsim.Off)
	other.wantAsPlanted()
	destroy.Signal(syscall.SIGINT)
	destroy.Wait().Fails()
	m.SetPower(bmcsim.Off)
	m.clear()

	// The right machine boots that ISO later, while the next run waits with a wipe at the same address.
	destroy = w.Start("destroy", "-auto-approve", "-json")
	m.keepISO(filepath.Join(folder, "second.iso"))
	m.bootCD(shelf.URL + "/first.iso")
	m.waitForText("the certificate does not belong to the provider that served this ISO")
	m.wantAsPlanted()

	// Only that run's own ISO gets the job.
	m.bootCD(shelf.URL + "/second.iso")
	m.wantWipedOnceAvailable()
	destroy.Wait().OK()
	m.wantEvent(nvmeSerial+" by nvme-format", sataSerial+" by discard")
	for _, line := range []string{"has the address 10.0.2.", "Step: wiping", "/dev/sda: wiped by discard, and read back"} {
		if !strings.Contains(m.text(), line) {
			t.Errorf("the console does not show %q", line)
		}
	}
}
