package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// resolve reads the references that are not inline already, and drops the dead ones.
func resolve(ctx context.Context, r reader, references []object) ([]object, error) {
	if references = distinct(references); len(references) > maxMembers {
		return nil, limitError(references[0].link(), fmt.Sprintf("it is one of more than %d links", maxMembers))
	}
	var away atomic.Pointer[string]
	found, err := parallelMap(withBudget(ctx), references, func(ctx context.Context, reference object) (object, error) {
		found, err := fetch(ctx, r, reference)
		if errors.Is(err, errForeignLink) {
			away.Store(new(reference.link()))
		}
		return found, ignoreNotFound(err)
	})
	found = slices.DeleteFunc(found, func(o object) bool { return o == nil })
	if link := away.Load(); link != nil && len(found) > 0 {
		// The rest would pass for the whole list.
		return nil, badReply(*link, "the link is malformed or leads away from the BMC, so its list cannot be read whole")
	}
	return found, err
}

// follow reads what a reference leads to. It returns nil for one that leads nowhere.
func follow(ctx context.Context, r reader, reference object) (object, error) {
	found, err := fetch(ctx, r, reference)
	return found, ignoreNotFound(err)
}

func fetch(ctx context.Context, r reader, reference object) (object, error) {
	if isInline(reference) {
		return reference, nil
	}
	if reference.link() == "" {
		return nil, nil
	}
	return r.get(ctx, reference.link())
}

// isInline tells a resource from a reference, which some BMCs adorn with a name.
func isInline(reference object) bool {
	for key := range reference {
		if !strings.Contains(key, "@") && key != "Id" && key != "Name" && key != "error" {
			return true
		}
	}
	return false
}

// parallelMap reads for every item, side by side, and stops at the first failure.
func parallelMap[In, Out any](ctx context.Context, items []In, read func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxWorkers)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = context.Cause(ctx); err == nil {
				results[i], err = read(ctx, item)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// distinct drops the references that repeat an earlier one.
func distinct(references []object) []object {
	seen := map[string]bool{}
	var kept []object
	for _, reference := range references {
		key := linkKey(reference.link())
		if key == "" || !seen[key] {
			seen[key] = true
			kept = append(kept, reference)
		}
	}
	return kept
}

// linkKey is equal for two spellings of one link.
func linkKey(link string) string { return strings.TrimSuffix(link, "/") }

func linksOf(references []object) []string {
	var links []string
	for _, reference := range references {
		if link := reference.link(); link != "" {
			links = append(links, link)
		}
	}
	return links
}
