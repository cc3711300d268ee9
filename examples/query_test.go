package examples_test

import (
	"os"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// queries says what each folder's .tfquery.hcl file must find.
var queries = map[string][]string{
	"list-resources/baremetal_server":       {"r1-n2", "r1-n3"},
	"list-resources/baremetal_server_claim": {"db"},
	"list-resources/baremetal_server_pool":  {"workers"},
}

func TestExamples_QueriesFindWhatTheStoreHolds(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.14")
	r := newRoom(t)
	r.register()
	acctest.NewWorkspace(t).Config(r.Provider(`workspace = "platform"`), acctest.Claim("db", `server_name = "r1-n1"`),
		acctest.Resource("server_pool", "workers", `name = "workers"`, "replicas = 2", `selector = { match_labels = { rack = "r2" } }`),
	).Apply().OK()

	for dir, want := range queries {
		r.workspace = acctest.NewWorkspace(t)
		r.load(os.DirFS(dir))
		var got []string
		for _, found := range r.workspace.Query().Quiet().Found() {
			got = append(got, found.Identity.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s found %q, want %q", dir, got, want)
		}
	}
}
