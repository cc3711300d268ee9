package provider_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// stripIdentities returns each resource's identity, and leaves the state as a Terraform before 1.12 writes it.
func stripIdentities(t *testing.T, w *acctest.Workspace) map[string]string {
	t.Helper()
	var state map[string]any
	if err := json.Unmarshal([]byte(w.Read("terraform.tfstate")), &state); err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for _, resource := range state["resources"].([]any) {
		resource := resource.(map[string]any)
		instance := resource["instances"].([]any)[0].(map[string]any)
		if identity, has := instance["identity"].(map[string]any); has {
			names[fmt.Sprint(resource["type"], ".", resource["name"])] = fmt.Sprint(identity["name"])
		}
		delete(instance, "identity")
		delete(instance, "identity_schema_version")
	}
	w.File("terraform.tfstate", toJSON(t, state))
	return names
}

func TestIdentity_FollowsTheNameAndIsGivenToOlderState(t *testing.T) {
	t.Parallel()
	acctest.RequireTerraform(t, "1.12")
	r := newRig(t, bmcsim.Options{})
	r.AddMany(1)
	named := func(name string, replicas int) string {
		return acctest.Resource("server_pool", "web", fmt.Sprintf("name = %q", name), fmt.Sprint("replicas = ", replicas), claimNoWait, "depends_on = ["+dbClaim+"]")
	}
	want := map[string]string{"baremetal_server.n1": "n1", dbClaim: "db", webPool: "www"}
	check := func(when string) {
		t.Helper()
		if got := stripIdentities(t, r.Workspace); !maps.Equal(got, want) {
			t.Errorf("%s the identities are %v, want %v", when, got, want)
		}
	}
	r.configureWithServers(r.claim("db"), named("web", 0)).Apply().OK()
	r.configureWithServers(r.claim("db"), named("www", 0)).Apply().Plans(webPool, "replace")
	check("after a new name")

	r.declared["n1"] = []string{`labels = { rack = "r1" }`}
	if result := r.configureWithServers(r.claim("db", claimNoWait), named("www", 1)).Apply("-refresh=false").Fails("held"); len(result.Errors) != 1 {
		t.Errorf("want only the pool's own error, got %s", result)
	}
	check("after two updates and a failed one")

	resources := r.Servers() + r.claim("db") + named("www", 0)
	r.Config(`resource "terraform_data" "later" {}`, r.Provider("workspace = terraform_data.later.id"), resources).Plan().OK().Warns("not refreshed")

	r.Config(r.Provider(), resources).Copy("main.tf", "terraform.tfstate").Destroy().OK()
	r.Plan().Plans("baremetal_server.n1", "create").Plans(dbClaim, "create").Plans(webPool, "create")
}
