package system

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// driveName matches the kernel's names for drives and RAID volumes, and none for loop, RAM, network or stacked devices.
var driveName = regexp.MustCompile(`^((sd|vd|xvd|rssd)[a-z]+|nvme\d+n\d+|mmcblk\d+)$`)

// device is a line of lsblk's.
type device struct {
	Name, Type, Tran, Subsystems, Model, Serial, WWN string
	Size                                             int64
	Sector                                           int64 `json:"log-sec"`
	RO, Rota                                         bool
}

// onUSB is true of all virtual media but a SATA CD. Nothing reliably tells a BMC's USB disk from a real one.
func (d device) onUSB() bool {
	return d.Tran == "usb" || slices.Contains(strings.Split(d.Subsystems, ":"), "usb")
}

func (s *System) devices(ctx context.Context) ([]device, error) {
	// udev supplies the serial numbers and the links.
	_, _ = s.run(ctx, program.Udevadm, "settle", "--timeout=60")
	output, err := s.run(ctx, program.Lsblk, "--json", "--bytes", "--nodeps", "--output", "NAME,TYPE,TRAN,SUBSYSTEMS,MODEL,SERIAL,WWN,SIZE,LOG-SEC,RO,ROTA")
	if err != nil || len(output) == 0 {
		return nil, err
	}
	var list struct{ BlockDevices []device }
	if err := json.Unmarshal(output, &list); err != nil {
		return nil, fmt.Errorf("lsblk's output: %w", err)
	}
	return list.BlockDevices, nil
}

// AwaitDisks returns once no device has appeared for three seconds, since controllers find their drives in the background.
func (s *System) AwaitDisks(ctx context.Context) {
	var before []string
	for quiet := 0; quiet < 3 && s.wait(ctx) == nil; quiet++ {
		if now, _ := fs.Glob(os.DirFS(s.root), "sys/block/*"); before == nil {
			before = now
		} else if !slices.Equal(now, before) {
			before, quiet = now, -1
		}
	}
}

// Disks lists the local disks.
func (s *System) Disks(ctx context.Context) (disks []protocol.Disk, err error) {
	devices, err := s.devices(ctx)
	files := os.DirFS(s.root)
	links := diskLinks(files)
	for _, d := range devices {
		if reason := whyNotLocal(d, nvmeTransports(files, d.Name)); reason != "" {
			s.sayOnce("Leaving /dev/%s alone: %s", d.Name, reason)
			continue
		}
		media := "ssd"
		if d.Rota {
			media = "hdd"
		}
		disks = append(disks, protocol.Disk{
			Path: "/dev/" + d.Name, Links: links[d.Name], Bytes: d.Size, SectorBytes: d.Sector, Media: media,
			Serial: strings.TrimSpace(d.Serial), WWN: strings.TrimSpace(d.WWN), Model: strings.TrimSpace(d.Model),
		})
	}
	return disks, err
}

// whyNotLocal returns "" for a disk that the agent may write to. RAID volumes have no transport, and hot-plug bays count as removable.
func whyNotLocal(d device, nvmeTransports []string) string {
	switch {
	case d.Type != "disk" || !driveName.MatchString(d.Name):
		return "it is not a drive"
	case d.onUSB():
		return "it is on USB, as virtual media are"
	case !slices.Contains([]string{"", "ata", "sata", "sas", "spi", "nvme", "virtio", "mmc"}, d.Tran):
		return "it is attached by " + d.Tran
	case strings.HasPrefix(d.Name, "nvme") && !slices.Equal(slices.Compact(slices.Clone(nvmeTransports)), []string{"pcie"}):
		return "it is not attached by PCIe"
	case d.RO:
		return "it is read-only"
	case d.Size == 0:
		return "it is empty"
	}
	return ""
}

// nvmeTransports reads what lsblk does not show. A namespace's device is its controller, or with multipath a subsystem of controllers.
func nvmeTransports(files fs.FS, name string) (transports []string) {
	for _, pattern := range []string{"transport", "nvme*/transport"} {
		matches, _ := fs.Glob(files, path.Join("sys/block", name, "device", pattern))
		for _, match := range matches {
			transports = append(transports, readText(files, match))
		}
	}
	return transports
}

// diskLinks returns udev's names for each device.
func diskLinks(files fs.FS) map[string][]string {
	links := map[string][]string{}
	for _, folder := range []string{"dev/disk/by-id", "dev/disk/by-path"} {
		entries, _ := fs.ReadDir(files, folder)
		for _, entry := range entries {
			link := path.Join(folder, entry.Name())
			if target, err := fs.ReadLink(files, link); err == nil {
				links[path.Base(target)] = append(links[path.Base(target)], "/"+link)
			}
		}
	}
	return links
}
