// Package disks decides which disk an image is written to, and whether a wipe has reached every drive. It is pure.
//
// The kernel's names for disks can change at each start, so a disk that was installed to is known by its serial number.
// Wherever a reinstall could mean either of two disks, it is refused: the other one may hold a database.
package disks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const gib = 1 << 30

const adviseName = "Name the disk in `install.disk`, or in the server's metadata `disk`, which also takes a path under /dev/disk/by-id."

// Request is what decides the disk of one server's install.
type Request struct {
	selector store.DiskSelector
	// byDefault is the server's metadata `disk`.
	byDefault string
	last      store.InstallDisk
	// reinstall means that the holder may have data on the other disks.
	reinstall bool
}

// RequestFor returns the request for a held server.
func RequestFor(server *store.Server, selector store.DiskSelector) Request {
	b := server.Binding
	return Request{selector: selector, byDefault: strings.TrimSpace(server.Declared.Metadata["disk"]), last: b.Disk, reinstall: b.Install != nil}
}

// wanted returns the selector that applies. It is zero if nothing names a disk.
func (r Request) wanted() store.DiskSelector {
	return cmp.Or(r.selector, store.DiskSelector{Path: r.byDefault})
}

// NeedsOnlyDisk reports whether the install can go ahead only if the server has just one disk.
func (r Request) NeedsOnlyDisk() bool {
	return r.reinstall && r.last.Serial == "" && r.wanted() == store.DiskSelector{}
}

// Ambiguous is the error for a request that NeedsOnlyDisk, on a server with this many.
func Ambiguous(count int) error {
	return problem.Errorf(problem.NoDisk, "it is in use and has %d disks, and there is no record of which one holds its operating system, so nothing was written. %s", count, adviseName)
}

// Image is what an image needs of a disk.
type Image struct{ Bytes, SectorBytes int64 }

// Choose returns the disk for an image, and the record of it. It refuses what the agent would: once that has its job, the old system counts as lost.
func (r Request) Choose(disks []protocol.Disk, image Image) (protocol.Disk, store.InstallDisk, error) {
	candidates, err := r.candidates(disks)
	if err != nil {
		return protocol.Disk{}, store.InstallDisk{}, err
	}
	fitting := filter(candidates, func(d protocol.Disk) bool { return d.Bytes >= image.Bytes })
	if len(fitting) == 0 {
		return protocol.Disk{}, store.InstallDisk{}, problem.Errorf(problem.NoDisk, "the image needs %s, and does not fit %s, so nothing was written. Use a smaller image or another disk.",
			size(image.Bytes), list(candidates))
	}
	usable := filter(fitting, func(d protocol.Disk) bool { return d.SectorBytes == image.SectorBytes })
	if len(usable) == 0 {
		return protocol.Disk{}, store.InstallDisk{}, problem.Errorf(problem.NoDisk, "the image is made for sectors of %d bytes, and the sector size of %s is different, "+
			"so nothing was written. Use another image or another disk.", image.SectorBytes, list(fitting))
	}
	chosen := slices.MinFunc(usable, func(a, b protocol.Disk) int {
		return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(ID(a), ID(b)), cmp.Compare(a.Path, b.Path))
	})
	return chosen, store.InstallDisk{Serial: ID(chosen), Selector: r.selector, Default: r.byDefault}, nil
}

func (r Request) candidates(disks []protocol.Disk) ([]protocol.Disk, error) {
	if len(disks) == 0 {
		return nil, problem.Errorf(problem.NoDisk, "the agent found no local disk. If its drives are behind a RAID controller, create a volume first.")
	}
	if r.last.Serial != "" {
		if same, decided, err := r.lastDisk(disks); decided {
			return same, err
		}
	}
	wanted := r.wanted()
	matching := filter(disks, func(d protocol.Disk) bool { return matches(wanted, d) })
	switch {
	case len(matching) == 0:
		source := "`install.disk`"
		if r.selector == (store.DiskSelector{}) {
			source = fmt.Sprintf("its metadata `disk`, %q", r.byDefault)
		}
		return nil, problem.Errorf(problem.NoDisk, "no disk matches %s, so nothing was written. It has %s.", source, list(disks))
	case len(matching) > 1 && r.reinstall:
		return nil, problem.Errorf(problem.NoDisk, "it is in use, and it is not clear which of %s to reinstall, so nothing was written. %s", list(matching), adviseName)
	}
	return matching, nil
}

// lastDisk decides for the disk of the last install, unless the configuration has since been changed to name another.
func (r Request) lastDisk(disks []protocol.Disk) (same []protocol.Disk, decided bool, err error) {
	same = filter(disks, func(d protocol.Disk) bool { return ID(d) == r.last.Serial })
	selectorChanged := r.selector != r.last.Selector && r.selector != store.DiskSelector{}
	switch {
	case len(same) == 1:
		// A path that has not changed still means this disk, whatever the kernel calls it today.
		changes := r.selector
		if changes.Path == cmp.Or(r.last.Selector.Path, r.last.Default) {
			changes.Path = ""
		}
		return same, !selectorChanged || matches(changes, same[0]), nil
	// Only a name picks the successor of a disk that is gone. A size or a kind may just as well match the disk with the data.
	case isNew(r.selector.Path, cmp.Or(r.last.Selector.Path, r.last.Default)), isNew(r.selector.SerialNumber, r.last.Selector.SerialNumber):
		return nil, false, nil
	case isNew(r.byDefault, r.last.Default):
		named := filter(disks, func(d protocol.Disk) bool {
			return matches(store.DiskSelector{Path: r.byDefault}, d) && matches(r.selector, d)
		})
		if len(named) == 1 {
			return named, true, nil
		}
	}
	return nil, true, problem.Errorf(problem.NoDisk, "it was installed to the disk with serial number %q, and now has %d such disks, so nothing was written. It has %s. "+
		"Name the new disk in `install.disk`, by `serial_number` or a new `path`, or in the server's metadata `disk`, which also takes a path under /dev/disk/by-id.",
		r.last.Serial, len(same), list(disks))
}

func isNew(name, was string) bool { return name != "" && name != was }

func matches(s store.DiskSelector, d protocol.Disk) bool {
	return (s.Path == "" || s.Path == d.Path || slices.Contains(d.Links, s.Path)) &&
		(s.SerialNumber == "" || strings.EqualFold(strings.TrimSpace(s.SerialNumber), ID(d))) &&
		(s.Media == "" || s.Media == d.Media) && d.Bytes/gib >= s.MinGiB && (s.MaxGiB == 0 || d.Bytes/gib <= s.MaxGiB)
}

// ID returns a disk's serial number, or else its WWN, or "".
func ID(d protocol.Disk) string { return cmp.Or(strings.TrimSpace(d.Serial), strings.TrimSpace(d.WWN)) }

func filter(disks []protocol.Disk, keep func(protocol.Disk) bool) []protocol.Disk {
	return slices.DeleteFunc(slices.Clone(disks), func(d protocol.Disk) bool { return !keep(d) })
}

// Describe names a disk for people.
func Describe(d protocol.Disk) string {
	return fmt.Sprintf("%s (serial %q, %s, %s)", d.Path, ID(d), size(d.Bytes), d.Media)
}

func list(disks []protocol.Disk) string {
	var each []string
	for _, d := range disks {
		each = append(each, Describe(d))
	}
	return strings.Join(each, ", ")
}

func size(bytes int64) string {
	if bytes < 10*gib {
		return fmt.Sprintf("%d MiB", (bytes+1<<20-1)>>20)
	}
	return fmt.Sprintf("%d GiB", bytes/gib)
}
