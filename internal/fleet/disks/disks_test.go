package disks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const gib = 1 << 30

func disk(name, serial string, size int64) protocol.Disk {
	return protocol.Disk{Path: "/dev/" + name, Links: []string{"/dev/disk/by-id/ata-" + serial}, Serial: serial, Bytes: size * gib, Media: "ssd"}
}

func TestChoose(t *testing.T) {
	type selector = store.DiskSelector
	system, data, tiny := disk("sdb", "SYSTEM", 240), disk("sda", "DATA", 4000), disk("sdc", "TINY", 1)
	data.Media = "hdd"
	all := []protocol.Disk{data, system, tiny}
	onSystem := store.InstallDisk{Serial: "SYSTEM"}
	byPath := store.InstallDisk{Serial: "SYSTEM", Selector: selector{Path: "/dev/sda"}}
	for name, c := range map[string]struct {
		disks     []protocol.Disk
		selector  selector
		metadata  string
		reinstall bool
		last      store.InstallDisk
		// want is the serial number, or else a part of the error.
		want string
	}{
		"the smallest that fits":                     {disks: all, want: "SYSTEM"},
		"the server's metadata":                      {disks: all, metadata: " /dev/sda ", want: "DATA"},
		"a link":                                     {disks: all, metadata: "/dev/disk/by-id/ata-DATA", want: "DATA"},
		"the claim before the metadata":              {disks: all, metadata: "/dev/sda", selector: selector{Media: "ssd"}, want: "SYSTEM"},
		"a serial number in another case":            {disks: all, selector: selector{SerialNumber: "data"}, want: "DATA"},
		"sizes include their ends":                   {disks: all, selector: selector{MinGiB: 240, MaxGiB: 240}, want: "SYSTEM"},
		"a named disk that is too small":             {disks: all, selector: selector{Path: "/dev/sdc"}, want: "does not fit /dev/sdc"},
		"no match":                                   {disks: all, metadata: "/dev/nvme0n1", want: "no disk matches its metadata"},
		"no disk":                                    {want: "no local disk"},
		"a reinstall with no record":                 {disks: all, reinstall: true, want: "not clear which"},
		"the same, where only one disk fits":         {disks: []protocol.Disk{data, tiny}, reinstall: true, want: "not clear which"},
		"the same, with a loose selector":            {disks: all, reinstall: true, selector: selector{MinGiB: 100}, want: "not clear which"},
		"the same, with one disk":                    {disks: all[:1], reinstall: true, want: "DATA"},
		"the record before the smallest":             {disks: all, reinstall: true, last: store.InstallDisk{Serial: "DATA"}, want: "DATA"},
		"the record before new metadata":             {disks: all, reinstall: true, last: onSystem, metadata: "/dev/sda", want: "SYSTEM"},
		"the record before a path that moved":        {disks: all, reinstall: true, last: byPath, selector: byPath.Selector, want: "SYSTEM"},
		"the same, with a further condition":         {disks: all, reinstall: true, last: byPath, selector: selector{Path: "/dev/sda", MinGiB: 100}, want: "SYSTEM"},
		"a new selector that names another":          {disks: all, reinstall: true, last: onSystem, selector: selector{SerialNumber: "DATA"}, want: "DATA"},
		"the recorded disk has died":                 {disks: all[:1], reinstall: true, last: onSystem, want: "has 0 such disks"},
		"the same, and another has its path":         {disks: all[:1], reinstall: true, last: byPath, selector: byPath.Selector, want: "has 0 such disks"},
		"the same, and its successor is named":       {disks: all[:1], reinstall: true, last: onSystem, metadata: "/dev/disk/by-id/ata-DATA", want: "DATA"},
		"the same, and a new selector names no disk": {disks: all[:1], reinstall: true, last: onSystem, selector: selector{MinGiB: 100}, want: "has 0 such disks"},
		"the same, and the metadata names one":       {disks: []protocol.Disk{data, disk("sdb", "NEW", 240)}, reinstall: true, last: store.InstallDisk{Serial: "SYSTEM", Selector: selector{MinGiB: 100}}, selector: selector{MinGiB: 100}, metadata: "/dev/sdb", want: "NEW"},
		"the same, and a serial number does":         {disks: all[:1], reinstall: true, last: onSystem, selector: selector{SerialNumber: "DATA"}, want: "DATA"},
		"two disks have the recorded serial":         {disks: []protocol.Disk{system, disk("sda", "SYSTEM", 240)}, reinstall: true, last: onSystem, want: "has 2 such disks"},
	} {
		t.Run(name, func(t *testing.T) {
			server := &store.Server{Declared: store.Declared{Metadata: map[string]string{"disk": c.metadata}}, Binding: &store.Binding{Disk: c.last}}
			if c.reinstall {
				server.Binding.Install = &store.Install{}
			}
			chosen, record, err := disks.RequestFor(server, c.selector).Choose(c.disks, disks.Image{Bytes: 2 * gib})
			switch {
			case err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want)):
				t.Errorf("got %v, want %s", err, c.want)
			case err == nil && (chosen.Serial != c.want || record.Serial != c.want):
				t.Errorf("got %+v, recorded as %+v, want %s", chosen, record, c.want)
			}
		})
	}
}

func TestUnaccounted(t *testing.T) {
	drive := func(id, serial string) hardware.StorageDrive {
		return hardware.StorageDrive{ID: id, Name: id, Serial: serial, Bytes: 960 * gib}
	}
	two := []hardware.StorageDrive{drive("a", "S4EVNX0R1"), drive("b", "S4EVNX0R12")}
	mirror := hardware.Volume{Bytes: 959 * gib, Drives: []string{"a", "b"}}
	named := hardware.Volume{Identifiers: []string{"600508B1001C4D41"}, Drives: []string{"a", "b"}}
	gone := hardware.Drive{Name: new("gone"), SerialNumber: new("OLD"), SizeGiB: new(int64(960))}
	for name, c := range map[string]struct {
		inventory []hardware.Drive
		storage   hardware.Storage
		wiped     []protocol.Disk
		want      []string
	}{
		"by serial number":                    {storage: hardware.Storage{Drives: two}, wiped: []protocol.Disk{disk("sda", "s4evnx0r12", 960), disk("sdb", "S4EVNX0R1", 960)}},
		"with a maker's prefix":               {storage: hardware.Storage{Drives: two[:1]}, wiped: []protocol.Disk{disk("sda", "WD-S4EVNX0R1", 960)}},
		"one disk stands for one drive":       {storage: hardware.Storage{Drives: two}, wiped: []protocol.Disk{disk("sda", "S4EVNX0R12", 960)}, want: []string{"a"}},
		"another disk of the same size":       {storage: hardware.Storage{Drives: two[:1]}, wiped: []protocol.Disk{disk("sda", "OTHER", 960)}, want: []string{"a"}},
		"by size, with no serial numbers":     {storage: hardware.Storage{Drives: []hardware.StorageDrive{drive("a", ""), drive("b", "")}}, wiped: []protocol.Disk{disk("sda", "X", 960)}, want: []string{"b"}},
		"a volume by its size":                {storage: hardware.Storage{Drives: two, Volumes: []hardware.Volume{mirror}}, wiped: []protocol.Disk{disk("sda", "VOL", 959)}},
		"a volume by its name":                {storage: hardware.Storage{Drives: two, Volumes: []hardware.Volume{named}}, wiped: []protocol.Disk{{WWN: "0x600508b1001c4d41"}}},
		"a volume that the agent did not see": {storage: hardware.Storage{Drives: two, Volumes: []hardware.Volume{mirror}}, wiped: []protocol.Disk{disk("sda", "USB", 32)}, want: []string{"a", "b"}},
		"a hot spare":                         {storage: hardware.Storage{Drives: append(two[:2:2], drive("spare", "SPARE")), Volumes: []hardware.Volume{mirror}}, wiped: []protocol.Disk{disk("sda", "VOL", 959)}, want: []string{"spare"}},
		"a drive that is no longer listed":    {inventory: []hardware.Drive{gone}, wiped: []protocol.Disk{disk("sda", "NEW", 960)}, want: []string{"gone"}},
		"the same, which the agent wiped":     {inventory: []hardware.Drive{gone}, wiped: []protocol.Disk{disk("sda", "OLD", 960)}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, missing := range disks.Unaccounted(c.inventory, c.storage, c.wiped) {
				got = append(got, missing.Name)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
