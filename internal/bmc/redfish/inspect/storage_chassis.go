package inspect

import (
	"context"
	"regexp"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// acceleratorChassis finds the dozens of chassis of a GPU board. They hold no drives, and may not answer while the host is off.
var acceleratorChassis = regexp.MustCompile(`(?i)^(HGX_|GPU|[EI]RoT_)`)

// addChassisDrives adds the drives that a chassis lists and no controller does. One that may be another machine's is only noted.
func (r *storageReader) addChassisDrives(ctx context.Context) error {
	root, err := r.Root(ctx)
	if err != nil {
		return err
	}
	listed, err := r.listing(ctx, root, "Chassis", "chassis")
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(chassis resource.Object) bool { return acceleratorChassis.MatchString(lastSegment(chassis.Link())) })
	all, err := r.resolve(ctx, listed, "chassis")
	if err != nil {
		return err
	}
	for _, chassis := range all {
		own, others := r.ownerOf(chassis, all)
		if others {
			continue
		}
		references, err := r.listing(ctx, chassis, "Drives", "drives")
		if err != nil {
			return err
		}
		references = slices.DeleteFunc(append(references, chassis.List("Links", "Drives")...), func(drive resource.Object) bool {
			link := resource.LinkKey(drive.Link())
			_, seen := r.driveIDs[link]
			return seen || resource.IsBelow(link, resource.DefaultSystemsPath) && !r.isBelowSystem(link)
		})
		drives, err := r.resolve(ctx, references, "drives")
		if err != nil {
			return err
		}
		known := len(r.found.Drives)
		if r.addDrives(drives); !own && len(r.found.Drives) > known {
			r.found.Drives = r.found.Drives[:known]
			r.gaps = append(r.gaps, "the chassis "+lastSegment(chassis.Link())+" has drives that no system lists")
		}
	}
	return nil
}

func (r *storageReader) isBelowSystem(link string) bool {
	return resource.IsBelow(link, r.System.Link())
}

// ownerOf says whether a chassis is this system's alone, or holds others. It goes by the chassis that contains it, if it names none.
func (r *storageReader) ownerOf(chassis resource.Object, all []resource.Object) (own, others bool) {
	const maxNesting = 8
	for range maxNesting {
		isThis := func(link string) bool { return resource.LinkKey(link) == resource.LinkKey(chassis.Link()) }
		switch {
		case len(chassis.Links("Links", "ComputerSystems")) > 0:
			own = !isShared(chassis) && r.IsLinkedFrom(chassis, "ComputerSystems")
			return own, !own
		case slices.ContainsFunc(r.System.Links("Links", "Chassis"), isThis), slices.ContainsFunc(chassis.Links("Links", "Storage"), r.isBelowSystem):
			return true, false
		}
		outer := slices.IndexFunc(all, func(other resource.Object) bool {
			return resource.LinkKey(other.Link()) == resource.LinkKey(chassis.Link("Links", "ContainedBy")) || slices.ContainsFunc(other.Links("Links", "Contains"), isThis)
		})
		if outer < 0 {
			break
		}
		chassis = all[outer]
	}
	return false, false
}
