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

// inspector is one reading of the resources around a system.
type inspector struct {
	source        reader
	system        object
	requests      atomic.Int64
	expandRefused atomic.Bool
}

func (s *inspector) get(ctx context.Context, link string) (object, error) {
	if s.requests.Add(1) > maxWalkRequests {
		return nil, limitError(s.system.link(), fmt.Sprintf("it links to more than %d resources", maxWalkRequests))
	}
	found, err := s.source.get(ctx, link)
	if err != nil && !errors.Is(err, errNotFound) && strings.Contains(link, "$expand=") {
		s.expandRefused.Store(true)
	}
	return found, err
}

// root stops advertising $expand once the BMC has refused it.
func (s *inspector) root(ctx context.Context) (object, error) {
	root, err := s.source.root(ctx)
	if s.expandRefused.Load() {
		root = maps.Clone(root)
		delete(root, "ProtocolFeaturesSupported")
	}
	return root, err
}

// collection reads the collection that owner links to under key. It is nil only if there is none.
func (s *inspector) collection(ctx context.Context, owner object, key string) ([]object, error) {
	listed, err := s.listing(ctx, owner, key)
	if listed == nil {
		return nil, err
	}
	found, err := resolve(ctx, s, listed)
	if len(found) == 0 && len(listed) > 0 {
		return nil, err // every link is dead
	}
	return found, err
}

// listing is like collection, but leaves unread the members that do not come inline.
func (s *inspector) listing(ctx context.Context, owner object, key string) ([]object, error) {
	listed, err := listExpanded(ctx, s, owner.link(key))
	switch {
	case errors.Is(err, errNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return append([]object{}, listed...), nil
}

// topCollection reads a collection of the service root.
func (s *inspector) topCollection(ctx context.Context, key string) ([]object, error) {
	root, err := s.root(ctx)
	if err != nil {
		return nil, err
	}
	return s.collection(ctx, root, key)
}

// isLinkedFrom reports whether a resource lists the system among its Links.
func (s *inspector) isLinkedFrom(resource object, key string) bool {
	return slices.ContainsFunc(resource.links("Links", key), func(link string) bool {
		return linkKey(link) == linkKey(s.system.link())
	})
}

// manager returns the system's own BMC, or nil.
func (s *inspector) manager(ctx context.Context) (object, error) {
	managers, err := resolve(ctx, s, s.system.list("Links", "ManagedBy"))
	if err == nil && len(managers) == 0 {
		if managers, err = s.topCollection(ctx, "Managers"); len(managers) > 1 {
			managers = slices.DeleteFunc(managers, func(m object) bool { return !s.isLinkedFrom(m, "ManagerForServers") })
		}
	}
	if len(managers) == 0 {
		return nil, err
	}
	// A blade is also managed by its enclosure, which may be listed first.
	own := slices.IndexFunc(managers, func(m object) bool { return m.text("ManagerType") == "BMC" })
	return managers[max(own, 0)], nil
}

// parallel runs independent branches of a reading and stops at the first failure.
func parallel(ctx context.Context, branches ...func(context.Context) error) error {
	_, err := parallelMap(ctx, branches, func(ctx context.Context, branch func(context.Context) error) (struct{}, error) {
		return struct{}{}, branch(ctx)
	})
	return err
}

// isAbsent reports an empty slot, which many BMCs list like a part.
func isAbsent(part object) bool { return strings.EqualFold(part.text("Status", "State"), "Absent") }

func withoutAbsent(parts []object) []object { return slices.DeleteFunc(slices.Clone(parts), isAbsent) }

// descriptiveText joins the texts in which a BMC says what a part is.
func descriptiveText(part object) string {
	return strings.Join([]string{part.text("Id"), part.text("Name"), part.text("Description"), part.text("Manufacturer"), part.text("Model")}, " ")
}
