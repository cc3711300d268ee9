package resource_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource/resourcetest"
)

func TestMembers_ReadsEveryMemberOnce(t *testing.T) {
	t.Parallel()
	parts := map[string]string{"/a": `{"Model": "a"}`, "/b%23": `{"Model": "b"}`, "/c": `{"Members": [">/a", ">/b%23"]}`}
	advertised := map[string]string{"/redfish/v1": resourcetest.ExpandingRoot}
	tests := map[string]struct {
		tree     map[string]string
		expands  bool
		fail     func(string) error
		requests int
	}{
		"expansion not advertised": {expands: true, requests: 3},
		"expansion works":          {tree: advertised, expands: true, requests: 1},
		"expansion ignored":        {tree: advertised, requests: 3},
		"expansion refused":        {tree: advertised, fail: resourcetest.FailWith(bmc.Refused, "$expand"), requests: 4},
		"dead links and repeats":   {tree: map[string]string{"/c": `{"Members": [">/a", ">/a/", ">/gone", 7, {}, ">/b%23"]}`}, requests: 4},
		"references with a name":   {tree: map[string]string{"/c": `{"Members": [{"@odata.id": "/a", "Name": "a"}, ">/b%23"]}`}, requests: 3},
		"both spellings of paging": {requests: 5, tree: map[string]string{
			"/c":  `{"Members": [">/a"], "Members@odata.nextLink": "/c2"}`,
			"/c2": `{"Members": [], "@odata.nextLink": "/c3"}`,
			"/c3": `{"Members": [">/b%23"]}`,
		}},
		"the same next link on every page": {requests: 4, tree: map[string]string{
			"/c": `{"Members": [">/a", ">/b%23"], "Members@odata.count": 2, "Members@odata.nextLink": "/c?page=2"}`,
		}},
		"link past the last page": {requests: 4, tree: map[string]string{
			"/c": `{"Members": [">/a", ">/b%23"], "Members@odata.count": 2, "Members@odata.nextLink": "/gone"}`,
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			m := resourcetest.New(t, parts, test.tree)
			m.Expands, m.Fail = test.expands, test.fail
			found, err := resource.Members(t.Context(), m, "/c")
			if got := resource.LinksOf(found); err != nil || !slices.Equal(got, []string{"/a", "/b%23"}) || found[0].Text("Model") != "a" {
				t.Errorf("got %v, %v", found, err)
			}
			if len(m.Requested) != test.requests {
				t.Errorf("asked %q, want %d requests", m.Requested, test.requests)
			}
		})
	}
}

func TestMembers_RefusesWhatHasNoEnd(t *testing.T) {
	t.Parallel()
	endless := map[string]string{"/c": `{"@odata.nextLink": "/p0"}`}
	for i := range 2 * resource.MaxPages {
		endless[fmt.Sprint("/p", i)] = fmt.Sprintf(`{"@odata.nextLink": "/p%d"}`, i+1)
	}
	tests := map[string]struct {
		tree    map[string]string
		message string
		most    int
	}{
		"a loop":                         {map[string]string{"/c": `{"@odata.nextLink": "/c"}`}, "do not end", 2},
		"a loop that leaves members out": {map[string]string{"/c": `{"Members": [">/a"], "Members@odata.count": 2, "@odata.nextLink": "/c?page=2"}`}, "do not end", 2},
		"endless pages":                  {endless, "do not end", resource.MaxPages},
		"a huge list":                    {map[string]string{"/c": `{"Members": [` + strings.Repeat(`">/a",`, resource.MaxMembers) + `">/a"]}`}, "more than 2048", 1},
		"a missing page":                 {map[string]string{"/c": `{"Members": [">/a"], "Members@odata.count": 2, "@odata.nextLink": "/gone"}`}, "page is missing", 4},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			m := resourcetest.New(t, test.tree, map[string]string{"/redfish/v1": resourcetest.ExpandingRoot})
			_, err := resource.Members(t.Context(), m, "/c")
			if bmc.FaultOf(err) != bmc.BadReply || !strings.Contains(err.Error(), test.message) || len(m.Requested) > test.most {
				t.Errorf("got %v after %d requests", err, len(m.Requested))
			}
		})
	}
}

func TestMembers_DoesNotRepeatARefusedLogin(t *testing.T) {
	t.Parallel()
	m := resourcetest.New(t, map[string]string{"/redfish/v1": resourcetest.ExpandingRoot})
	m.Fail = resourcetest.FailWith(bmc.LoginRefused, "/c")
	if _, err := resource.Members(t.Context(), m, "/c"); bmc.FaultOf(err) != bmc.LoginRefused || len(m.Requested) != 1 {
		t.Errorf("got %v after %q", err, m.Requested)
	}
}
