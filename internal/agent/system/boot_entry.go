package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
)

// bootLabel names the agent's entry in the firmware's menu.
const bootLabel = "baremetal"

var (
	ownEntry = regexp.MustCompile(`(?m)^Boot([0-9A-Fa-f]{4})\*? +` + bootLabel + `(\t|$)`)
	// loaders are in order of preference. Shim comes first, as the fallback loader may add an entry of its own and restart.
	loaders = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^efi/[^/]+/shimx64\.efi$`),
		regexp.MustCompile(`(?i)^efi/boot/bootx64\.efi$`),
		regexp.MustCompile(`(?i)^efi/[^/]+/(grubx64|systemd-bootx64)\.efi$`),
	}
)

// AddBootEntry puts the disk first in the UEFI boot order, in place of an earlier install. A legacy BIOS has no such entries.
func (s *System) AddBootEntry(ctx context.Context, disk string, table *partition.Table) error {
	if _, err := os.Stat(s.path("sys/firmware/efi")); err != nil {
		if !table.HasBootCode() {
			return errors.New("it is in legacy BIOS mode, and the image has no boot code for that. Switch the server to UEFI")
		}
		return nil
	}
	number, loader, err := s.findLoader(ctx, disk, table)
	if err != nil {
		return err
	}
	entries, err := s.run(ctx, program.Efibootmgr)
	if err != nil {
		return fmt.Errorf("no UEFI boot entry was made: %w", err)
	}
	var failures error
	for _, entry := range ownEntry.FindAllSubmatch(entries, -1) {
		_, err := s.run(ctx, program.Efibootmgr, "--quiet", "--delete-bootnum", "--bootnum", string(entry[1]))
		failures = errors.Join(failures, err)
	}
	if _, err := s.run(ctx, program.Efibootmgr, "--quiet", "--create", "--disk", disk, "--part", number, "--label", bootLabel, "--loader", loader); err != nil {
		return fmt.Errorf("no UEFI boot entry was made: %w", err)
	}
	if failures != nil {
		return fmt.Errorf("an earlier UEFI boot entry was not removed: %w", failures)
	}
	return nil
}

func (s *System) findLoader(ctx context.Context, disk string, table *partition.Table) (number, loader string, err error) {
	i := slices.IndexFunc(table.Partitions, func(p partition.Partition) bool { return p.ESP })
	if i < 0 {
		return "", "", errors.New("it is in UEFI mode, and the image has no EFI system partition. Use an image for UEFI")
	}
	number = strconv.Itoa(table.Partitions[i].Number)
	device := disk + number
	if strings.TrimRight(disk, "0123456789") != disk {
		device = disk + "p" + number
	}
	// The disk is busy for as long as udev looks at it.
	for range 5 {
		if _, err = s.run(ctx, program.Blockdev, "--rereadpt", disk); err == nil || s.wait(ctx) != nil {
			break
		}
	}
	if err == nil {
		err = s.withMount(ctx, device, "vfat", func(esp fs.FS) (err error) {
			loader, err = chooseLoader(esp)
			return err
		})
	}
	if err != nil {
		err = fmt.Errorf("no UEFI boot entry was made: %w", err)
	}
	return number, loader, err
}

func chooseLoader(esp fs.FS) (string, error) {
	files, _ := fs.Glob(esp, "*/*/*")
	for _, loader := range loaders {
		if i := slices.IndexFunc(files, loader.MatchString); i >= 0 {
			return strings.ReplaceAll("/"+files[i], "/", `\`), nil
		}
	}
	return "", errors.New("the image's EFI system partition has no boot loader for x86-64")
}
