//go:build lab

package lab_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/qemu"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestFirmware_BootsByPXEOnce(t *testing.T) {
	t.Parallel()
	m, w := newMachine(t, qemu.Config{PXEFile: image(t, "payload/reboot.efi")}), acctest.NewWorkspace(t)
	const boot = `boot = { device = "pxe" }`

	// The program reboots, as an installer does.
	w.Config(m.claim(boot)).Apply().OK()
	m.wantBoots("PXEv4", "reboot", "NVMe", "wait")

	w.Config(m.claim(boot, `power = "off"`)).Apply().OK()
	w.Config(m.claim(boot)).Apply().OK()
	m.wantBoots("PXEv4", "reboot", "NVMe", "wait", "NVMe", "wait")
	if got, want := simtest.Boots(m.BMC), []string{"Pxe", bmcsim.Disk, bmcsim.Disk}; !slices.Equal(got, want) {
		t.Errorf("the BMC recorded the boots %q, want %q", got, want)
	}
}

func TestFirmware_BootsByHTTPAndAGuestThatPowersOffShowsAsOff(t *testing.T) {
	t.Parallel()
	files := httptest.NewServer(http.FileServer(http.Dir(image(t, "payload"))))
	defer files.Close()
	m, w := newMachine(t, qemu.Config{FileServerPort: files.Listener.Addr().(*net.TCPAddr).Port}), acctest.NewWorkspace(t)

	w.Config(m.claim(`boot = { device = "http", image = "http://` + qemu.FileServerAddress + `/power-off.efi" }`)).Apply().OK()
	m.wantBoots("HTTPv4", "power-off")
	waitFor(t, "the BMC to report Off", func() bool { return m.Power() == bmcsim.Off })
	w.Plan().Plans("baremetal_server_claim.c", "update")
}

func TestFirmware_BootsALocalFileByHTTPAndThenTheDiskOnceItHasPoweredOff(t *testing.T) {
	t.Parallel()
	m, w := newMachine(t, qemu.Config{FileServerPort: reservePort(t)}), acctest.NewWorkspace(t)

	w.Config(m.claim(fmt.Sprintf(`boot = { device = "http", file = %q, wait_for_power_off = true, timeout = %q }`, image(t, "payload/power-off.efi"), bootTimeout))).Apply().OK()
	m.wantBoots("HTTPv4", "power-off", "NVMe", "wait")
	w.Plan().Empty()
}

func TestFirmware_BootsTheUSBStickAndFollowsNoRedirectForTheCD(t *testing.T) {
	t.Parallel()
	var followed atomic.Bool
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(image(t, "payload"))))
	routes.Handle("/moved.iso", http.RedirectHandler("/elsewhere.iso", http.StatusFound))
	routes.HandleFunc("/elsewhere.iso", func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	files := httptest.NewTLSServer(routes)
	defer files.Close()
	failures := make(chan error, 8)
	m := newMachine(t, qemu.Config{OnError: func(err error) { failures <- err }})

	m.SetMedia(bmcsim.MediaPath+"/1", files.URL+"/power-off.img")
	m.SetMedia(bmcsim.MediaPath+"/2", files.URL+"/moved.iso")
	m.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Usb"})
	m.SetPower(bmcsim.On)
	waitFor(t, "the CD to be refused", func() bool { return len(failures) > 0 })
	if err := <-failures; !strings.Contains(err.Error(), "the cd drive stays empty") || !strings.Contains(err.Error(), "answered 302") {
		t.Fatalf("reported %q, want the redirect", err)
	}
	m.wantBoots("USB", "power-off")
	if followed.Load() {
		t.Error("the redirect was followed")
	}
}

func TestFirmware_BootsAnUnsignedISOOnlyWithSecureBootOff(t *testing.T) {
	t.Parallel()
	files := httptest.NewServer(http.FileServer(http.Dir(image(t, "payload"))))
	defer files.Close()
	m, w := newMachine(t, qemu.Config{}), acctest.NewWorkspace(t)
	claim := func(secureBoot bool) string {
		return m.claim(fmt.Sprintf(`secure_boot = %t`, secureBoot),
			fmt.Sprintf(`boot = { device = "cd", image = "%s/wait.iso", revision = "%t" }`, files.URL, secureBoot))
	}

	w.Config(claim(true)).Apply().OK()
	m.wantBoots("Internal") // The UEFI shell, which comes after the CD and the disks.
	if !strings.Contains(m.text(), "DVD-ROM") || !strings.Contains(m.text(), "Access Denied") {
		t.Errorf("the firmware did not refuse the CD:\n%s", m.text())
	}

	w.Config(claim(false)).Apply().OK()
	m.wantBoots("Internal", "DVD-ROM", "wait")
}

func TestFirmware_BootsNothingInSetupAndPowersOffAtTheButton(t *testing.T) {
	t.Parallel()
	s := startSimulator(t, t.TempDir(), "-transition", "0s")
	reset := func(kind string) {
		s.request(http.MethodPost, bmcsim.SystemPath+"/Actions/ComputerSystem.Reset", `{"ResetType": "`+kind+`"}`)
	}

	s.request(http.MethodPatch, bmcsim.SystemPath, `{"Boot": {"BootSourceOverrideEnabled": "Once", "BootSourceOverrideTarget": "BiosSetup"}}`)
	reset("On")
	waitFor(t, "the machine to start", func() bool { return strings.Contains(s.log(), "booted from BiosSetup") })
	reset("GracefulShutdown")
	waitFor(t, "the BMC to report Off", func() bool { return s.get(bmcsim.SystemPath, "PowerState") == "Off" })
	if text := s.text(); text != "" {
		t.Errorf("the machine ran, and printed %q", text)
	}
}

func TestFirmware_SkipsACDThatCannotBootAndNothingCallsInTheGuestsPlace(t *testing.T) {
	t.Parallel()
	var called atomic.Bool
	routes := http.NewServeMux()
	routes.HandleFunc("/phone-home", func(http.ResponseWriter, *http.Request) { called.Store(true) })
	// A simulated operating system would find this URL, and call it.
	routes.HandleFunc("/text.iso", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(strings.Repeat("http://"+r.Host+"/phone-home\n", 256)))
	})
	files := httptest.NewServer(routes)
	defer files.Close()
	m := newMachine(t, qemu.Config{})

	m.SetMedia(bmcsim.MediaPath+"/2", files.URL+"/text.iso")
	m.SetOverride(bmcsim.Override{Enabled: "Once", Target: "Cd"})
	m.SetPower(bmcsim.On)
	m.wantBoots("NVMe", "wait")
	if called.Load() {
		t.Error("the simulator phoned home for a guest that never did")
	}
}
