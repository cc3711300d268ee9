package redfish

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

const (
	insertAction = "#VirtualMedia.InsertMedia"
	ejectAction  = "#VirtualMedia.EjectMedia"

	opFindMedia = "read the virtual media"
)

// mediaReader reads virtual media, and takes what a licence or the user's role bars as not there.
type mediaReader struct{ *client }

func (r mediaReader) get(ctx context.Context, link string) (object, error) {
	got, err := r.read(ctx, opFindMedia, link)
	if err != nil && (got.status == http.StatusForbidden || got.needsLicense()) {
		return nil, mark(err, errNotFound)
	}
	return got.doc, err
}

// cdSlots returns links to the slots to try for an image, the same ones whatever they hold.
// There are several only where media is a PATCH, since nothing tells which of those takes one.
func (c *controller) cdSlots(ctx context.Context, system object) ([]string, error) {
	if slots, err := c.cdSlotsOf(ctx, system); err != nil || len(slots) > 0 {
		return slots, err
	}
	manager, err := newWalker(c.client, system).manager(ctx)
	// Nothing says which system would see the media of a manager that has several.
	if err != nil || len(slices.DeleteFunc(manager.links("Links", "ManagerForServers"), baseboardName.MatchString)) > 1 {
		return nil, err
	}
	return c.cdSlotsOf(ctx, manager)
}

func (c *controller) cdSlotsOf(ctx context.Context, owner object) ([]string, error) {
	slots, err := members(ctx, mediaReader{c.client}, owner.link("VirtualMedia"))
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	slots = slices.DeleteFunc(slots, func(slot object) bool { return !takesCD(slot) })
	// BMCs do not list slots in a fixed order.
	slices.SortFunc(slots, func(a, b object) int { return strings.Compare(a.link(), b.link()) })
	if first := slices.IndexFunc(slots, insertsByAction); first >= 0 {
		return []string{slots[first].link()}, nil
	}
	return c.patchable(ctx, linksOf(slots))
}

// patchable drops the slots whose Allow header rules out a PATCH.
func (c *controller) patchable(ctx context.Context, links []string) ([]string, error) {
	var kept []string
	for _, link := range links {
		slot, err := c.read(ctx, opFindMedia, link)
		if err != nil && !errors.Is(err, errNotFound) {
			return nil, err
		}
		allow := strings.Join(slot.header.Values("Allow"), ",")
		if err == nil && (allow == "" || strings.Contains(allow, http.MethodPatch)) {
			kept = append(kept, link)
		}
	}
	return kept, nil
}

func takesCD(slot object) bool {
	types := slot.texts("MediaTypes")
	return slot.link() != "" && (slices.Contains(types, "CD") || slices.Contains(types, "DVD"))
}

// insertsByAction allows for BMCs that show only the action that applies now.
func insertsByAction(slot object) bool {
	return actionLink(slot, insertAction) != "" ||
		actionLink(slot, ejectAction) != "" && holdsMedia(slot) && slot.text("ConnectedVia") != "Applet"
}

func actionLink(slot object, action string) string { return slot.raw("Actions", action, "target") }

// holdsMedia goes by Inserted, since some BMCs keep the image's name after an eject.
func holdsMedia(slot object) bool {
	if slot.has("Inserted") {
		return slot.flag("Inserted")
	}
	return slot.raw("Image") != ""
}
