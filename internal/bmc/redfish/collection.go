package redfish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	maxMembers = 2048
	maxPages   = 128
	// maxWorkers matches the requests that may be in flight to one BMC.
	maxWorkers = 4

	expandQuery = "$expand=."
)

// members reads every member of a collection. Dead links and repeats are left
// out. The error is errNotFound if the collection itself is not there.
func members(ctx context.Context, r reader, link string) ([]object, error) {
	ctx = withBudget(ctx)
	listed, err := listExpanded(ctx, r, link)
	if err != nil {
		return nil, err
	}
	return resolve(ctx, r, listed)
}

// memberLinks returns the links to a collection's members without reading them.
func memberLinks(ctx context.Context, r reader, link string) ([]string, error) {
	listed, err := listPages(ctx, r, link)
	return linksOf(listed), err
}

// listExpanded lists a collection, with the members inline if the BMC can do that.
func listExpanded(ctx context.Context, r reader, link string) ([]object, error) {
	if link == "" {
		return nil, errNotFound
	}
	root, err := r.root(ctx)
	if err != nil {
		return nil, err
	}
	if query := expansion(root); query != "" {
		listed, err := listPages(ctx, r, withQuery(link, query))
		if !mayBeRejectedQuery(ctx, err) {
			return listed, err
		}
	}
	return listPages(ctx, r, link)
}

// expansion returns the query that puts members inline, if the service offers one.
func expansion(root object) string {
	offered := root.child("ProtocolFeaturesSupported", "ExpandQuery")
	switch {
	case offered.flag("NoLinks"):
		return expandQuery
	case offered.flag("ExpandAll"):
		return "$expand=*"
	}
	return ""
}

// mayBeRejectedQuery reports whether the request could succeed without its query.
// BMCs refuse one with 400, 404, 500 or 501, or take too long over it.
func mayBeRejectedQuery(ctx context.Context, err error) bool {
	fault := bmc.FaultOf(err)
	return err != nil && ctx.Err() == nil && !errors.Is(err, errLimitExceeded) &&
		fault != bmc.LoginRefused && fault != bmc.Untrusted
}

func withQuery(link, query string) string {
	if strings.Contains(link, "?") {
		return link + "&" + query
	}
	return link + "?" + query
}

// listPages returns the entries of Members, from every page.
func listPages(ctx context.Context, r reader, link string) ([]object, error) {
	var listed []object
	err := eachPage(ctx, r, link, func(page []object) bool {
		listed = append(listed, page...)
		return len(listed) <= maxMembers
	})
	if err != nil {
		return nil, err
	}
	if len(listed) > maxMembers {
		return nil, limitError(link, fmt.Sprintf("it has more than %d members", maxMembers))
	}
	return distinct(listed), nil
}

// eachPage hands over the Members of one page after another, while visit asks for more.
func eachPage(ctx context.Context, r reader, link string, visit func([]object) (more bool)) error {
	if link == "" {
		return errNotFound
	}
	ctx = withBudget(ctx)
	var seen, total int
	visited := map[string]bool{}
	for next := link; next != ""; {
		if visited[next] || len(visited) == maxPages {
			return limitError(link, fmt.Sprintf("its pages do not end within %d", maxPages))
		}
		visited[next] = true
		page, err := r.get(ctx, next)
		if errors.Is(err, errNotFound) && next != link {
			if total > 0 && seen >= total {
				return nil // a link past the last page
			}
			return badReply(link, "its next page is missing or on another host")
		}
		if err != nil {
			return err
		}
		listed := page.list("Members")
		if !visit(listed) {
			return nil
		}
		seen, total = seen+len(listed), int(quantity(page, "Members@odata.count"))
		next = nextPage(page)
	}
	return nil
}

func nextPage(page object) string {
	if next := page.raw("Members@odata.nextLink"); next != "" {
		return next
	}
	return page.raw("@odata.nextLink")
}

// expandMethod returns the $expand query that works. It tries the query, since BMCs advertise one and then ignore or refuse it.
func expandMethod(ctx context.Context, r reader) (string, error) {
	root, err := r.root(ctx)
	if expansion(root) == "" {
		return "", err
	}
	listed, err := listExpanded(ctx, r, root.link("Systems"))
	if slices.ContainsFunc(listed, isInline) {
		return expansion(root), nil
	}
	return "advertised, but not honoured", ignoreNotFound(err)
}
