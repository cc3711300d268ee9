package redfish_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

func TestStorage_OnCaptures(t *testing.T) {
	t.Parallel()
	for _, name := range simtest.CaptureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			labels := simtest.Expected(t, name)
			sim, target := simulate(t, bmcsim.Machine{Capture: simtest.Capture(t, name)})
			target.Address = must(bmc.ParseAddress(sim.Address() + labels.System))
			conn := open(target)
			got := must(conn.Storage(t.Context()))
			want := hardware.SecureEraseNotAll
			if name == "dell-r750-idrac9" || name == "nvidia-gb200-openbmc" {
				want = hardware.SecureEraseAll
			}
			if described := must(conn.Describe(t.Context())).SecureErase; got.SecureErase() != want || described != want {
				t.Errorf("described as %q, with %+v", described, got)
			}
			incomplete := name == "intel" || name == "nvidia-dgx-h100-ami"
			if (got.Incomplete != "") != incomplete || !incomplete && labels.Drives != nil && len(got.Drives) != *labels.Drives {
				t.Errorf("got %d drives, and %q", len(got.Drives), got.Incomplete)
			}
			var volumes []hardware.Volume
			if name == "hpe-dl385-gen10plus-ilo5" {
				const drives = "/redfish/v1/Systems/1/Storage/DE081000/Drives/"
				volumes = append(volumes, hardware.Volume{
					Name: "SR Volume 1", Identifiers: []string{"600508B1-001C-2F66-07D3-27AE65E786C6"}, Bytes: 480070426624, Drives: []string{drives + "0", drives + "1"},
				})
			}
			if !reflect.DeepEqual(got.Volumes, volumes) {
				t.Errorf("got the volumes %+v", got.Volumes)
			}
		})
	}
}

func TestStorage_CallsNoMachineErasableThatMayHaveOtherDrives(t *testing.T) {
	t.Parallel()
	const bay, shelf = bmcsim.ChassisPath + "/Drives/1", "/redfish/v1/Chassis/Shelf"
	link := func(path string) map[string]any { return map[string]any{"@odata.id": path} }
	addDrive := func(sim *bmcsim.BMC, chassis, serial string) {
		for key, value := range map[string]string{"@odata.id": bay, "SerialNumber": serial, "Model": "Simulated Disk"} {
			sim.Set(bay, value, key)
		}
		sim.Set(chassis, chassis, "@odata.id")
		sim.Set(chassis, []any{link(bay)}, "Links", "Drives")
		sim.Set("/redfish/v1/Chassis", []any{link(bmcsim.ChassisPath), link(chassis)}, "Members")
	}
	for name, test := range map[string]struct {
		change     func(*bmcsim.BMC)
		drives     int
		all        bool
		incomplete string
	}{
		"as built": {func(*bmcsim.BMC) {}, 2, true, ""},
		"untidy": {func(s *bmcsim.BMC) {
			s.SetFaults(bmcsim.Faults{AbsentParts: true, SlashedLinks: true, EscapedLinks: true, NoExpand: true})
		}, 2, true, ""},
		"a dead drive":   {func(s *bmcsim.BMC) { s.Remove(firstDrive) }, 1, false, "controllers and drives"},
		"dead links":     {func(s *bmcsim.BMC) { s.SetFaults(bmcsim.Faults{DeadLinks: true}) }, 2, false, "controllers and drives"},
		"a higher count": {func(s *bmcsim.BMC) { s.Set(bmcsim.StoragePath, 3, "Drives@odata.count") }, 2, false, "controllers and drives"},
		"dead volumes":   {func(s *bmcsim.BMC) { s.Set(bmcsim.StoragePath, link(bmcsim.StoragePath+"/Volumes"), "Volumes") }, 2, false, "volumes"},
		"one lacks it":   {func(s *bmcsim.BMC) { s.Remove(firstDrive, "Actions") }, 2, false, ""},
		"one serial":     {func(s *bmcsim.BMC) { s.Set(firstDrive, "DSK0002", "SerialNumber") }, 2, true, ""},
		"in the chassis": {func(s *bmcsim.BMC) { addDrive(s, bmcsim.ChassisPath, "X") }, 3, false, ""},
		"listed twice":   {func(s *bmcsim.BMC) { addDrive(s, bmcsim.ChassisPath, "DSK0001") }, 2, true, ""},
		"nobody's shelf": {func(s *bmcsim.BMC) { addDrive(s, shelf, "X") }, 2, false, "Shelf"},
		"its own shelf": {func(s *bmcsim.BMC) {
			addDrive(s, shelf, "X")
			s.Set(shelf, link(bmcsim.ChassisPath), "Links", "ContainedBy")
		}, 3, false, ""},
		"another's shelf": {func(s *bmcsim.BMC) {
			addDrive(s, shelf, "X")
			s.Set(shelf, []any{link("/redfish/v1/Systems/2")}, "Links", "ComputerSystems")
		}, 2, true, ""},
		"Dell says no": {func(s *bmcsim.BMC) {
			s.Set(firstDrive, "Incapable", "Oem", "Dell", "DellPhysicalDisk", "CryptographicEraseCapable")
		}, 2, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, target := simulate(t, bmcsim.Machine{Drives: erasable})
			test.change(sim)
			conn := open(target)
			got, described := must(conn.Storage(t.Context())), must(conn.Describe(t.Context())).SecureErase
			if len(got.Drives) != test.drives || (described == hardware.SecureEraseAll) != test.all || described != got.SecureErase() ||
				(got.Incomplete == "") != (test.incomplete == "") || !strings.Contains(got.Incomplete, test.incomplete) {
				t.Errorf("described as %q, with %+v", described, got)
			}
		})
	}
}

func TestDescribe_ReadsVolumesOnlyIfEveryDriveCanBeErased(t *testing.T) {
	t.Parallel()
	requests := func(drives []bmcsim.Drive) (paths []string) {
		sim, target := simulate(t, bmcsim.Machine{Drives: drives, Volumes: []bmcsim.Volume{{Drives: []int{0, 1}}}})
		found := must(open(target).Describe(t.Context()))
		if found.SecureErase != hardware.SecureEraseNotAll || slices.Contains(found.BootDevices, hardware.BootSetup) {
			t.Errorf("got %+v", found)
		}
		for _, request := range sim.Requests() {
			paths = append(paths, request.Path)
		}
		return paths
	}
	plain, offered := requests(nil), requests(erasable)
	if volumes := bmcsim.StoragePath + "/Volumes"; slices.Contains(plain, volumes) || !slices.Contains(offered, volumes) || len(offered) > len(plain)+2 {
		t.Errorf("read %q, and with erasable drives %q", plain, offered)
	}
}
