package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redact"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	maxCapturedLinks    = 5000
	maxCapturedMiB      = 64
	maxCapturedFailures = 20
	// captureBatch is how many replies are read between two checks of the limits.
	captureBatch = 2 * resource.MaxWorkers
)

var (
	capturedTrees = regexp.MustCompile(`(?i)^/redfish/v1/(Systems|Chassis|Managers|Storage)(/|$)`)
	// notCaptured finds what is private, or large and of no use to the driver. enqueueSettings picks from among it.
	notCaptured = regexp.MustCompile(`(?i)/(Bios|SecureBoot\w*|\w*Certificates?|\w*Accounts?|\w*AccountService|Sessions?|\w*Licenses?|LicenseService|` +
		`\w*Keys|Attributes|Assembly|\w*Metrics|SubProcessors|Jobs|Tasks)(/|$)`)
)

// recorder is one capture in the making.
type recorder struct {
	*client.Client
	queue    []string
	queued   map[string]bool
	parts    map[string]settingsPart
	replies  map[string]any
	gaps     []string
	size     int
	failures int
}

// Capture records the whole BMC. It follows links and does not run the driver's own
// readings, so that it works on the BMCs where those go wrong.
func Capture(ctx context.Context, c *client.Client) (bmc.Capture, error) {
	// A wrong login shows here, as the root needs none.
	if _, err := resource.SystemLinks(ctx, c); err != nil {
		return bmc.Capture{}, c.PublicError(ctx, err)
	}
	root, err := c.Root(ctx)
	if err != nil {
		return bmc.Capture{}, c.PublicError(ctx, err)
	}
	r := &recorder{Client: c, queued: map[string]bool{}, parts: map[string]settingsPart{}, replies: map[string]any{}}
	r.enqueue(cmp.Or(root.Link("Systems"), resource.DefaultSystemsPath))
	r.keep(client.RootPath, root)
	for read := 0; len(r.queue) > 0; {
		if limit := r.limitReached(read); limit != "" {
			r.gaps = append(r.gaps, fmt.Sprintf("It stopped at its limit of %s, with %d links still to read.", limit, len(r.queue)))
			break
		}
		batch := r.queue[:min(len(r.queue), captureBatch, maxCapturedLinks-read)]
		r.queue, read = r.queue[len(batch):], read+len(batch)
		if err := r.readBatch(ctx, batch); err != nil {
			return bmc.Capture{}, err
		}
	}
	if !slices.ContainsFunc(resource.AsObject(r.replies[resource.DefaultSystemsPath]).Links("Members"), func(link string) bool { return r.replies[resource.LinkKey(link)] != nil }) {
		return bmc.Capture{}, c.NewError(bmc.BadAddress, "capture the BMC", "it lists no system that can be read", strings.Join(append(r.gaps, client.AdviseRedfish), " "))
	}
	r.screenSettings()
	return bmc.Capture{Replies: redact.Replies(r.replies, c.Redaction()), Gaps: r.gaps}, nil
}

func (r *recorder) limitReached(read int) string {
	switch {
	case read >= maxCapturedLinks:
		return fmt.Sprintf("%d resources", maxCapturedLinks)
	case r.size >= maxCapturedMiB<<20:
		return fmt.Sprintf("%d MiB", maxCapturedMiB)
	case r.failures >= maxCapturedFailures:
		return fmt.Sprintf("%d failed reads", maxCapturedFailures)
	}
	return ""
}

func (r *recorder) readBatch(ctx context.Context, links []string) error {
	type result struct {
		doc resource.Object
		err error
	}
	results, err := resource.ParallelMap(ctx, links, func(ctx context.Context, link string) (result, error) {
		doc, err := r.readWhole(ctx, link)
		return result{doc, err}, context.Cause(ctx)
	})
	for i, got := range results {
		if got.doc != nil {
			r.keep(links[i], got.doc)
		}
		if got.err != nil && !errors.Is(got.err, resource.ErrNotFound) {
			r.failures++
			r.gaps = append(r.gaps, "It "+r.PublicError(ctx, got.err).Error())
		}
	}
	return err
}

// readWhole reads a resource, a collection with all its pages, or the end of a log. With an error it may return a part.
func (r *recorder) readWhole(ctx context.Context, link string) (resource.Object, error) {
	if lastSegment(link) == "Entries" {
		var entries []resource.Object
		var err error
		if !otherLogWords.MatchString(lastSegment(strings.TrimSuffix(resource.LinkKey(link), "Entries"))) {
			if entries, err = newInspector(r.Client, nil).latestEntries(ctx, link); err != nil {
				return nil, err
			}
		}
		return withMembers(resource.Object{"@odata.id": link}, entries[max(0, len(entries)-maxEvents):]), nil
	}
	doc, err := r.Get(ctx, link)
	if err != nil || resource.NextPage(doc) == "" {
		return doc, err
	}
	listed, err := resource.ListPages(ctx, r.Client, link)
	if err != nil {
		listed = doc.List("Members")
	}
	return withMembers(doc, listed), err
}

func withMembers(collection resource.Object, members []resource.Object) resource.Object {
	listed := make([]any, len(members))
	for i, member := range members {
		listed[i] = member
	}
	collection["Members"], collection["Members@odata.count"] = listed, len(listed)
	maps.DeleteFunc(collection, func(key string, _ any) bool { return strings.HasSuffix(key, "@odata.nextLink") })
	return collection
}

func (r *recorder) keep(link string, doc resource.Object) {
	if devices := oemLink(doc, oemDeviceList); devices != "" {
		r.enqueue(devices) // The one OEM link that the inventory follows.
	}
	r.enqueueSettings(link, doc)
	kept := r.copyValue("", doc, lastSegment(link) != "Entries" && r.parts[resource.LinkKey(link)] == otherPart)
	text, _ := json.Marshal(kept) // It was JSON before.
	r.size += len(text)
	r.replies[resource.LinkKey(link)] = kept
}

// copyValue queues the links in a value, and copies it with this BMC's URLs as paths, which work at any address.
func (r *recorder) copyValue(key string, value any, follow bool) any {
	switch value := value.(type) {
	case resource.Object, map[string]any:
		fields, copied := resource.AsObject(value), map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			copied[name] = r.copyValue(name, fields[name], follow && name != "Oem")
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = r.copyValue(key, item, follow)
		}
		return copied
	case string:
		isLink := key == "@odata.id" || key == "@Redfish.ActionInfo"
		if isLink && (follow || key == "@Redfish.ActionInfo") {
			r.enqueue(value)
		}
		if (isLink || key == "target") && strings.Contains(value, "://") {
			if at, ok := r.ResolveLink(value); ok {
				return at.RequestURI()
			}
		}
	}
	return value
}

func (r *recorder) enqueue(link string) {
	at, ok := r.ResolveLink(link)
	if !ok {
		return
	}
	path := resource.LinkKey(at.EscapedPath())
	if !r.queued[path] && capturedTrees.MatchString(path) && !notCaptured.MatchString(path) {
		r.queued[path] = true
		r.queue = append(r.queue, at.EscapedPath())
	}
}
