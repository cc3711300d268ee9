package system

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/program"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

// Settings waits for the agent's CD, and reads them from it.
func (s *System) Settings(ctx context.Context) (protocol.Settings, error) {
	for {
		if slot, found := s.readSlot(ctx); found {
			return protocol.ParseSlot(slot)
		}
		s.sayOnce("Waiting for the CD labelled %s", protocol.VolumeLabel)
		if err := s.wait(ctx); err != nil {
			return protocol.Settings{}, err
		}
	}
}

// readSlot looks at CDs, and then at USB disks. It never looks at a local disk, where the last holder could have left settings.
func (s *System) readSlot(ctx context.Context) (slot []byte, found bool) {
	devices, err := s.devices(ctx)
	if err != nil {
		s.sayOnce("Cannot list the drives: %v", err)
	}
	cds := slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return d.Type != "rom" })
	sticks := slices.DeleteFunc(devices, func(d device) bool { return d.Type != "disk" || !d.onUSB() })
	for _, d := range append(cds, sticks...) {
		// udev's label would be stale for a CD that was not ready when its drive appeared.
		label, _ := s.run(ctx, program.Blkid, "--probe", "--match-tag", "LABEL", "--output", "value", "/dev/"+d.Name)
		if strings.TrimSpace(string(label)) != protocol.VolumeLabel {
			continue
		}
		err := s.withMount(ctx, "/dev/"+d.Name, "iso9660", func(cd fs.FS) (err error) {
			slot, err = fs.ReadFile(cd, protocol.SlotFile)
			return err
		})
		if err == nil {
			return slot, true
		}
		s.sayOnce("Cannot read /dev/%s: %v", d.Name, err)
	}
	return nil, false
}
