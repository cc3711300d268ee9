// Package resourcetest provides an in-memory resource.Reader. A test describes a BMC as a map from paths to JSON, and can
// make chosen requests fail, without running an HTTP server.
package resourcetest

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
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// ExpandingRoot is a service root that advertises $expand.
const ExpandingRoot = `{"ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}}`

// ShortReference matches ">/path", which stands for a reference.
var ShortReference = regexp.MustCompile(`">(/[^"]*)"`)

// BMC is a reader over a map of paths. It ignores queries unless told otherwise.
type BMC struct {
	Resources map[string]resource.Object
	Expands   bool
	Slices    bool // honours $top and $skip
	PageSize  int
	Fail      func(link string) error

	mu        sync.Mutex
	Requested []string
}

// New takes JSON by path, in which ">/path" stands for a reference.
func New(t *testing.T, trees ...map[string]string) *BMC {
	t.Helper()
	m := &BMC{Resources: map[string]resource.Object{"/redfish/v1": {}}}
	for _, tree := range trees {
		for path, body := range tree {
			parsed, err := resource.ParseObject([]byte(ShortReference.ReplaceAllString(body, `{"@odata.id": "$1"}`)))
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			parsed["@odata.id"] = path
			m.Resources[path] = parsed
		}
	}
	return m
}

// Root implements resource.Reader.
func (m *BMC) Root(context.Context) (resource.Object, error) {
	return m.Resources["/redfish/v1"], nil
}

// Get implements resource.Reader.
func (m *BMC) Get(_ context.Context, link string) (resource.Object, error) {
	m.mu.Lock()
	m.Requested = append(m.Requested, link)
	m.mu.Unlock()
	if m.Fail != nil {
		if err := m.Fail(link); err != nil {
			return nil, err
		}
	}
	path, rawQuery, _ := strings.Cut(link, "?")
	query, _ := url.ParseQuery(rawQuery)
	found := maps.Clone(m.Resources[resource.LinkKey(path)])
	if found == nil {
		return nil, resource.ErrNotFound
	}
	if all, ok := found["Members"].([]any); ok && (m.Slices || m.PageSize > 0) {
		from, _ := strconv.Atoi(query.Get("from"))
		size := len(all)
		if m.PageSize > 0 {
			size = m.PageSize
		}
		if m.Slices {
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
	if m.Expands && query.Has("$expand") {
		for _, key := range []string{"Members", "Drives"} {
			var inline []any
			for _, reference := range found.List(key) {
				if doc := m.Resources[resource.LinkKey(reference.Link())]; doc != nil {
					reference = doc
				}
				inline = append(inline, reference)
			}
			found[key] = inline
		}
	}
	return found, nil
}

// FailWith returns a Fail that fails every link containing inLink.
func FailWith(fault bmc.Fault, inLink string) func(string) error {
	return func(link string) error {
		if strings.Contains(link, inLink) {
			return &bmc.Error{Fault: fault}
		}
		return nil
	}
}
