package provider_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func TestAccServer_RegistersUpdatesImportsAndRenames(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Power: bmcsim.On, MemoryGiB: 256, MACs: []string{"AA:BB:CC:00:00:01"}})
	renamed := lab.Add("n2", bmcsim.Machine{})
	const address = "baremetal_server.n1"
	hardware := tfjsonpath.New("hardware")
	imported := importStep(address, "n1")
	// The store does not tell an empty value from none.
	imported.ImportStateVerifyIgnore = []string{"taints.0.value"}
	runAccTest(t,
		resource.TestStep{
			Config: lab.Provider() + acctest.Server(b, `labels = { rack = "r1" }`, `metadata = {}`, `taints = []`) + acctest.Server(renamed),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(address, tfjsonpath.New("power_state"), knownvalue.StringExact("on")),
				statecheck.ExpectKnownValue(address, tfjsonpath.New("phase"), knownvalue.StringExact("available")),
				statecheck.ExpectKnownValue(address, tfjsonpath.New("claimed_by"), knownvalue.Null()),
				statecheck.ExpectKnownValue(address, hardware.AtMapKey("macs").AtSliceIndex(0), knownvalue.StringExact("aa:bb:cc:00:00:01")),
			},
		},
		resource.TestStep{
			Config: lab.Provider() + acctest.Server(b, `metadata = { note = "it's \"new\"" }`, `cordoned = true`, `taints = [{ key = "gpu", value = "" }]`) +
				acctest.Resource("server", "n2", `name = "r1-n2"`, bmcAt(renamed.Address())),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate),
				plancheck.ExpectKnownValue(address, hardware.AtMapKey("memory_gib"), knownvalue.Int64Exact(256)),
				plancheck.ExpectResourceAction("baremetal_server.n2", plancheck.ResourceActionReplace),
			}},
			PostApplyFunc: func() {
				if d := lab.Record("n1").Declared; len(d.Labels) != 0 || d.Metadata["note"] != `it's "new"` || !d.Cordoned || len(d.Taints) != 1 {
					t.Errorf("the store has %+v", d)
				}
				if lab.Record("n2") != nil || lab.Record("r1-n2") == nil {
					t.Error("the store does not have the renamed machine under its new name alone")
				}
			},
		},
		imported,
	)
	wantWrites(t, b)
	if locks, err := lab.DB().Locks.List(t.Context(), store.Filter{}); err != nil || len(locks) != 0 || lab.Record("n1") != nil {
		t.Errorf("the destroy left the record %v and the locks %v (%v)", lab.Record("n1"), locks, err)
	}
}

func TestAccServer_RepairsDriftInTheStoreAndRereadsChangedHardware(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	bmcs := lab.AddMany(4)
	config := lab.Provider() + lab.Servers()
	held, removed := lab.Add("held", bmcsim.Machine{}), lab.Add("removed", bmcsim.Machine{})
	config += acctest.Server(held, `labels = { rack = "r1" }`) + acctest.Server(removed) + acctest.Claim("db", `server_name = baremetal_server.held.name`, bootPXE)
	hardware := tfjsonpath.New("hardware")
	runAccTest(t,
		resource.TestStep{Config: config},
		resource.TestStep{
			PreConfig: func() {
				bmcs[0].SetMemoryGiB(512)
				bmcs[1].SetBIOSVersion("9.9.9")
				bmcs[2].Set(bmcsim.SystemPath, 1, "ProcessorSummary", "Count")
				// A BMC that only stops reporting its memory has not changed.
				bmcs[3].Remove(bmcsim.SystemPath, "MemorySummary")
				editRecord(t, lab, "held", func(s *store.Server) {
					s.Declared.Labels, s.Declared.Cordoned = map[string]string{"rack": "r9", "x": "y"}, true
				})
				lab.Unregister("removed")
				held.ResetRecord()
			},
			Config: config,
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectResourceAction("baremetal_server.n1", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("baremetal_server.n2", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("baremetal_server.n3", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("baremetal_server.n4", plancheck.ResourceActionNoop),
				plancheck.ExpectResourceAction("baremetal_server.held", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("baremetal_server.removed", plancheck.ResourceActionCreate),
			}},
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue("baremetal_server.n1", hardware.AtMapKey("memory_gib"), knownvalue.Int64Exact(512)),
				statecheck.ExpectKnownValue("baremetal_server.n1", tfjsonpath.New("hardware_changed"), knownvalue.Bool(false)),
				statecheck.ExpectKnownValue("baremetal_server.n2", hardware.AtMapKey("bios_version"), knownvalue.StringExact("9.9.9")),
				statecheck.ExpectKnownValue(dbClaim, tfjsonpath.New("provisioned"), knownvalue.Bool(true)),
			},
			PostApplyFunc: func() {
				if got := *lab.Record("n1").Facts.Hardware.MemoryGiB; got != 512 {
					t.Errorf("the store has %d GiB", got)
				}
				d := lab.Record("held").Declared
				if fmt.Sprint(d.Labels) != "map[rack:r1]" || d.Cordoned || lab.Holders()["held"] != "db" || lab.Record("removed") == nil {
					t.Errorf("the store has %+v and %+v", lab.Record("held"), lab.Record("removed"))
				}
				wantWrites(t, held)
			},
		},
	)
}
