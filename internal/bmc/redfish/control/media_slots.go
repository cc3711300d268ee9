package control

import (
	"cmp"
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

// mediaSlots are links to a system's virtual media. Which slot is for what does not depend on what they hold.
type mediaSlots struct {
	// cd has the slots to try for a CD, in order. Only a try tells which of them takes one.
	cd []string
	// seed is the slot for a seed, if any. It may be in cd too, and is then last, unless it is first.
	seed string
	// oneAtATime says that the seed slot and a CD slot cannot both be full.
	oneAtATime bool
	// fullCDs has those of cd, other than seed, that held an image when they were listed.
	fullCDs []string
}

// currentSlots is findSlots for the latest read of the system. Its error is public.
func (c *Controller) currentSlots(ctx context.Context) (slots mediaSlots, err error) {
	system, err := c.cachedSystem(ctx)
	if err == nil {
		slots, err = c.findSlots(ctx, system.Doc)
	}
	if err == nil && len(slots.cd) == 0 && slots.seed == "" {
		// A BMC that is restarting has none either, and an eject must not pass for done.
		_, err = c.ReadSystem(ctx)
	}
	if err != nil {
		return slots, c.PublicError(ctx, err)
	}
	return slots, nil
}

// findSlots returns the system's own slots, or its manager's if none of them takes a CD.
func (c *Controller) findSlots(ctx context.Context, system resource.Object) (mediaSlots, error) {
	own, err := c.slotsOf(ctx, system, system)
	if err != nil || len(own.cd) > 0 {
		return own, err
	}
	manager, err := resource.NewWalker(c.Client, system).Manager(ctx)
	// Nothing says which system would see the media of a manager that has several.
	if err != nil || len(slices.DeleteFunc(manager.Links("Links", "ManagerForServers"), baseboardName.MatchString)) > 1 {
		return own, err
	}
	slots, err := c.slotsOf(ctx, system, manager)
	slots.seed = cmp.Or(slots.seed, own.seed)
	return slots, err
}

func (c *Controller) slotsOf(ctx context.Context, system, owner resource.Object) (found mediaSlots, err error) {
	slots, err := resource.Members(ctx, optionalReader{c.Client, opFindMedia}, owner.Link("VirtualMedia"))
	if errors.Is(err, resource.ErrNotFound) {
		return found, nil
	}
	if err != nil {
		return found, err
	}
	slots = slices.DeleteFunc(slots, func(slot resource.Object) bool { return slot.Link() == "" })
	// BMCs do not list slots in a fixed order.
	slices.SortFunc(slots, func(a, b resource.Object) int { return strings.Compare(a.Link(), b.Link()) })
	if found.cd, err = c.cdSlots(ctx, slots); err != nil {
		return found, err
	}
	found.seed = chooseSeedSlot(slots, found.cd)
	if i := slices.Index(found.cd, found.seed); i > 0 {
		found.cd = append(slices.Delete(found.cd, i, i+1), found.seed)
	}
	for _, slot := range slots {
		if link := slot.Link(); link == found.seed {
			found.oneAtATime = !takesCD(slot) && dellOneImage.matches(system)
		} else if holdsMedia(slot) && slices.Contains(found.cd, link) {
			found.fullCDs = append(found.fullCDs, link)
		}
	}
	return found, nil
}

func (c *Controller) cdSlots(ctx context.Context, all []resource.Object) ([]string, error) {
	slots := slices.DeleteFunc(slices.Clone(all), func(slot resource.Object) bool { return !takesCD(slot) })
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
	return slices.Contains(types, "CD") || slices.Contains(types, "DVD")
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
