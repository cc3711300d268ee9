package control

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	insertAction = "#VirtualMedia.InsertMedia"
	ejectAction  = "#VirtualMedia.EjectMedia"

	opFindMedia = "read the virtual media"
)

// optionalReader takes what a licence or the user's role bars as not there.
type optionalReader struct {
	*client.Client
	op string
}

func (r optionalReader) read(ctx context.Context, link string) (client.Reply, error) {
	got, err := r.Read(ctx, r.op, link)
	if err != nil && (got.Status == http.StatusForbidden || got.NeedsLicense()) {
		return client.Reply{}, resource.Mark(err, resource.ErrNotFound)
	}
	return got, err
}

func (r optionalReader) Get(ctx context.Context, link string) (resource.Object, error) {
	got, err := r.read(ctx, link)
	return got.Doc, err
}

// cdSlots returns links to the slots to try for an image, the same ones whatever they hold.
// Only a try tells which of them takes one.
func (c *Controller) cdSlots(ctx context.Context, system resource.Object) ([]string, error) {
	if slots, err := c.cdSlotsOf(ctx, system); err != nil || len(slots) > 0 {
		return slots, err
	}
	manager, err := resource.NewWalker(c.Client, system).Manager(ctx)
	// Nothing says which system would see the media of a manager that has several.
	if err != nil || len(slices.DeleteFunc(manager.Links("Links", "ManagerForServers"), baseboardName.MatchString)) > 1 {
		return nil, err
	}
	return c.cdSlotsOf(ctx, manager)
}

func (c *Controller) cdSlotsOf(ctx context.Context, owner resource.Object) ([]string, error) {
	slots, err := resource.Members(ctx, optionalReader{c.Client, opFindMedia}, owner.Link("VirtualMedia"))
	if errors.Is(err, resource.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	slots = slices.DeleteFunc(slots, func(slot resource.Object) bool { return !takesCD(slot) })
	// BMCs do not list slots in a fixed order.
	slices.SortFunc(slots, func(a, b resource.Object) int { return strings.Compare(a.Link(), b.Link()) })
	if slices.ContainsFunc(slots, insertsByAction) {
		return resource.LinksOf(slices.DeleteFunc(slots, func(slot resource.Object) bool { return !insertsByAction(slot) })), nil
	}
	return c.patchable(ctx, resource.LinksOf(slots))
}

// patchable drops the slots whose Allow header rules out a PATCH.
func (c *Controller) patchable(ctx context.Context, links []string) ([]string, error) {
	var kept []string
	for _, link := range links {
		slot, err := c.Read(ctx, opFindMedia, link)
		if err != nil && !errors.Is(err, resource.ErrNotFound) {
			return nil, err
		}
		allow := strings.Join(slot.Header.Values("Allow"), ",")
		if err == nil && (allow == "" || strings.Contains(allow, http.MethodPatch)) {
			kept = append(kept, link)
		}
	}
	return kept, nil
}

func takesCD(slot resource.Object) bool {
	types := slot.Texts("MediaTypes")
	return slot.Link() != "" && (slices.Contains(types, "CD") || slices.Contains(types, "DVD"))
}

// insertsByAction allows for BMCs that show only the action that applies now.
func insertsByAction(slot resource.Object) bool {
	return actionLink(slot, insertAction) != "" ||
		actionLink(slot, ejectAction) != "" && holdsMedia(slot) && !heldByConsole(slot)
}

func heldByConsole(slot resource.Object) bool { return slot.Text("ConnectedVia") == "Applet" }

func actionLink(slot resource.Object, action string) string {
	return slot.Raw("Actions", action, "target")
}

// holdsMedia goes by Inserted, since some BMCs keep the image's name after an eject.
func holdsMedia(slot resource.Object) bool {
	if slot.Has("Inserted") {
		return slot.Flag("Inserted")
	}
	return slot.Raw("Image") != ""
}
