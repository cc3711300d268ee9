package disks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// minPartialName is the shortest serial number that counts when it is only part of a longer one.
const minPartialName = 8

// Count returns how many disks an operating system would find, as far as the BMC knows.
func Count(storage hardware.Storage) int {
	return len(storage.Volumes) + len(outside(storage.Drives, storage.Volumes))
}

// Distinct counts the agent's disks. The namespaces or paths of one drive count once.
func Distinct(found []protocol.Disk) int {
	names := map[string]bool{}
	for _, d := range found {
		names[cmp.Or(ID(d), d.Path)] = true
	}
	return len(names)
}

// NotListed returns the drives of the inventory that the BMC no longer lists.
func NotListed(inventory []hardware.Drive, storage hardware.Storage) (missing []hardware.StorageDrive) {
	listed := slices.Clone(storage.Drives)
	for _, drive := range inventory {
		known := hardware.StorageDrive{Name: ptr.Deref(drive.Name, ""), Serial: ptr.Deref(drive.SerialNumber, ""), Bytes: ptr.Deref(drive.SizeGiB, 0) * gib}
		if !take(&listed, func(d hardware.StorageDrive) bool {
			return plain(d.Serial) == plain(known.Serial) || plain(known.Serial) == "" && similarSize(d.Bytes, known.Bytes)
		}) {
			missing = append(missing, known)
		}
	}
	return missing
}

// Unaccounted returns the drives, of the inventory or listed now, that the wiped disks do not cover directly or through a RAID volume.
// One disk stands for one drive or volume. Sizes count only where there is no name to go by.
func Unaccounted(inventory []hardware.Drive, storage hardware.Storage, wiped []protocol.Disk) []hardware.StorageDrive {
	wiped = slices.Clone(wiped)
	drives := slices.Concat(storage.Drives, NotListed(inventory, storage))
	// Exact names come first, so that a drive whose serial number is part of another's does not take that one's disk.
	for _, same := range []func(a, b string) bool{sameName, similarName} {
		drives = slices.DeleteFunc(drives, func(drive hardware.StorageDrive) bool {
			return take(&wiped, func(d protocol.Disk) bool { return same(drive.Serial, d.Serial) })
		})
	}
	var found []hardware.Volume
	unnamed := slices.DeleteFunc(slices.Clone(storage.Volumes), func(volume hardware.Volume) bool {
		named := take(&wiped, func(d protocol.Disk) bool {
			return slices.ContainsFunc(volume.Identifiers, func(id string) bool { return similarName(id, d.WWN) || similarName(id, d.Serial) })
		})
		if named {
			found = append(found, volume)
		}
		return named
	})
	for _, volume := range unnamed {
		if volume.Bytes > 0 && take(&wiped, func(d protocol.Disk) bool { return similarSize(volume.Bytes, d.Bytes) }) {
			found = append(found, volume)
		}
	}
	return slices.DeleteFunc(outside(drives, found), func(drive hardware.StorageDrive) bool {
		return take(&wiped, func(d protocol.Disk) bool {
			return (plain(drive.Serial) == "" || plain(d.Serial) == "") && similarSize(drive.Bytes, d.Bytes)
		})
	})
}

// DescribeDrive names a drive for people.
func DescribeDrive(drive hardware.StorageDrive) string {
	name := cmp.Or(drive.Name, "a drive")
	if drive.Serial == "" {
		return name
	}
	return fmt.Sprintf("%s (serial %q)", name, drive.Serial)
}

func outside(drives []hardware.StorageDrive, volumes []hardware.Volume) []hardware.StorageDrive {
	return slices.DeleteFunc(slices.Clone(drives), func(drive hardware.StorageDrive) bool {
		return slices.ContainsFunc(volumes, func(v hardware.Volume) bool { return slices.Contains(v.Drives, drive.ID) })
	})
}

// take removes the first match, and reports whether there was one.
func take[T any](from *[]T, match func(T) bool) bool {
	i := slices.IndexFunc(*from, match)
	if i >= 0 {
		*from = slices.Delete(*from, i, i+1)
	}
	return i >= 0
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func sameName(a, b string) bool { return plain(a) != "" && plain(a) == plain(b) }

// similarName allows for a BMC or a kernel that cuts a name short, or adds a maker's prefix.
func similarName(a, b string) bool {
	a, b = plain(a), plain(b)
	return sameName(a, b) || min(len(a), len(b)) >= minPartialName && (strings.Contains(a, b) || strings.Contains(b, a))
}

// similarSize allows for sizes in whole GiB, and for a controller's own metadata. A size that is not known fits any.
func similarSize(a, b int64) bool {
	return a == 0 || b == 0 || max(a, b)-min(a, b) <= gib+max(a, b)/100
}
