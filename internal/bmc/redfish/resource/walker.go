package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// MaxWalkRequests bounds a whole reading, as collections within their own limit may nest.
const MaxWalkRequests = 4096

// Walker is one reading of the resources around a system.
type Walker struct {
	source        Reader
	System        Object
	requests      atomic.Int64
	expandRefused atomic.Bool
}

// NewWalker returns a walker for one reading.
func NewWalker(source Reader, system Object) *Walker { return &Walker{source: source, System: system} }

// Get implements Reader, and counts the request against the limit.
func (w *Walker) Get(ctx context.Context, link string) (Object, error) {
	if w.requests.Add(1) > MaxWalkRequests {
		return nil, LimitError(w.System.Link(), fmt.Sprintf("it links to more than %d resources", MaxWalkRequests))
	}
	found, err := w.source.Get(ctx, link)
	if err != nil && !errors.Is(err, ErrNotFound) && strings.Contains(link, "$expand=") {
		w.expandRefused.Store(true)
	}
	return found, err
}

// Root stops advertising $expand once the BMC has refused it.
func (w *Walker) Root(ctx context.Context) (Object, error) {
	root, err := w.source.Root(ctx)
	if w.expandRefused.Load() {
		root = maps.Clone(root)
		delete(root, "ProtocolFeaturesSupported")
	}
	return root, err
}

// Collection reads the collection that owner links to under key. It is nil only if there is none.
func (w *Walker) Collection(ctx context.Context, owner Object, key string) ([]Object, error) {
	listed, err := w.Listing(ctx, owner, key)
	if listed == nil {
		return nil, err
	}
	found, err := Resolve(ctx, w, listed)
	if len(found) == 0 && len(listed) > 0 {
		return nil, err // every link is dead
	}
	return found, err
}

// Listing is like collection, but leaves unread the members that do not come inline.
func (w *Walker) Listing(ctx context.Context, owner Object, key string) ([]Object, error) {
	listed, err := listExpanded(ctx, w, owner.Link(key))
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return append([]Object{}, listed...), nil
}

// TopCollection reads a collection of the service root.
func (w *Walker) TopCollection(ctx context.Context, key string) ([]Object, error) {
	root, err := w.Root(ctx)
	if err != nil {
		return nil, err
	}
	return w.Collection(ctx, root, key)
}

// IsLinkedFrom reports whether a resource lists the system among its Links.
func (w *Walker) IsLinkedFrom(doc Object, key string) bool {
	return slices.ContainsFunc(doc.Links("Links", key), func(link string) bool {
		return LinkKey(link) == LinkKey(w.System.Link())
	})
}

// Manager returns the system's own BMC, or nil.
func (w *Walker) Manager(ctx context.Context) (Object, error) {
	managers, err := Resolve(ctx, w, w.System.List("Links", "ManagedBy"))
	if err == nil && len(managers) == 0 {
		if managers, err = w.TopCollection(ctx, "Managers"); len(managers) > 1 {
			managers = slices.DeleteFunc(managers, func(m Object) bool { return !w.IsLinkedFrom(m, "ManagerForServers") })
		}
	}
	if len(managers) == 0 {
		return nil, err
	}
	// A blade is also managed by its enclosure, which may be listed first.
	own := slices.IndexFunc(managers, func(m Object) bool { return m.Text("ManagerType") == "BMC" })
	return managers[max(own, 0)], nil
}
