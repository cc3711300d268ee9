package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// storageReader gathers drives and volumes. Unlike the inventory, it notes all that it could not read.
type storageReader struct {
	*inspector
	found hardware.Storage
	// driveIDs has an entry for every link that was read, by its key. It is empty for what is no drive.
	driveIDs map[string]string
	// bySerial has the drives by their model and serial number.
	bySerial map[string]resource.Object
	gaps     []string
}

// Storage reads a system's drives and RAID volumes.
func Storage(ctx context.Context, r resource.Reader, system resource.Object) (hardware.Storage, error) {
	ctx = resource.WithBudget(ctx)
	s := newInspector(r, system)
	listed, err := s.controllerDrives(ctx)
	if err != nil {
		return hardware.Storage{}, err
	}
	return s.storage(ctx, listed)
}

// secureErase makes no request unless every listed drive offers it. A fault then leaves it unknown, and the inventory whole.
func (s *inspector) secureErase(ctx context.Context, listed controllerDrives) hardware.SecureErase {
	if s.newStorageReader(listed).result().SecureErase() != hardware.SecureEraseAll {
		return hardware.SecureEraseNotAll
	}
	storage, err := s.storage(ctx, listed)
	if err != nil {
		return hardware.SecureEraseUnknown
	}
	return storage.SecureErase()
}

func (s *inspector) newStorageReader(listed controllerDrives) *storageReader {
	r := &storageReader{inspector: s, driveIDs: map[string]string{}, bySerial: map[string]resource.Object{}}
	r.noteUnread(listed.unread, "storage controllers and drives")
	r.addDrives(listed.drives)
	return r
}

func (s *inspector) storage(ctx context.Context, listed controllerDrives) (hardware.Storage, error) {
	r := s.newStorageReader(listed)
	if err := r.addChassisDrives(ctx); err != nil {
		return hardware.Storage{}, err
	}
	if err := r.addVolumes(ctx, listed.controllers); err != nil {
		return hardware.Storage{}, err
	}
	if len(r.found.Drives) == 0 {
		simple, err := s.simpleDevices(ctx)
		if err != nil {
			return hardware.Storage{}, err
		}
		r.addDrives(slices.DeleteFunc(simple, func(device resource.Object) bool { return !isDisk(device) }))
	}
	if len(r.found.Drives) == 0 && oemLink(s.System, "SmartStorage") != "" {
		r.gaps = append(r.gaps, "an iLO may list drives only in SmartStorage")
	}
	return r.result(), nil
}

func (r *storageReader) result() hardware.Storage {
	slices.SortStableFunc(r.found.Drives, func(a, b hardware.StorageDrive) int {
		return cmp.Or(compareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	r.found.Incomplete = bmc.CleanText(strings.Join(slices.Compact(r.gaps), "; "))
	return r.found
}

func (r *storageReader) noteUnread(count int, what string) {
	if count > 0 {
		r.gaps = append(r.gaps, fmt.Sprintf("%d of the BMC's links to %s cannot be read", count, what))
	}
}

func eraseTarget(drive resource.Object) string {
	return drive.Raw("Actions", resource.EraseAction, "target")
}

// canErase believes Dell's own field, since an iDRAC lists the action on drives that it then refuses.
func canErase(drive resource.Object) bool {
	const key = "CryptographicEraseCapable"
	dell := drive.Child("Oem", "Dell")
	return eraseTarget(drive) != "" && drive.Link() != "" &&
		strings.EqualFold(cmp.Or(dell.Text("DellPCIeSSD", key), dell.Text("DellPhysicalDisk", key), "Capable"), "Capable")
}

func (r *storageReader) addDrives(drives []resource.Object) {
	for _, drive := range drives {
		key, serial := resource.LinkKey(drive.Link()), orEmpty(optionalString(drive, "SerialNumber"))
		identity := drive.Text("Model") + "\n" + serial
		first := r.bySerial[identity]
		switch {
		case isAbsent(drive):
			r.driveIDs[key] = ""
		case !isDisk(drive):
			if r.driveIDs[key] = ""; !notDiskWords.MatchString(cmp.Or(drive.Text("Model"), drive.Text("Name"))) {
				r.gaps = append(r.gaps, "the BMC lists a drive but gives no details for it") // A failed one reads so.
			}
		case first != nil && serial != "" && slices.Contains([]string{"", eraseTarget(first)}, eraseTarget(drive)):
			// A second path to one drive. Two that are erased apart stay two, as their serial number may be a placeholder.
			r.driveIDs[key] = first.Link()
		case key != "" && r.driveIDs[key] != "":
			r.gaps = append(r.gaps, "the BMC lists two drives under the same link")
		default:
			id := cmp.Or(drive.Link(), fmt.Sprintf("drive %d", len(r.found.Drives)+1))
			r.driveIDs[key], r.bySerial[identity] = id, drive
			r.found.Drives = append(r.found.Drives, hardware.StorageDrive{
				ID: id, Name: driveName(drive), Serial: serial, Bytes: int64(resource.Quantity(drive, "CapacityBytes")), CanErase: canErase(drive),
			})
		}
	}
}

// listing lists a collection, and notes one that is linked to and is not given.
func (r *storageReader) listing(ctx context.Context, owner resource.Object, key, what string) ([]resource.Object, error) {
	listed, err := r.Listing(ctx, owner, key)
	if err = ignoreDenied(err); err == nil && listed == nil && owner.Link(key) != "" {
		r.noteUnread(1, what)
	}
	return listed, err
}

// resolve reads references, and notes those that are dead.
func (r *storageReader) resolve(ctx context.Context, references []resource.Object, what string) ([]resource.Object, error) {
	found, err := resource.Resolve(ctx, r, references)
	if err = ignoreDenied(err); err == nil {
		r.noteUnread(len(resource.Distinct(references))-len(found), what)
	}
	return found, err
}

func (r *storageReader) addVolumes(ctx context.Context, controllers []resource.Object) error {
	var references []resource.Object
	for _, controller := range controllers {
		listed, err := r.listing(ctx, controller, "Volumes", "volumes")
		if err != nil {
			return err
		}
		references = append(references, listed...)
	}
	volumes, err := r.resolve(ctx, references, "volumes")
	for _, doc := range withoutAbsent(volumes) {
		if isPassedThrough(doc) {
			continue
		}
		volume := hardware.Volume{Name: cmp.Or(doc.Text("Name"), doc.Text("Id")), Bytes: int64(resource.Quantity(doc, "CapacityBytes"))}
		for _, identifier := range doc.List("Identifiers") {
			if name := identifier.Text("DurableName"); name != "" {
				volume.Identifiers = append(volume.Identifiers, name)
			}
		}
		for _, link := range doc.Links("Links", "Drives") {
			if id := r.driveIDs[resource.LinkKey(link)]; id == "" {
				r.gaps = append(r.gaps, "a volume has a drive that is missing")
			} else if !slices.Contains(volume.Drives, id) {
				volume.Drives = append(volume.Drives, id)
			}
		}
		r.found.Volumes = append(r.found.Volumes, volume)
	}
	return err
}

// isPassedThrough reports a volume that is only a drive, or an NVMe namespace, under another name.
func isPassedThrough(volume resource.Object) bool {
	raid, kind, drives := volume.Text("RAIDType"), volume.Text("VolumeType"), len(volume.Links("Links", "Drives"))
	if raid != "" && raid != "None" || kind != "" && kind != "RawDevice" || drives > 1 {
		return false
	}
	return raid != "" || kind != "" || drives == 1 || volume.Has("NVMeNamespaceProperties")
}
