package system

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk"
)

// fake is a System whose root is a temporary folder, and which runs no program.
type fake struct {
	*System
	mutex    sync.Mutex
	commands []string
	answer   func(command string) (string, error)
}

// newFake makes the files. A text that starts with "->" is a link's target.
func newFake(t *testing.T, files map[string]string) *fake {
	f := &fake{answer: func(string) (string, error) { return "", nil }}
	f.System = &System{root: t.TempDir(), console: log.New(io.Discard, "", 0), pause: time.Millisecond}
	f.run = func(_ context.Context, name program.Name, args ...string) ([]byte, error) {
		command := strings.ReplaceAll(strings.Join(append([]string{string(name)}, args...), " "), f.root, "")
		f.mutex.Lock()
		f.commands = append(f.commands, command)
		f.mutex.Unlock()
		output, err := f.answer(command)
		return []byte(output), err
	}
	for name, text := range files {
		err := os.MkdirAll(filepath.Dir(f.path(name)), 0o700)
		if target, ok := strings.CutPrefix(text, "->"); ok {
			err = errors.Join(err, os.Symlink(target, f.path(name)))
		} else {
			err = errors.Join(err, f.write(name, text, 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func TestNew_RefusesOutsideItsISO(t *testing.T) {
	for line, want := range map[string]bool{"quiet baremetal.agent panic=0\n": true, "root=/dev/sda1 x=baremetal.agent": false, "": false} {
		f := newFake(t, map[string]string{"proc/cmdline": line})
		if s, err := newAt(f.root, f.run, f.console); (err == nil) != want || (s != nil) != want || len(f.commands) > 0 {
			t.Errorf("%q: ran %q: %v", line, f.commands, err)
		}
	}
}

func TestMachine(t *testing.T) {
	const id = "sys/class/dmi/id/"
	got := newFake(t, map[string]string{id + "product_uuid": "4c4c-01\n", id + "product_serial": "ABC\n", id + "chassis_serial": "ABC\n", id + "board_serial": ".ABC.1.\n"}).Machine()
	if want := (protocol.Machine{UUID: "4c4c-01", Serials: []string{"ABC", ".ABC.1."}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestDisks_AreOnlyLocalOnes(t *testing.T) {
	const usual = `"type":"disk", "size":480103981056, "log-sec":512, "ro":false, "rota":false, "wwn":null, `
	for _, c := range []struct {
		line  string
		local bool
	}{
		{`"name":"sda", "tran":"sata", "subsystems":"block:scsi:pci", "model":"MZ7L3480HCHQ"`, true},
		{`"name":"sdab", "tran":"sas", "subsystems":"block:scsi:pci", "model":"ST8000NM0185"`, true},
		{`"name":"sdb", "tran":null, "subsystems":"block:scsi:pci", "model":"PERC H755 Front"`, true},
		{`"name":"vda", "tran":"virtio", "subsystems":"block:virtio:pci"`, true},
		{`"name":"nvme0n1", "tran":"nvme", "subsystems":"block:nvme:pci"`, true},
		{`"name":"nvme1n1", "tran":"nvme", "subsystems":"block:nvme-subsystem"`, true},
		{`"name":"nvme2n1", "tran":"nvme", "subsystems":"block:nvme-subsystem", "model":"NetApp ONTAP Controller"`, false},
		{`"name":"nvme3n1", "tran":"nvme", "subsystems":"block:nvme:nvme-fabrics"`, false},
		{`"name":"sdc", "tran":"usb", "subsystems":"block:scsi:usb:pci", "model":"Virtual Floppy"`, false},
		{`"name":"sdd", "tran":null, "subsystems":"block:scsi:usb:pci", "model":"Virtual HDisk0"`, false},
		{`"name":"sde", "tran":"iscsi", "subsystems":"block:scsi"`, false},
		{`"name":"sdf", "tran":"fc", "subsystems":"block:scsi:pci"`, false},
		{`"name":"sdg", "tran":"fcoe", "subsystems":"block:scsi:pci"`, false},
		{`"name":"sdh", "tran":"sata", "ro":true`, false},
		{`"name":"sdi", "tran":"sas", "size":0`, false},
		{`"name":"sr0", "tran":"sata", "type":"rom"`, false},
		{`"name":"loop0", "type":"loop"`, false},
		{`"name":"md127", "type":"raid1"`, false},
		{`"name":"mpatha", "type":"mpath"`, false},
		{`"name":"zram0", "subsystems":"block"`, false},
		{`"name":"nbd0", "subsystems":"block"`, false},
		{`"name":"mmcblk0boot0", "tran":"mmc"`, false},
	} {
		f := newFake(t, map[string]string{
			"sys/block/nvme0n1/device": "->../../controller", "sys/controller/transport": "pcie\n",
			"sys/block/nvme1n1/device/nvme1/transport": "pcie\n", "sys/block/nvme1n1/device/nvme4/transport": "pcie\n",
			"sys/block/nvme2n1/device/nvme2/transport": "tcp\n",
		})
		f.answer = func(string) (string, error) { return `{"blockdevices": [{` + usual + c.line + "}]}", nil }
		if disks, err := f.Disks(t.Context()); err != nil || (len(disks) == 1) != c.local {
			t.Errorf("%s: got %+v, %v", c.line, disks, err)
		}
	}
}

func TestDisks_HaveTheirNames(t *testing.T) {
	f := newFake(t, map[string]string{"dev/disk/by-id/wwn-0x5": "->../../sda", "dev/disk/by-id/wwn-0x5-part1": "->../../sda1", "dev/disk/by-path/pci-1": "->../../sda"})
	f.answer = func(string) (string, error) {
		return `{"blockdevices": [{"name":"sda", "type":"disk", "model":"M   ", "serial":" S", "wwn":"0x5", "size":8192, "log-sec":4096, "rota":true}]}`, nil
	}
	want := []protocol.Disk{{Path: "/dev/sda", Links: []string{"/dev/disk/by-id/wwn-0x5", "/dev/disk/by-path/pci-1"}, Serial: "S", WWN: "0x5", Model: "M", Bytes: 8192, SectorBytes: 4096, Media: "hdd"}}
	if got, err := f.Disks(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSettings_ComeFromTheCDOnceItIsReady(t *testing.T) {
	served, _ := protocol.Settings{URL: "https://provider/token"}.Slot()
	for slot, wantErr := range map[string]error{string(served): nil, string(protocol.EmptySlot()): protocol.ErrNoSettings} {
		f := newFake(t, map[string]string{"run/agent/iso9660/settings": slot})
		f.answer = func(command string) (string, error) {
			switch {
			case strings.HasPrefix(command, "lsblk"):
				return `{"blockdevices": [{"name":"sda", "type":"disk", "tran":"sata"}, {"name":"sr0", "type":"rom"}, {"name":"sr1", "type":"rom", "tran":"usb"}]}`, nil
			case strings.HasSuffix(command, "sr0"), len(f.commands) < 8:
				return "", errors.New("no medium")
			}
			return protocol.VolumeLabel + "\n", nil
		}
		settings, err := f.Settings(t.Context())
		if !errors.Is(err, wantErr) || (settings.URL != "") != (wantErr == nil) {
			t.Errorf("got %+v, %v", settings, err)
		}
		if all := strings.Join(f.commands, "\n"); strings.Contains(all, "sda") || !strings.HasSuffix(all, "mount -t iso9660 -o ro /dev/sr1 /run/agent/iso9660\numount /run/agent/iso9660") {
			t.Error(all)
		}
	}
}

var twoPorts = map[string]string{
	"sys/class/net/lo/address":   "00:00:00:00:00:00\n",
	"sys/class/net/eth0/address": "02:00:00:00:00:0a\n", "sys/class/net/eth0/device": "",
	"sys/class/net/eth1/address": "02:00:00:00:00:0b\n", "sys/class/net/eth1/device": "",
}

func TestNetwork_Static(t *testing.T) {
	for want, static := range map[string]protocol.Network{
		"ip -4 addr add 192.0.2.9/24 dev eth1":                                                 {Address: "192.0.2.9/24"},
		"ip -6 addr add 2001:db8::9/64 dev eth1; ip -6 route add default via fe80::1 dev eth1": {Address: "2001:db8::9/64", Gateway: "fe80::1"},
		"ip link add link eth1 name vlan30 type vlan id 30; ip link set dev vlan30 up; ip -4 addr add 192.0.2.9/32 dev vlan30; " +
			"ip -4 route add 192.0.2.1 dev vlan30; ip -4 route add default via 192.0.2.1 dev vlan30": {Address: "192.0.2.9/32", Gateway: "192.0.2.1", VLAN: 30},
	} {
		f := newFake(t, twoPorts)
		static.MAC, static.Nameservers = "02-00-00-00-00-0B", []string{"192.0.2.53"}
		err := f.StartNetwork(t.Context(), &static)
		if got := strings.Join(f.commands, "; "); err != nil || got != "ip link set dev eth1 up; "+want || f.read("etc/resolv.conf") != "nameserver 192.0.2.53" {
			t.Errorf("ran %s: %v", got, err)
		}
	}
}

func TestNetwork_KeepsDHCPRunningOnEveryPort(t *testing.T) {
	f, started := newFake(t, twoPorts), make(chan string)
	f.answer = func(command string) (string, error) {
		if strings.HasPrefix(command, "udhcpc") {
			select {
			case started <- strings.Fields(command)[3]:
			case <-t.Context().Done():
			}
		}
		return "", nil
	}
	if err := f.StartNetwork(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for starts := map[string]int{}; starts["eth0"] < 2 || starts["eth1"] < 2; {
		if starts[<-started]++; starts["lo"] > 0 {
			t.Fatal("DHCP runs on the loopback interface")
		}
	}
}

func TestAddBootEntry(t *testing.T) {
	read := func(script string) *partition.Table {
		table, err := partition.Read(testdisk.Read(t, testdisk.Image(t, script)))
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	table := read(testdisk.GPT)
	for want, loaders := range map[string][]string{
		`\EFI\debian\shimx64.efi`: {"EFI/BOOT/BOOTX64.EFI", "EFI/debian/grubx64.efi", "EFI/debian/shimx64.efi"},
		`\efi\boot\bootx64.efi`:   {"efi/boot/bootx64.efi", "efi/arch/grubx64.efi"},
		`\EFI\arch\grubx64.efi`:   {"EFI/arch/grubx64.efi"},
	} {
		files := map[string]string{"sys/firmware/efi/systab": ""}
		for _, loader := range loaders {
			files["run/agent/vfat/"+loader] = ""
		}
		f := newFake(t, files)
		f.answer = func(string) (string, error) {
			return "BootOrder: 000A,0001,0002\nBoot0001* baremetal lab\tHD(1)\nBoot0002* PXE\tMAC()\nBoot000A* baremetal\tHD(15,GPT)\n", nil
		}
		err := f.AddBootEntry(t.Context(), "/dev/nvme0n1", table)
		if err != nil || !slices.Equal(f.commands, []string{
			"blockdev --rereadpt /dev/nvme0n1", "mount -t vfat -o ro /dev/nvme0n1p15 /run/agent/vfat", "umount /run/agent/vfat",
			"efibootmgr", "efibootmgr --quiet --delete-bootnum --bootnum 000A",
			"efibootmgr --quiet --create --disk /dev/nvme0n1 --part 15 --label baremetal --loader " + want,
		}) {
			t.Errorf("ran %q: %v", f.commands, err)
		}
	}

	bios, uefi := newFake(t, nil), newFake(t, map[string]string{"sys/firmware/efi/systab": ""})
	if err := bios.AddBootEntry(t.Context(), "/dev/sda", table); err != nil || len(bios.commands) > 0 {
		t.Errorf("under a BIOS, ran %q: %v", bios.commands, err)
	}
	for want, table := range map[string]*partition.Table{"no boot loader": table, "no EFI system partition": read("label: dos\n,\n")} {
		if err := uefi.AddBootEntry(t.Context(), "/dev/sda", table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
