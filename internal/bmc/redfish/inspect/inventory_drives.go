package inspect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const bytesPerGiB = 1 << 30

// notDiskWords finds what BMCs list among the disks but is none.
var notDiskWords = regexp.MustCompile(`(?i)virtual|backplane|cd-?rom|dvd|floppy|empty (bay|slot)`)

// controllerDrives is what a system's Storage holds.
type controllerDrives struct {
	// controllers is nil if there is no Storage, or none of it can be read.
	controllers, drives []resource.Object
	// unread counts the controllers and drives that are listed and could not be read.
	unread int
}

func (s *inspector) controllerDrives(ctx context.Context) (found controllerDrives, err error) {
	listed, err := s.Listing(ctx, s.System, "Storage")
	if listed == nil {
		if s.System.Link("Storage") != "" {
			found.unread++
		}
		return found, err
	}
	if found.controllers, err = resource.Resolve(ctx, s, listed); err != nil {
		return found, err
	}
	if len(found.controllers) == 0 && len(listed) > 0 {
		found.controllers = nil
	}
	references, err := resource.ParallelMap(ctx, found.controllers, s.driveReferences)
	if err != nil {
		return found, err
	}
	all := resource.Distinct(slices.Concat(references...))
	found.drives, err = resource.Resolve(ctx, s, all)
	found.unread = len(listed) - len(found.controllers) + len(all) - len(found.drives)
	for _, controller := range found.controllers {
		found.unread += max(0, int(resource.Quantity(controller, "Drives@odata.count"))-len(controller.List("Drives")))
	}
	return found, err
}

// drives prefers Storage to SimpleStorage, which repeats it with less detail.
func (s *inspector) drives(ctx context.Context, listed controllerDrives) ([]hardware.Drive, error) {
	if disks := disksAmong(listed.drives); len(disks) > 0 {
		return disks, nil
	}
	simple, err := s.simpleDevices(ctx)
	if err != nil {
		return nil, err
	}
	if disks := disksAmong(simple); len(disks) > 0 || s.listsNoDrives(listed.controllers, listed.drives, simple) {
		return disks, nil
	}
	return nil, nil
}

// listsNoDrives tells a machine without disks from one whose disks cannot be read.
func (s *inspector) listsNoDrives(controllers, detailed, simple []resource.Object) bool {
	switch {
	case slices.ContainsFunc(controllers, func(c resource.Object) bool { return len(c.List("Drives")) > 0 }):
		return slices.ContainsFunc(detailed, resource.IsInline)
	case oemLink(s.System, "SmartStorage") != "":
		return false // An iLO may list a RAID controller's drives only there.
	case len(controllers) > 0:
		return simple != nil || slices.ContainsFunc(controllers, func(c resource.Object) bool { _, listed := c["Drives"].([]any); return listed })
	}
	return simple != nil || controllers != nil
}

// drivesOf reads the drives of a storage controller.
func (s *inspector) drivesOf(ctx context.Context, controller resource.Object) ([]resource.Object, error) {
	references, err := s.driveReferences(ctx, controller)
	if err != nil {
		return nil, err
	}
	return resource.Resolve(ctx, s, references)
}

// driveReferences gets a controller's drives inline where that saves requests.
func (s *inspector) driveReferences(ctx context.Context, controller resource.Object) ([]resource.Object, error) {
	references := resource.Distinct(controller.List("Drives"))
	root, err := s.Root(ctx)
	if err != nil || resource.Expansion(root) == "" || len(references) < 2 || resource.IsInline(references[0]) || controller.Link() == "" {
		return references, err
	}
	expanded, err := s.Get(ctx, resource.WithQuery(controller.Link(), resource.Expansion(root)))
	if err != nil && !resource.MayBeRejectedQuery(ctx, err) {
		return nil, err
	}
	if inline := expanded.List("Drives"); len(inline) >= len(references) {
		return inline, nil
	}
	return references, nil
}

// simpleDevices lists what SimpleStorage holds. It is nil only if there is no SimpleStorage.
func (s *inspector) simpleDevices(ctx context.Context) ([]resource.Object, error) {
	controllers, err := s.Collection(ctx, s.System, "SimpleStorage")
	if controllers == nil {
		return nil, err
	}
	devices := []resource.Object{}
	for _, controller := range controllers {
		devices = append(devices, controller.List("Devices")...)
	}
	if len(devices) > resource.MaxMembers {
		return nil, resource.LimitError(s.System.Link("SimpleStorage"), fmt.Sprintf("it has more than %d devices", resource.MaxMembers))
	}
	return devices, nil
}

// disksAmong returns the physical disks, sorted, so that the order of a reply changes nothing.
func disksAmong(devices []resource.Object) []hardware.Drive {
	disks := []hardware.Drive{}
	seen := map[string]bool{}
	for _, device := range withoutAbsent(devices) {
		if !isDisk(device) {
			continue
		}
		disk := hardware.Drive{
			Name:         nilIfZero(driveName(device)),
			SizeGiB:      nilIfZero(int64(resource.Quantity(device, "CapacityBytes") / bytesPerGiB)),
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

func isDisk(device resource.Object) bool {
	known := resource.Quantity(device, "CapacityBytes") > 0 || optionalString(device, "Model") != nil || optionalString(device, "SerialNumber") != nil ||
		device.Text("Status", "State") == "Enabled" && !device.Has("CapacityBytes")
	// A real disk's name may say which backplane it sits in, so the model takes precedence.
	what := cmp.Or(device.Text("Model"), device.Text("Name"))
	return known && (mediaOf(device) != nil && optionalString(device, "SerialNumber") != nil || !notDiskWords.MatchString(what))
}

// driveName prefers the label on the bay, as some BMCs give every drive one name.
func driveName(drive resource.Object) string {
	return cmp.Or(drive.Text("PhysicalLocation", "PartLocation", "ServiceLabel"), drive.Text("Name"), drive.Text("Id"))
}

func mediaOf(drive resource.Object) *string {
	switch media := strings.ToLower(drive.Text("MediaType")); {
	case media == "hdd" || media == "smr":
		return new("hdd")
	case media == "ssd" || drive.Text("Protocol") == "NVMe":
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
