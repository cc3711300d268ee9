package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The limits on one collection.
const (
	MaxMembers = 2048
	MaxPages   = 128
	// MaxWorkers matches the requests that may be in flight to one BMC.
	MaxWorkers = 4

	expandQuery = "$expand=."
)

// Members reads every member of a collection. Dead links and repeats are left
// out. The error is errNotFound if the collection itself is not there.
func Members(ctx context.Context, r Reader, link string) ([]Object, error) {
	ctx = WithBudget(ctx)
	listed, err := listExpanded(ctx, r, link)
	if err != nil {
		return nil, err
	}
	return Resolve(ctx, r, listed)
}

// MemberLinks returns the links to a collection's members without reading them.
func MemberLinks(ctx context.Context, r Reader, link string) ([]string, error) {
	listed, err := ListPages(ctx, r, link)
	return LinksOf(listed), err
}

// listExpanded lists a collection, with the members inline if the BMC can do that.
func listExpanded(ctx context.Context, r Reader, link string) ([]Object, error) {
	if link == "" {
		return nil, ErrNotFound
	}
	root, err := r.Root(ctx)
	if err != nil {
		return nil, err
	}
	if query := Expansion(root); query != "" {
		listed, err := ListPages(ctx, r, WithQuery(link, query))
		if !MayBeRejectedQuery(ctx, err) {
			return listed, err
		}
	}
	return ListPages(ctx, r, link)
}

// Expansion returns the query that puts members inline, if the service offers one.
func Expansion(root Object) string {
	offered := root.Child("ProtocolFeaturesSupported", "ExpandQuery")
	switch {
	case offered.Flag("NoLinks"):
		return expandQuery
	case offered.Flag("ExpandAll"):
		return "$expand=*"
	}
	return ""
}

// MayBeRejectedQuery reports whether the request could succeed without its query.
// BMCs refuse one with 400, 404, 500 or 501, or take too long over it.
func MayBeRejectedQuery(ctx context.Context, err error) bool {
	fault := bmc.FaultOf(err)
	return err != nil && ctx.Err() == nil && !errors.Is(err, ErrLimitExceeded) &&
		fault != bmc.LoginRefused && fault != bmc.Untrusted
}

// WithQuery adds a query to a link, which may have one already.
func WithQuery(link, query string) string {
	if strings.Contains(link, "?") {
		return link + "&" + query
	}
	return link + "?" + query
}

// ListPages returns the entries of Members, from every page.
func ListPages(ctx context.Context, r Reader, link string) ([]Object, error) {
	var listed []Object
	err := EachPage(ctx, r, link, func(page []Object) bool {
		listed = append(listed, page...)
		return len(listed) <= MaxMembers
	})
	if err != nil {
		return nil, err
	}
	if len(listed) > MaxMembers {
		return nil, LimitError(link, fmt.Sprintf("it has more than %d members", MaxMembers))
	}
	return Distinct(listed), nil
}

// EachPage hands over the Members of one page after another, while visit asks for more.
// It leaves out the members that an earlier page had.
func EachPage(ctx context.Context, r Reader, link string, visit func([]Object) (more bool)) error {
	if link == "" {
		return ErrNotFound
	}
	ctx = WithBudget(ctx)
	var total int
	visited, seen := map[string]bool{}, map[string]bool{}
	for next := link; next != ""; {
		complete := total > 0 && len(seen) >= total
		switch {
		case visited[next] && complete:
			return nil
		case visited[next]:
			return Mark(LimitError(link, "its pages do not end: one links to an earlier one"), ErrPageLoop)
		case len(visited) == MaxPages:
			return LimitError(link, fmt.Sprintf("its pages do not end within %d", MaxPages))
		}
		visited[next] = true
		page, err := r.Get(ctx, next)
		switch {
		case errors.Is(err, ErrNotFound) && next != link && complete:
			return nil // a link past the last page
		case errors.Is(err, ErrNotFound) && next != link:
			return badReply(link, "its next page is missing or on another host")
		case err != nil:
			return err
		case next == link && !IsCollection(page):
			return ErrNotFound
		}
		listed := slices.DeleteFunc(page.List("Members"), func(member Object) bool { return seen[memberKey(member)] })
		for _, member := range listed {
			seen[memberKey(member)] = true
		}
		if !visit(listed) {
			return nil
		}
		total, next = int(Quantity(page, "Members@odata.count")), NextPage(page)
	}
	return nil
}

func memberKey(member Object) string {
	if link := member.Link(); link != "" {
		return LinkKey(link)
	}
	return fmt.Sprint(member)
}

// IsCollection reports whether a first page lists its members, or says that there are none.
// A stub that does neither must not pass for an empty list.
func IsCollection(page Object) bool {
	members, listed := page["Members"].([]any)
	count, counted := page.Number("Members@odata.count")
	return len(members) > 0 || NextPage(page) != "" || (listed || counted) && count == 0
}

// NextPage returns the link to a collection's next page, if any.
func NextPage(page Object) string {
	if next := page.Raw("Members@odata.nextLink"); next != "" {
		return next
	}
	return page.Raw("@odata.nextLink")
}

// ExpandMethod returns the $expand query that works. It tries the query, since BMCs advertise one and then ignore or refuse it.
func ExpandMethod(ctx context.Context, r Reader) (string, error) {
	root, err := r.Root(ctx)
	if Expansion(root) == "" {
		return "", err
	}
	listed, err := listExpanded(ctx, r, root.Link("Systems"))
	if slices.ContainsFunc(listed, IsInline) {
		return Expansion(root), nil
	}
	return "advertised, but not honoured", ignoreNotFound(err)
}
