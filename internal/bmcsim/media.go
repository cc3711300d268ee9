package bmcsim

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

const (
	insertAction = "#VirtualMedia.InsertMedia"
	ejectAction  = "#VirtualMedia.EjectMedia"
	mediaKey     = "VirtualMedia"

	// MediaPath is the built-in tree's virtual media. Its slots are 1 (floppy and USB), 2 and 3 (CD).
	MediaPath = ManagerPath + "/" + mediaKey
)

// slot is a virtual drive.
type slot struct {
	system    *System
	path      string
	takesCD   bool
	takesDisk bool // A USB stick or a floppy.
	image     string
	inserted  bool
	version   int
}

func (t tree) addMedia() {
	var members []string
	for i, types := range [][]any{array("Floppy", "USBStick"), array("CD", "DVD"), array("CD", "DVD")} {
		at := fmt.Sprintf("%s/%d", MediaPath, i+1)
		members = append(members, t.add(at, "VirtualMedia.v1_6_0", object{
			"MediaTypes": types, "WriteProtected": true, "TransferMethod": "Stream", "TransferProtocolType": nil,
			"Actions": object{
				insertAction: object{"target": at + "/Actions/" + insertAction[1:]},
				ejectAction:  object{"target": at + "/Actions/" + ejectAction[1:]},
			},
		}))
	}
	t[ManagerPath] = with(t[ManagerPath], t.addCollection(MediaPath, mediaKey, members...), mediaKey)
}

// findSlots gives the system the slots that it or its managers link to.
func (s *System) findSlots() {
	b := s.bmc
	owners := []object{b.shared[s.path]}
	for _, manager := range list(owners[0], "Links", "ManagedBy") {
		owners = append(owners, b.shared[target(manager)])
	}
	for _, owner := range owners {
		for _, member := range list(b.shared[target(owner, mediaKey)], "Members") {
			at := target(member)
			if body := b.shared[at]; body != nil && b.slotAt(at) == nil {
				types := texts(body, "MediaTypes")
				b.slots = append(b.slots, &slot{
					system: s, path: at, takesCD: slices.Contains(types, "CD") || slices.Contains(types, "DVD"),
					takesDisk: slices.Contains(types, "USBStick") || slices.Contains(types, "Floppy"),
					image:     text(body, "Image"), inserted: body["Inserted"] == true,
				})
			}
		}
	}
}

func (b *BMC) slotAt(at string) *slot {
	for _, s := range b.slots {
		if s.path == at {
			return s
		}
	}
	return nil
}

// Media returns the image that a boot from virtual media would start, if there is one.
func (s *System) Media() (image string, inserted bool) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	return s.mountedCD()
}

// Inserted returns the image in each full slot, by the slot's path.
func (b *BMC) Inserted() map[string]string {
	b.mu.Lock()
	defer b.unlock()
	images := map[string]string{}
	for _, slot := range b.slots {
		if slot.inserted {
			images[slot.path] = slot.image
		}
	}
	return images
}

func (s *System) mountedCD() (image string, inserted bool) {
	for _, slot := range s.bmc.slots {
		if slot.system == s && slot.holdsCD() {
			return slot.image, true
		}
	}
	return "", false
}

// holdsCD goes by the image's name in a slot that takes other media too, as BMCs do.
func (s *slot) holdsCD() bool {
	return s.inserted && s.takesCD && (!s.takesDisk || !strings.HasSuffix(s.image, ".img"))
}

// SetMedia puts an image in the slot at a path without a write, or empties it with "".
// It panics if there is no such slot.
func (b *BMC) SetMedia(slotPath, image string) {
	b.mu.Lock()
	defer b.unlock()
	b.slotAt(slotPath).mount(image)
}

func (s *slot) mount(image string) {
	s.inserted = image != ""
	if s.inserted || !s.system.bmc.faults.KeepsImageName {
		s.image = image
	}
	s.version++
	s.system.bmc.syncVMMedia()
}

// others returns the system's other full slots.
func (s *slot) others() []*slot {
	return slices.DeleteFunc(slices.Clone(s.system.bmc.slots), func(other *slot) bool {
		return other == s || other.system != s.system || !other.inserted
	})
}

func (s *slot) etag() string { return fmt.Sprintf(`W/"M%04X"`, s.version) }

// actions returns those that the slot shows now. One recorded with only
// InsertMedia, while empty, is taken to show only EjectMedia while full.
func (s *slot) actions() object {
	b := s.system.bmc
	actions, _ := b.stored(s.path)["Actions"].(object)
	switch {
	case b.faults.MediaByPatch, b.faults.MediaReadOnly:
		return object{}
	case s.inserted && actions[insertAction] != nil && actions[ejectAction] == nil:
		return object{ejectAction: object{"target": s.path + "/Actions/" + ejectAction[1:]}}
	}
	return actions
}

func (s *slot) view() object {
	b := s.system.bmc
	body := with(b.stored(s.path), s.actions(), "Actions")
	maps.Copy(body, object{"@odata.etag": s.etag(), "Inserted": false, "ConnectedVia": "NotConnected", "Image": nil, "ImageName": nil})
	if s.image != "" {
		body["Image"], body["ImageName"] = s.image, path.Base(s.image)
	}
	if s.inserted && !consumeFault(&b.faults.SlowMedia) {
		body["Inserted"], body["ConnectedVia"] = true, "URI"
	}
	if b.faults.EmptyTransferFields {
		body["TransferMethod"], body["TransferProtocolType"] = "", ""
	}
	return body
}

// absent reports whether NoSecondSlot takes the slot away. It leaves the last CD slot.
func (s *slot) absent() bool {
	return s.system.bmc.faults.NoSecondSlot && (!s.takesCD || s.precedesAnotherCD())
}

// withMedia shows a slot's live state, and moves a manager's link to its media as the faults say.
func (b *BMC) withMedia(at string, body object) object {
	if s := b.slotAt(at); s != nil && s.absent() {
		return nil
	} else if s != nil && body != nil {
		return s.view()
	}
	if b.faults.NoSecondSlot && body["Members"] != nil && path.Base(at) == mediaKey {
		members := slices.DeleteFunc(slices.Clone(list(body, "Members")), func(member any) bool {
			s := b.slotAt(target(member))
			return s != nil && s.absent()
		})
		body = with(with(body, members, "Members"), len(members), "Members@odata.count")
	}
	if len(b.slots) == 0 || body == nil || !b.faults.MediaOnSystem && !b.faults.MediaOnBoth {
		return body
	}
	if first := b.slots[0]; at == first.system.path {
		return with(body, link(path.Dir(first.path)), mediaKey)
	}
	if b.faults.MediaOnSystem {
		return without(body, mediaKey)
	}
	return body
}

// applyMediaFaults answers for the faults that keep a client from virtual media.
func (b *BMC) applyMediaFaults(r *request) *reply {
	switch {
	case !strings.Contains(r.path, "/"+mediaKey):
	case b.faults.MediaUnlicensed:
		return errorReply(http.StatusForbidden, "LicenseRequired", "This request needs a license that is not installed.")
	case b.faults.MediaBusy:
		return b.unavailable()
	}
	return nil
}

// bootSource returns where an override's target leads. Firmware that finds nothing there goes on to the disk.
func (s *System) bootSource(overrideTarget string, byAttributes bool) (device, image string) {
	switch overrideTarget {
	case "UefiHttp":
		if s.override.Mode == "Legacy" {
			return Disk, ""
		}
		return overrideTarget, s.httpURI
	case "Cd", "UsbCd":
		image, inserted := s.mountedCD()
		if !inserted || s.bmc.faults.MediaDetached || !byAttributes && !s.reachesVirtualCD(overrideTarget) {
			return Disk, ""
		}
		return overrideTarget, image
	}
	return overrideTarget, ""
}
