package provider_test

import (
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestClaim_BootsOnceHoldsPowerAndReleases(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{Transition: time.Second})
	n1 := r.Add("n1", bmcsim.Machine{})
	config := func(revision string) string {
		return r.Provider() + acctest.Server(n1, `metadata = { disk = "sda" }`) + r.claim("db", bootRevision(revision))
	}
	inPlace := resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(dbClaim, plancheck.ResourceActionUpdate)}}
	ranAfter := func(boot string, writes ...string) resource.TestCheckFunc {
		return func(*terraform.State) error {
			r.wantPower(n1, bmcsim.On)
			wantWrites(t, n1, writes...)
			wantBoots(t, n1, boot)
			r.wantArmedOnlyWhileOff(n1)
			r.wantHolders(map[string]string{"n1": "db"})
			n1.ResetRecord()
			return nil
		}
	}

	runAccTest(t,
		resource.TestStep{
			Config: config("1"),
			Check:  ranAfter("Pxe", "override set Pxe", "reset On"),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("server_name"), knownvalue.StringExact("n1")),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("host"), knownvalue.StringExact(n1.Host())),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("metadata").AtMapKey("disk"), knownvalue.StringExact("sda")),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("hardware").AtMapKey("memory_gib"), knownvalue.Int64Exact(128)),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("power_state"), knownvalue.StringExact("on")),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("provisioned"), knownvalue.Bool(true)),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("conditions").AtMapKey("Ready").AtMapKey("ok"), knownvalue.Bool(true)),
			},
		},
		resource.TestStep{
			PreConfig:        func() { n1.SetPower(bmcsim.Off) },
			Config:           config("1"),
			ConfigPlanChecks: inPlace,
			Check:            ranAfter(bmcsim.Disk, "reset On"),
		},
		resource.TestStep{
			Config:           config("2"),
			ConfigPlanChecks: inPlace,
			Check:            ranAfter("Pxe", "reset GracefulShutdown", "override set Pxe", "reset On"),
		},
	)

	r.wantPower(n1, bmcsim.Off)
	wantWrites(t, n1, "reset GracefulShutdown")
	r.wantNoClaims()
}

func TestClaim_NewServerNameOrNameReplacesIt(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{MemoryGiB: 256})
	r.configureClaim(bootPXE).Apply().Quiet()
	r.configureClaim(bootPXE, `server_name = "n1"`).Plan().Empty()

	r.configureClaim(bootPXE, `server_name = "n2"`).Apply().Plans(dbClaim, "replace").Warns("will be released", "n1")
	wantWrites(t, n1, "reset GracefulShutdown")
	wantBoots(t, n2, "Pxe")
	r.wantHolders(map[string]string{"n2": "db"})

	r.configureClaim(bootPXE).Plan().Empty()
	r.configureWithServers(acctest.Resource("server_claim", "db", `name = "other"`, bootPXE)).Plan().Plans(dbClaim, "replace").Warns("will be released", "n2")
}

func TestClaim_UnknownServerNameIsAnErrorOnlyOnceItHoldsAServer(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	config := func(trigger string) *acctest.Workspace {
		choice := acctest.Block(`resource "terraform_data" "choice"`, `input = "n1"`, `triggers_replace = "`+trigger+`"`)
		return r.configureWithServers(choice, r.claim("db", `server_name = terraform_data.choice.output`))
	}
	config("1").Apply().Quiet()

	config("2").Apply().Fails("`server_name` is unknown", "-target")
	wantWrites(t, n1)
	r.wantHolders(map[string]string{"n1": "db"})
}

func TestClaim_TakenNameIsAnErrorThatShowsTheImportBlock(t *testing.T) {
	t.Parallel()
	r, n1 := newSingleServerRig(t)
	n2 := r.Add("n2", bmcsim.Machine{MemoryGiB: 256})
	r.configureClaim(bootPXE).Apply().Quiet()
	r.Sim.ResetRecord()

	other := r.newWorkspace(acctest.Claim("db", bootPXE))
	other.Apply().Fails("db already exists", "import {", `id = "db"`)
	if state := other.State(dbClaim); state != nil {
		t.Errorf("the second workspace has the claim in its state: %v", state)
	}
	r.Plan().Empty()

	r.configureClaim(bootPXE, `server_name = "n2"`, `lifecycle { create_before_destroy = true }`).Apply().Fails("create_before_destroy")
	wantWrites(t, n1)
	wantWrites(t, n2)
	r.wantHolders(map[string]string{"n1": "db"})
}
