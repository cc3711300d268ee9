package redfish

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const bytesPerGiB = 1 << 30

// notDiskWords finds what BMCs list among the disks but is none.
var notDiskWords = regexp.MustCompile(`(?i)virtual|backplane|cd-?rom|dvd|floppy|empty (bay|slot)`)

// drives prefers Storage to SimpleStorage, which repeats it with less detail.
func (s *inspector) drives(ctx context.Context) ([]hardware.Drive, error) {
	controllers, err := s.collection(ctx, s.system, "Storage")
	if err != nil {
		return nil, err
	}
	detailed, err := s.drivesOf(ctx, controllers)
	if err != nil {
		return nil, err
	}
	if disks := disksAmong(detailed); len(disks) > 0 {
		return disks, nil
	}
	simple, err := s.simpleDevices(ctx)
	if err != nil {
		return nil, err
	}
	linksToDrives := slices.ContainsFunc(controllers, func(c object) bool { return len(c.list("Drives")) > 0 })
	readable := controllers != nil && (!linksToDrives || slices.ContainsFunc(detailed, isInline))
	if simple == nil && !readable {
		return nil, nil
	}
	return disksAmong(simple), nil
}

// drivesOf reads the drives of storage controllers. One that two of them share comes once.
func (s *inspector) drivesOf(ctx context.Context, controllers []object) ([]object, error) {
	references, err := parallelMap(ctx, controllers, s.driveReferences)
	if err != nil {
		return nil, err
	}
	return resolve(ctx, s, slices.Concat(references...))
}

// driveReferences gets a controller's drives inline where that saves requests.
func (s *inspector) driveReferences(ctx context.Context, controller object) ([]object, error) {
	references := distinct(controller.list("Drives"))
	root, err := s.root(ctx)
	if err != nil || expansion(root) == "" || len(references) < 2 || isInline(references[0]) || controller.link() == "" {
		return references, err
	}
	expanded, err := s.get(ctx, withQuery(controller.link(), expansion(root)))
	if err != nil && !mayBeRejectedQuery(ctx, err) {
		return nil, err
	}
	if inline := expanded.list("Drives"); len(inline) >= len(references) {
		return inline, nil
	}
	return references, nil
}

// simpleDevices lists what SimpleStorage holds. It is nil only if there is no SimpleStorage.
func (s *inspector) simpleDevices(ctx context.Context) ([]object, error) {
	controllers, err := s.collection(ctx, s.system, "SimpleStorage")
	if controllers == nil {
		return nil, err
	}
	devices := []object{}
	for _, controller := range controllers {
		devices = append(devices, controller.list("Devices")...)
	}
	if len(devices) > maxMembers {
		return nil, limitError(s.system.link("SimpleStorage"), fmt.Sprintf("it has more than %d devices", maxMembers))
	}
	return devices, nil
}

// disksAmong returns the physical disks, sorted, so that the order of a reply changes nothing.
func disksAmong(devices []object) []hardware.Drive {
	disks := []hardware.Drive{}
	seen := map[string]bool{}
	for _, device := range withoutAbsent(devices) {
		if !isDisk(device) {
			continue
		}
		disk := hardware.Drive{
			Name:         nilIfZero(driveName(device)),
			SizeGiB:      nilIfZero(int64(quantity(device, "CapacityBytes") / bytesPerGiB)),
			Media:        mediaOf(device),
			Model:        optionalString(device, "Model"),
			SerialNumber: optionalString(device, "SerialNumber"),
		}
		if disk.SerialNumber != nil {
			identity := orEmpty(disk.Model) + "\n" + *disk.SerialNumber
			if seen[identity] {
				continue // a second path to one disk
			}
			seen[identity] = true
		}
		disks = append(disks, disk)
	}
	slices.SortStableFunc(disks, func(a, b hardware.Drive) int {
		return cmp.Or(compareNames(orEmpty(a.Name), orEmpty(b.Name)), cmp.Compare(orEmpty(a.SerialNumber), orEmpty(b.SerialNumber)))
	})
	return disks
}

func isDisk(device object) bool {
	known := quantity(device, "CapacityBytes") > 0 || optionalString(device, "Model") != nil || optionalString(device, "SerialNumber") != nil ||
		device.text("Status", "State") == "Enabled" && !device.has("CapacityBytes")
	// A real disk's name may say which backplane it sits in, so the model speaks first.
	what := cmp.Or(device.text("Model"), device.text("Name"))
	return known && (mediaOf(device) != nil && optionalString(device, "SerialNumber") != nil || !notDiskWords.MatchString(what))
}

// driveName prefers the label on the bay, as some BMCs give every drive one name.
func driveName(drive object) string {
	return cmp.Or(drive.text("PhysicalLocation", "PartLocation", "ServiceLabel"), drive.text("Name"), drive.text("Id"))
}

func mediaOf(drive object) *string {
	switch media := strings.ToLower(drive.text("MediaType")); {
	case media == "hdd" || media == "smr":
		return new("hdd")
	case media == "ssd" || drive.text("Protocol") == "NVMe":
		return new("ssd")
	}
	return nil
}

var digitRun = regexp.MustCompile(`\d+`)

// compareNames puts bay 2 before bay 10.
func compareNames(a, b string) int {
	pad := func(digits string) string { return strings.Repeat("0", max(0, 20-len(digits))) + digits }
	a, b = a[:min(len(a), bmc.MaxTextLength)], b[:min(len(b), bmc.MaxTextLength)]
	return cmp.Compare(digitRun.ReplaceAllStringFunc(a, pad), digitRun.ReplaceAllStringFunc(b, pad))
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
