package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Resolve reads the references that are not inline already, and drops the dead ones.
func Resolve(ctx context.Context, r Reader, references []Object) ([]Object, error) {
	if references = Distinct(references); len(references) > MaxMembers {
		return nil, LimitError(references[0].Link(), fmt.Sprintf("it is one of more than %d links", MaxMembers))
	}
	var away atomic.Pointer[string]
	found, err := ParallelMap(WithBudget(ctx), references, func(ctx context.Context, reference Object) (Object, error) {
		found, err := fetch(ctx, r, reference)
		if errors.Is(err, ErrForeignLink) {
			away.Store(new(reference.Link()))
		}
		return found, ignoreNotFound(err)
	})
	found = slices.DeleteFunc(found, func(o Object) bool { return o == nil })
	if link := away.Load(); link != nil && len(found) > 0 {
		// The rest would pass for the whole list.
		return nil, badReply(*link, "the link is malformed or leads away from the BMC, so its list cannot be read whole")
	}
	return found, err
}

// Follow reads what a reference leads to. It returns nil for one that leads nowhere.
func Follow(ctx context.Context, r Reader, reference Object) (Object, error) {
	found, err := fetch(ctx, r, reference)
	return found, ignoreNotFound(err)
}

func fetch(ctx context.Context, r Reader, reference Object) (Object, error) {
	if IsInline(reference) {
		return reference, nil
	}
	if reference.Link() == "" {
		return nil, nil
	}
	return r.Get(ctx, reference.Link())
}

// IsInline distinguishes a resource from a reference, to which some BMCs add a name.
func IsInline(reference Object) bool {
	for key := range reference {
		if !strings.Contains(key, "@") && key != "Id" && key != "Name" && key != "error" {
			return true
		}
	}
	return false
}

// ParallelMap reads for every item, in parallel, and stops at the first failure.
func ParallelMap[In, Out any](ctx context.Context, items []In, read func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(MaxWorkers)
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

// Distinct drops the references that repeat an earlier one.
func Distinct(references []Object) []Object {
	seen := map[string]bool{}
	var kept []Object
	for _, reference := range references {
		key := LinkKey(reference.Link())
		if key == "" || !seen[key] {
			seen[key] = true
			kept = append(kept, reference)
		}
	}
	return kept
}

// LinkKey is equal for two spellings of one link.
func LinkKey(link string) string { return strings.TrimSuffix(link, "/") }

// IsBelow reports whether a link leads to a resource under another. BMCs mix the case of their paths.
func IsBelow(link, parent string) bool {
	return parent != "" && strings.HasPrefix(strings.ToLower(link), strings.ToLower(LinkKey(parent))+"/")
}

// LinksOf returns where the references lead.
func LinksOf(references []Object) []string {
	var links []string
	for _, reference := range references {
		if link := reference.Link(); link != "" {
			links = append(links, link)
		}
	}
	return links
}
