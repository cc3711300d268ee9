package redfish_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func pushOf(component, version string) bmc.FirmwareUpdate {
	image := bmcsim.FirmwareImage(component, version)
	return bmc.FirmwareUpdate{File: io.NewSectionReader(bytes.NewReader(image), 0, int64(len(image))), FileName: "fw.bin", OnReset: component != "bmc"}
}

func pullOf(t *testing.T, component, version string) bmc.FirmwareUpdate {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bmcsim.FirmwareImage(component, version)) }))
	t.Cleanup(files.Close)
	return bmc.FirmwareUpdate{URL: files.URL + "/fw.bin", OnReset: component != "bmc"}
}

// written waits until the BMC has written its latest image.
func written(t *testing.T, sim *bmcsim.BMC) bmcsim.Flash {
	t.Helper()
	var last bmcsim.Flash
	wantFault(t, bmc.Poll(t.Context(), time.Minute, func() (bool, error) {
		last = sim.Flashes()[len(sim.Flashes())-1]
		return last.State != bmcsim.FlashWriting, nil
	}), 0, "")
	return last
}

func versionOf(t *testing.T, conn *bmc.Conn, component string) string {
	t.Helper()
	must(conn.Status(t.Context()))
	return must(firmware.Find(must(conn.Firmware(t.Context(), firmware.Query(component))), component))[0].Version
}

func TestFirmware_ListsWhatEachCaptureHasInstalled(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		capture, component, version string
		count                       int
		push, pull                  bool
	}{
		{"dell-r750-idrac9", "CPLD.Embedded.1", "1.0.5", 21, true, true},
		{"hpe-dl385-gen10plus-ilo5", "ConnectX-6 100GE 1P NIC", "20.29.1016", 47, false, true},
		{"supermicro-sys-821ge", "bios", "1.4", 99, true, true},
		{"nvidia-dgx-h100-ami", "CPLDMB_0", "0.2.1.8", 66, true, true},
		{"nvidia-gb200-openbmc", "bios", "buildbrain-gcid-38635631", 26, true, false},
		{"cray-ex425", "nFPGA", "5.03", 8, false, true},
		{"intel", "ME", "04.01.04.251", 5, false, true},
		{"openbmc-stock", "bmc", "2.15.0-dev-686-g100c36de90", 1, true, false},
	} {
		t.Run(c.capture, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, c.capture)})
			target.Profile.SystemPath = simtest.Expected(t, c.capture).System
			conn := open(target)
			all, methods := must(conn.Firmware(t.Context(), bmc.FirmwareQuery{Inventory: true})), must(conn.UpdateMethods(t.Context()))
			if got := versionOf(t, conn, c.component); got != c.version || len(all.Components) != c.count || methods.Push != c.push || methods.Pull != c.pull {
				t.Errorf("got %q among %d components, and %+v", got, len(all.Components), methods)
			}
			if c.push {
				must(conn.UpdateFirmware(t.Context(), pushOf("bios", "99")))
				written(t, sim)
			}
			if c.pull {
				must(conn.UpdateFirmware(t.Context(), pullOf(t, "bios", "99")))
			}
			if len(sim.Writes()) != len(sim.Flashes()) {
				t.Errorf("a write was refused: %+v", sim.Writes())
			}
		})
	}
}

func TestFirmware_ReadsAKnownComponentInOneRequest(t *testing.T) {
	t.Parallel()
	sim, conn := connectWith(t, bmcsim.SettingsFaults{})
	query := bmc.FirmwareQuery{Inventory: true, Links: []string{bmcsim.FirmwarePath + "/CPLD"}}
	if got := must(conn.Firmware(t.Context(), query)).Components; len(got) != 1 || got[0].Version != "1.0.5" {
		t.Errorf("got %+v", got)
	}
	wantRecord(t, sim, 1)
	query.Links = append(query.Links, bmcsim.FirmwarePath+"/Gone")
	if got := must(conn.Firmware(t.Context(), query)).Components; len(got) != 5 {
		t.Errorf("with a dead link, got %+v", got)
	}
}

func TestUpdateFirmware_StagesABIOSUntilTheNextBoot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults    bmcsim.SettingsFaults
		update    bmc.FirmwareUpdate
		applyTime string
		staged    bmc.TaskState
	}{
		"push":             {update: pushOf("bios", "3.0"), staged: bmc.TaskSucceeded},
		"pull":             {update: pullOf(t, "bios", "3.0"), staged: bmc.TaskSucceeded},
		"dell push":        {bmcsim.SettingsFaults{DellJobs: true}, pushOf("bios", "3.0"), "OnReset", bmc.TaskAwaitsRestart},
		"dell pull":        {bmcsim.SettingsFaults{DellJobs: true}, pullOf(t, "bios", "3.0"), "OnReset", bmc.TaskAwaitsRestart},
		"needs apply time": {bmcsim.SettingsFaults{NeedsApplyTime: true}, pushOf("bios", "3.0"), "Immediate", bmc.TaskSucceeded},
		"task vanishes":    {bmcsim.SettingsFaults{TasksVanish: true}, pushOf("bios", "3.0"), "", bmc.TaskLost},
		"restarts":         {bmcsim.SettingsFaults{RestartsInUpdate: true}, pushOf("bios", "3.0"), "", bmc.TaskLost},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connectWith(t, c.faults)
			c.update.Targets, c.update.OEM = []string{bmcsim.BIOSPath}, map[string]any{"Keep": true}
			task := must(conn.UpdateFirmware(t.Context(), c.update))
			flash := written(t, sim)
			if len(sim.Flashes()) != 1 || flash.SHA256 != fmt.Sprintf("%x", sha256.Sum256(bmcsim.FirmwareImage("bios", "3.0"))) || flash.ApplyTime != c.applyTime ||
				flash.OEM != `{"Keep":true}` || !slices.Equal(flash.Targets, c.update.Targets) {
				t.Errorf("got %+v", sim.Flashes())
			}
			if task = must(conn.Task(t.Context(), task.ID)); task.State != c.staged || versionOf(t, conn, "bios") != "2.10.1" || len(sim.Boots()) > 0 {
				t.Errorf("before the boot: %+v, and %d boots", task, len(sim.Boots()))
			}
			if reboot(sim); versionOf(t, conn, "bios") != "3.0" {
				t.Error("the version did not change")
			}
		})
	}
}

func TestUpdateFirmware_RidesOutTheBMCsRestart(t *testing.T) {
	t.Parallel()
	sim, conn := connect(t, bmcsim.Machine{Faults: bmcsim.Faults{RefusesBasicAuth: true}, SettingsFaults: bmcsim.SettingsFaults{LoseUpdateReplies: 1}}, bmcsim.Override{})
	wantFault(t, failureOf(conn.UpdateFirmware(t.Context(), pushOf("bmc", "8.0"))), bmc.ReplyLost, "")
	written(t, sim)
	if got := versionOf(t, conn, "bmc"); got != "8.0" || len(sim.Flashes()) != 1 || sim.Restarts() != 1 || sim.Logins() != 1 {
		t.Errorf("got %s after %d flashes, %d restarts and %d new logins", got, len(sim.Flashes()), sim.Restarts(), sim.Logins())
	}
}

// zeros is a file of any size, that fails from an offset on.
type zeros struct{ failsAt int64 }

func (z zeros) ReadAt(p []byte, offset int64) (int, error) {
	if z.failsAt > 0 && offset >= z.failsAt {
		return 0, errors.New("bad sector")
	}
	clear(p)
	return len(p), nil
}

func TestUpdateFirmware_RefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults bmcsim.SettingsFaults
		update bmc.FirmwareUpdate
		fault  bmc.Fault
		want   string
	}{
		"too large":      {update: bmc.FirmwareUpdate{File: io.NewSectionReader(zeros{}, 0, bmcsim.MaxFirmwareBytes+1)}, fault: bmc.ImageRefused, want: "at most 268435456"},
		"unreadable":     {update: bmc.FirmwareUpdate{File: io.NewSectionReader(zeros{1 << 20}, 0, 2<<20)}, fault: bmc.ImageRefused, want: "bad sector"},
		"other protocol": {update: bmc.FirmwareUpdate{URL: "ftp://127.0.0.1:1/fw.bin"}, fault: bmc.ImageRefused, want: "only by HTTP, HTTPS"},
		"not there":      {update: bmc.FirmwareUpdate{URL: "http://127.0.0.1:1/secret-token/fw.bin"}, fault: bmc.ImageRefused},
		"no push":        {bmcsim.SettingsFaults{NoPush: true}, pushOf("bios", "3.0"), bmc.Unsupported, "not accept multipart"},
		"no pull":        {bmcsim.SettingsFaults{NoSimpleUpdate: true}, pullOf(t, "bios", "3.0"), bmc.Unsupported, "no SimpleUpdate"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, conn := connectWith(t, c.faults)
			err := failureOf(conn.UpdateFirmware(t.Context(), c.update))
			if wantFault(t, err, c.fault, c.want); len(sim.Flashes()) > 0 || strings.Contains(err.Error(), "secret-token") {
				t.Errorf("got %v, and %+v", err, sim.Flashes())
			}
		})
	}
}

// It is not parallel, so that no other test allocates meanwhile.
func TestUpdateFirmware_StreamsTheFileAgainAfterABusyReply(t *testing.T) {
	const size = 32 << 20
	sim, target := simulate(t, bmcsim.Machine{Faults: bmcsim.Faults{BusyWrites: 1}})
	target.CheckIdentity = func(hardware.Identity) error { return nil }
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(open(target).UpdateFirmware(t.Context(), bmc.FirmwareUpdate{File: io.NewSectionReader(zeros{}, 0, size), FileName: "a\"\r\nb.bin"}))
	runtime.ReadMemStats(&after)
	if flashes, used := sim.Flashes(), after.TotalAlloc-before.TotalAlloc; len(flashes) != 1 || flashes[0].Bytes != size || flashes[0].Source != "a___b.bin" || used > size/2 {
		t.Errorf("got %+v, with %d bytes allocated", flashes, used)
	}
}
