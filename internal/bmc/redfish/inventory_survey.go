package redfish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// maxWalkRequests bounds a whole reading, as collections within their own limit may nest.
const maxWalkRequests = 4096

// walker is one reading of the resources around a system.
type walker struct {
	source        reader
	system        object
	requests      atomic.Int64
	expandRefused atomic.Bool
}

// newWalker returns a walker for one reading.
func newWalker(source reader, system object) *walker { return &walker{source: source, system: system} }

func (w *walker) get(ctx context.Context, link string) (object, error) {
	if w.requests.Add(1) > maxWalkRequests {
		return nil, limitError(w.system.link(), fmt.Sprintf("it links to more than %d resources", maxWalkRequests))
	}
	found, err := w.source.get(ctx, link)
	if err != nil && !errors.Is(err, errNotFound) && strings.Contains(link, "$expand=") {
		w.expandRefused.Store(true)
	}
	return found, err
}

// root stops advertising $expand once the BMC has refused it.
func (w *walker) root(ctx context.Context) (object, error) {
	root, err := w.source.root(ctx)
	if w.expandRefused.Load() {
		root = maps.Clone(root)
		delete(root, "ProtocolFeaturesSupported")
	}
	return root, err
}

// collection reads the collection that owner links to under key. It is nil only if there is none.
func (w *walker) collection(ctx context.Context, owner object, key string) ([]object, error) {
	listed, err := w.listing(ctx, owner, key)
	if listed == nil {
		return nil, err
	}
	found, err := resolve(ctx, w, listed)
	if len(found) == 0 && len(listed) > 0 {
		return nil, err // every link is dead
	}
	return found, err
}

// listing is like collection, but leaves unread the members that do not come inline.
func (w *walker) listing(ctx context.Context, owner object, key string) ([]object, error) {
	listed, err := listExpanded(ctx, w, owner.link(key))
	switch {
	case errors.Is(err, errNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return append([]object{}, listed...), nil
}

// topCollection reads a collection of the service root.
func (w *walker) topCollection(ctx context.Context, key string) ([]object, error) {
	root, err := w.root(ctx)
	if err != nil {
		return nil, err
	}
	return w.collection(ctx, root, key)
}

// isLinkedFrom reports whether a resource lists the system among its Links.
func (w *walker) isLinkedFrom(doc object, key string) bool {
	return slices.ContainsFunc(doc.links("Links", key), func(link string) bool {
		return linkKey(link) == linkKey(w.system.link())
	})
}

// manager returns the system's own BMC, or nil.
func (w *walker) manager(ctx context.Context) (object, error) {
	managers, err := resolve(ctx, w, w.system.list("Links", "ManagedBy"))
	if err == nil && len(managers) == 0 {
		if managers, err = w.topCollection(ctx, "Managers"); len(managers) > 1 {
			managers = slices.DeleteFunc(managers, func(m object) bool { return !w.isLinkedFrom(m, "ManagerForServers") })
		}
	}
	if len(managers) == 0 {
		return nil, err
	}
	// A blade is also managed by its enclosure, which may be listed first.
	own := slices.IndexFunc(managers, func(m object) bool { return m.text("ManagerType") == "BMC" })
	return managers[max(own, 0)], nil
}
