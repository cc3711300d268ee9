package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// seedTypes are the media types that a seed can be, best first.
var seedTypes = []string{"USBStick", "Floppy"}

// chooseSeedSlot picks one of the sorted slots, whatever they hold, so that a later process finds it again.
// A slot that takes no CD is best. Next is the last CD slot, since BMCs keep the first ones for their
// consoles. The first CD slot is the CD's own, and the last resort.
func chooseSeedSlot(slots []resource.Object, cd []string) string {
	byPatch := !slices.ContainsFunc(slots, hasMediaAction) && (len(cd) > 0 || !slices.ContainsFunc(slots, takesCD))
	var lastResort string
	for _, mediaType := range seedTypes {
		var shared string
		for _, slot := range slots {
			switch link := slot.Link(); {
			case !slices.Contains(slot.Texts("MediaTypes"), mediaType):
			case !hasMediaAction(slot) && !slices.Contains(cd, link) && (!byPatch || takesCD(slot)):
			case !takesCD(slot):
				return link
			case len(cd) > 0 && link == cd[0]:
				lastResort = link
			default:
				shared = link
			}
		}
		if shared != "" {
			return shared
		}
	}
	return lastResort
}

// hasMediaAction is insertsByAction, but does not change when the console fills the slot.
func hasMediaAction(slot resource.Object) bool {
	return actionLink(slot, insertAction) != "" || actionLink(slot, ejectAction) != "" && holdsMedia(slot)
}

func (s mediaSlots) seedSlot() hardware.SeedSlot {
	switch {
	case s.seed == "":
		return hardware.SeedSlotNone
	case len(s.cd) == 0, s.cd[0] == s.seed, s.oneAtATime:
		return hardware.SeedSlotAlone
	}
	return hardware.SeedSlotWithCD
}

// holdsSeed reports whether the seed slot's image, if any, may be a seed. One with no name may.
func holdsSeed(slot resource.Object) bool {
	name := imageName(slot)
	return holdsMedia(slot) && (!takesCD(slot) || name == "" || strings.HasSuffix(name, bmc.SeedExtension))
}

// keptForSeed reports whether a CD slot's image is a seed. In the only CD slot, one with no name may be a CD.
func (s mediaSlots) keptForSeed(slot *slotEdit) bool {
	return slot.link == s.seed && holdsSeed(slot.current.Doc) && (len(s.cd) > 1 || imageName(slot.current.Doc) != "")
}

func imageName(slot resource.Object) string { return cmp.Or(slot.Raw("Image"), slot.Raw("ImageName")) }
