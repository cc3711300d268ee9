package provider_test

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider"
)

// runAccTest runs Terraform against a provider inside the test, where the race detector sees it.
// Each apply must leave an empty plan, and everything is destroyed at the end.
func runAccTest(t *testing.T, steps ...resource.TestStep) {
	t.Helper()
	p := provider.New("test")
	defer p.Close()
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"baremetal": func() (tfprotov6.ProviderServer, error) { return p.Server(), nil },
		},
		Steps: steps,
	})
}

// expectPlan checks the action that a step plans for each of some resources.
func expectPlan(action plancheck.ResourceActionType, addresses ...string) (checks resource.ConfigPlanChecks) {
	for _, address := range addresses {
		checks.PreApply = append(checks.PreApply, plancheck.ExpectResourceAction(address, action))
	}
	return checks
}

// importStep imports a resource, and checks that it gets the attributes that the earlier steps left in state.
func importStep(address, id string) resource.TestStep {
	return resource.TestStep{ResourceName: address, ImportState: true, ImportStateId: id, ImportStateVerify: true}
}

// importClaimStep is importStep for a claim or a pool, whose new owner gets an ID and a token of its own.
func importClaimStep(address, name string) resource.TestStep {
	step := importStep(address, name)
	step.ImportStateVerifyIdentifierAttribute, step.ImportStateVerifyIgnore = "name", []string{"id", "owner_token"}
	return step
}

// wantWrites checks all that reached a BMC since its record was last reset.
func wantWrites(t *testing.T, b *bmcsim.BMC, want ...string) {
	t.Helper()
	if got := simtest.Writes(b); !slices.Equal(got, want) {
		t.Errorf("%s got the writes %q, want %q", b.Name(), got, want)
	}
}

// wantBoots checks what a machine booted from since its record was last reset.
func wantBoots(t *testing.T, b *bmcsim.BMC, want ...string) {
	t.Helper()
	if got := simtest.Boots(b); !slices.Equal(got, want) {
		t.Errorf("%s booted from %q, want %q", b.Name(), got, want)
	}
}
