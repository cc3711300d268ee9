package redfish

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const expandingRoot = `{"ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}}`

var shortReference = regexp.MustCompile(`">(/[^"]*)"`)

// fakeBMC is a reader over a map of paths. It ignores queries unless told otherwise.
type fakeBMC struct {
	resources map[string]object
	expands   bool
	slices    bool // honours $top and $skip
	pageSize  int
	fail      func(link string) error

	mu        sync.Mutex
	requested []string
}

// newFakeBMC takes JSON by path, in which ">/path" stands for a reference.
func newFakeBMC(t *testing.T, trees ...map[string]string) *fakeBMC {
	t.Helper()
	m := &fakeBMC{resources: map[string]object{"/redfish/v1": {}}}
	for _, tree := range trees {
		for path, body := range tree {
			parsed, err := parseObject([]byte(shortReference.ReplaceAllString(body, `{"@odata.id": "$1"}`)))
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			parsed["@odata.id"] = path
			m.resources[path] = parsed
		}
	}
	return m
}

func (m *fakeBMC) root(context.Context) (object, error) { return m.resources["/redfish/v1"], nil }

func (m *fakeBMC) get(_ context.Context, link string) (object, error) {
	m.mu.Lock()
	m.requested = append(m.requested, link)
	m.mu.Unlock()
	if m.fail != nil {
		if err := m.fail(link); err != nil {
			return nil, err
		}
	}
	path, rawQuery, _ := strings.Cut(link, "?")
	query, _ := url.ParseQuery(rawQuery)
	found := maps.Clone(m.resources[linkKey(path)])
	if found == nil {
		return nil, errNotFound
	}
	if all, ok := found["Members"].([]any); ok && (m.slices || m.pageSize > 0) {
		from, _ := strconv.Atoi(query.Get("from"))
		size := len(all)
		if m.pageSize > 0 {
			size = m.pageSize
		}
		if m.slices {
			skip, _ := strconv.Atoi(query.Get("$skip"))
			from += skip
			if top, err := strconv.Atoi(query.Get("$top")); err == nil {
				size = min(size, top)
			}
		}
		end := min(len(all), from+size)
		found["Members"], found["Members@odata.count"] = all[from:end], float64(len(all))
		if end < len(all) {
			found["Members@odata.nextLink"] = fmt.Sprintf("%s?from=%d", path, end)
		}
	}
	if m.expands && query.Has("$expand") {
		for _, key := range []string{"Members", "Drives"} {
			var inline []any
			for _, reference := range found.list(key) {
				if doc := m.resources[linkKey(reference.link())]; doc != nil {
					reference = doc
				}
				inline = append(inline, reference)
			}
			found[key] = inline
		}
	}
	return found, nil
}

func failWith(fault bmc.Fault, inLink string) func(string) error {
	return func(link string) error {
		if strings.Contains(link, inLink) {
			return &bmc.Error{Fault: fault}
		}
		return nil
	}
}
