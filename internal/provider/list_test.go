package provider_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func listBlock(kind, name string, lines ...string) string {
	return acctest.Block(fmt.Sprintf("list \"baremetal_%s\" %q", kind, name), append([]string{"provider = baremetal"}, lines...)...)
}

func listEverything() string {
	return listBlock("server", "all") + listBlock("server_claim", "all") + listBlock("server_pool", "all")
}

// storeSnapshot is every server and claim, with the versions that any write would move.
func (r *testRig) storeSnapshot() []any {
	r.t.Helper()
	servers, err := r.DB().Servers.List(r.t.Context(), store.Filter{})
	if err != nil {
		r.t.Fatal(err)
	}
	return []any{servers, r.claims()}
}

func TestList_GeneratesAConfigurationThatAppliesWithNoWrite(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r := newRig(t, bmcsim.Options{})
	bmcs := r.AddMany(4)
	r.declared["n1"] = []string{
		`labels = { rack = "r1", "example.com/spare" = "" }`, `metadata = { note = "$${a} \"b\"\n%%{c}", "boot disk" = "{\"a\": 1}" }`,
		`taints = [{ key = "db" }]`, `revision = "3"`,
	}
	r.declared["n2"], r.declared["n3"], r.declared["n4"] = []string{`labels = { rack = "r2" }`}, []string{`labels = { rack = "r3" }`}, []string{"cordoned = true"}
	r.configureWithServers(
		r.claim("db", bootRevision("7"), `selector = { match_labels = { rack = "r1" } }`, `tolerations = ["db"]`, `on_release = "quarantine"`),
		pool("web", 2, r.DependsOnServers(), bootRevision("2"), `spread = { label = "rack" }`, `exclude = ["n4"]`, `power_on_interval = "1ms"`,
			`kubernetes = { version = "1.30", control_plane_versions = ["1.31"] }`),
		pool("none", 0),
	).Apply().OK()
	claims, n1, before := r.claims(), r.Record("n1").Declared, r.storeSnapshot()

	r.Sim.ResetRecord()
	w := r.newWorkspace().File("all.tfquery.hcl", listEverything())
	query := w.Query("-generate-config-out=generated.tf").Quiet()
	for _, b := range bmcs {
		if b.Connections() > 0 || b.RequestCount() > 0 {
			t.Errorf("the query reached %s: %v", b.Name(), b.Requests())
		}
	}
	if !reflect.DeepEqual(r.storeSnapshot(), before) {
		t.Error("the query wrote to the store")
	}
	for _, claim := range claims {
		if strings.Contains(query.Stdout+w.Read("generated.tf"), claim.Token) {
			t.Errorf("the query shows the owner token of %s", claim.Name)
		}
	}

	w.Apply().Quiet()
	w.Plan().Empty().Quiet()
	for _, b := range bmcs {
		wantWrites(t, b)
	}
	if got := r.Record("n1").Declared; !reflect.DeepEqual(got, n1) || w.State("baremetal_server.all_3")["name"] != "n4" {
		t.Errorf("n1 is now %+v, was %+v, or n4 was not imported:\n%s", got, n1, w.Read("generated.tf"))
	}
	claims[0].Settings.ServerName = "n1"
	for i, got := range r.claims() {
		if want := claims[i]; got.ID != want.ID || got.Token == want.Token || toJSON(t, got.Settings) != toJSON(t, want.Settings) {
			t.Errorf("want the same claim under a new token, got %s, from %s", toJSON(t, got), toJSON(t, want))
		}
	}
}

func TestList_FiltersSortsAndLimits(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r := newPoolRig(t, 5, 2)
	r.settings = []string{`workspace = "blue"`}
	r.configure(acctest.Claim("db", `server_name = "n1"`), pool("web", 1, `selector = { match_labels = { rack = "r2" } }`, `exclude = ["n2"]`), pool("zero", 0)).Apply().OK()
	for _, claim := range []*store.Claim{
		{Name: "half", ID: "A", Workspace: "blue"}, {Name: "half-pool", ID: "B", Workspace: "blue", Pool: true},
		{Name: "cache", ID: "C", Workspace: "green", Finished: true, Members: []string{"n9"}},
	} {
		if err := r.DB().Claims.Create(t.Context(), claim); err != nil {
			t.Fatal(err)
		}
	}
	config := func(lines ...string) string { return acctest.Block("config", lines...) }
	cases := []struct{ kind, body, want string }{
		{"server", "include_resource = true", "n1 n2 n3 n4 n5"},
		{"server", "limit = 2", "n1 n2"},
		{"server", config(`phase = "reserved"`), "n1 n4"},
		{"server", config(`phase = "available"`, `selector = { label_query = "rack in (r1)" }`), "n3 n5"},
		{"server", config(`selector = { min_gpus = 99 }`), ""},
		{"server_claim", "include_resource = true", "cache db"},
		{"server_claim", "limit = 1\n" + config(`workspace = "blue"`), "db"},
		{"server_pool", "include_resource = true", "web zero"},
		{"server_pool", config(`workspace = "green"`), ""},
	}
	var blocks string
	for i, c := range cases {
		blocks += listBlock(c.kind, fmt.Sprint("case", i), c.body)
	}
	result := r.newWorkspace().File("cases.tfquery.hcl", blocks).Query().OK().Warns("first 2 of 5")
	if len(result.Warnings) != 1 {
		t.Errorf("want a warning only for the list that was cut short, got %s", result)
	}

	names, resources := map[string][]string{}, map[string]map[string]any{}
	for _, found := range result.Found() {
		names[found.Address] = append(names[found.Address], found.Identity.Name)
		if found.Resource != nil {
			resources[found.Identity.Name] = found.Resource
		}
	}
	for i, c := range cases {
		if got := strings.Join(names[fmt.Sprintf("list.baremetal_%s.case%d", c.kind, i)], " "); got != c.want {
			t.Errorf("%s with %s found %q, want %q", c.kind, c.body, got, c.want)
		}
	}
	for name, parts := range map[string][]string{
		"n1":    {`"claimed_by":"db"`, `"labels":{"rack":"r1"}`, `"reachable":null`},
		"db":    {`"server_name":"n1"`, `"owner_token":null`, `"ready":null`},
		"cache": {`"server_name":"n9"`, `"progress":"lost"`},
		"web":   {`"server_name":"n4"`, `"owner_token":null`, `"power_state":null`, `"replicas":1`},
		"zero":  {`"members":[]`},
	} {
		for _, part := range parts {
			if got := toJSON(t, resources[name]); !strings.Contains(got, part) {
				t.Errorf("want %s in %s, got %s", part, name, got)
			}
		}
	}
}

func TestList_FindsNothingInAnEmptyStoreAndRefusesASealedOne(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r, _ := newSingleServerRig(t)
	path := filepath.Join(t.TempDir(), "fleet.db")
	r.Store = "sqlite:" + path
	w := r.newWorkspace().File("all.tfquery.hcl", listEverything())
	found := w.Query().Quiet().Found()
	if _, err := os.Stat(path); len(found) > 0 || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty store listed %v, or was created: %v", found, err)
	}

	r.Register()
	if _, err := r.DB().MoveTo(t.Context(), acctest.NewLab(t, bmcsim.Options{}).DB()); err != nil {
		t.Fatal(err)
	}
	if result := w.Query().Fails("has moved to"); len(result.Errors) != 3 {
		t.Errorf("want an error from each list, got %s", result)
	}
}
