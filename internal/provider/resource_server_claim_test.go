package provider_test

import (
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestAccClaim_BootsOnceRepairsDriftReinstallsAndImports(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{Transition: time.Second})
	n1 := r.Add("n1", bmcsim.Machine{})
	config := func(revision string) string {
		return r.Provider() + acctest.Server(n1, `metadata = { disk = "sda" }`) + r.claim("db", bootRevision(revision))
	}
	bootedFrom := func(device string, writes ...string) func() {
		return func() {
			r.wantPower(n1, bmcsim.On)
			wantWrites(t, n1, writes...)
			wantBoots(t, n1, device)
			r.wantArmedOnlyWhileOff(n1)
			r.wantHolders(map[string]string{"n1": "db"})
			n1.ResetRecord()
		}
	}
	runAccTest(t,
		resource.TestStep{
			Config:        config("1"),
			PostApplyFunc: bootedFrom("Pxe", writeArm, writeOn),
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
			ConfigPlanChecks: expectPlan(plancheck.ResourceActionUpdate, dbClaim),
			PostApplyFunc:    bootedFrom(bmcsim.Disk, writeOn),
		},
		resource.TestStep{
			Config:           config("2"),
			ConfigPlanChecks: expectPlan(plancheck.ResourceActionUpdate, dbClaim),
			PostApplyFunc:    bootedFrom("Pxe", writeShutDown, writeArm, writeOn),
		},
		importClaimStep(dbClaim, "db"),
	)
	r.wantPower(n1, bmcsim.Off)
	wantWrites(t, n1, writeShutDown)
	r.wantNoClaims()
}

func TestAccClaim_PlainBootClearsALeftoverOverride(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	n1 := lab.Add("n1", bmcsim.Machine{})
	lab.Register()
	step := func(leftover string) resource.TestStep {
		return resource.TestStep{
			PreConfig: func() {
				n1.SetPower(bmcsim.Off)
				n1.SetOverride(bmcsim.Override{Enabled: leftover, Target: "Pxe"})
				n1.ResetRecord()
			},
			Config: lab.Provider() + acctest.Claim("db"),
			PostApplyFunc: func() {
				wantWrites(t, n1, writeDisarm, writeOn)
				wantBoots(t, n1, bmcsim.Disk)
			},
		}
	}
	runAccTest(t, step("Once"), step("Continuous"))
}
