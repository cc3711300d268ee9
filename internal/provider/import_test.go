package provider_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func importBlock(address, id string) string {
	return acctest.Block("import", "to = "+address, fmt.Sprintf("id = %q", id))
}

func powerStateForClaim(claim, name string, lines ...string) string {
	claim = "baremetal_server_claim." + claim
	return acctest.Resource("power_state", name, append([]string{"server_name = " + claim + ".server_name", "claim_id = " + claim + ".id"}, lines...)...)
}

func TestImport_GeneratesAConfigurationThatAppliesWithNoWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, bmcsim.Options{OS: bmcsim.OSSharedPort})
	bmcs := r.AddMany(3)
	r.declared["n1"] = []string{`labels = { rack = "r1" }`, `metadata = { note = "$${a} \"b\"" }`, `taints = [{ key = "db" }]`, `revision = "3"`}
	r.configureWithServers(
		r.claim("db", bootRevision("v7"), `selector = { match_labels = { rack = "r1" }, min_cpu_cores = 2 }`, `tolerations = ["db"]`,
			fmt.Sprintf(`ready_check = { port = %d, timeout = "1h" }`, r.Sim.OSPort()), `power_timeout = "90s"`, `on_release = "quarantine"`),
		r.claimByName("n2", `power = "ignore"`), powerStateForClaim("n2", "held", `power = "on"`, bootRevision("1")),
	).Apply().OK()
	settings := r.claims()[0].Settings

	r.Sim.ResetRecord()
	w := r.newWorkspace(importBlock("baremetal_server.n1", "n1"), importBlock(dbClaim, "db"), importBlock("baremetal_server_claim.n2", "n2"),
		importBlock("baremetal_power_state.held", "n2"), importBlock("baremetal_power_state.free", "n3"),
		importBlock("baremetal_power_state.direct", bmcs[2].Address()))
	w.Plan("-generate-config-out=generated.tf").Plans(dbClaim, "update").Plans("baremetal_server.n1", "import")
	w.Apply().Quiet()
	w.Plan().Empty().Quiet()
	for _, b := range bmcs {
		wantWrites(t, b)
	}

	generated, err := os.ReadFile(filepath.Join(w.Dir, "generated.tf"))
	for _, want := range []string{`"1m30s"`, `"1h"`, `"2m"`, `"quarantine"`, `revision = "v7"`} {
		if err != nil || !strings.Contains(strings.Join(strings.Fields(string(generated)), " "), want) {
			t.Errorf("want %s in the generated configuration, got %v:\n%s", want, err, generated)
		}
	}
	settings.ServerName = "n1"
	if got := r.claims()[0].Settings; toJSON(t, got) != toJSON(t, settings) {
		t.Errorf("the import changed the settings to %s, from %s", toJSON(t, got), toJSON(t, settings))
	}
	if state := w.State(dbClaim); state["provisioned"] != true || state["boot_revision"] != "v7" {
		t.Errorf("the imported claim has forgotten its boot: %v", state)
	}
}

func TestImport_TakesThePowerFromTheFormerWorkspace(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		r := newRig(t, bmcsim.Options{})
		r.On(place)
		bmcs := r.AddMany(2)
		config := func(power string, more ...string) []string {
			return append([]string{
				acctest.Claim("db", `server_name = "n1"`, bootPXE, fmt.Sprintf("power = %q", power)),
				acctest.Claim("web", `server_name = "n2"`, `power = "ignore"`),
				powerStateForClaim("web", "web", fmt.Sprintf("power = %q", power), `on_destroy = "power_off"`),
			}, more...)
		}
		r.Register()
		former := r.newWorkspace(config("on")...)
		former.Apply().OK()
		reconfigure := func(w *acctest.Workspace, resources []string) *acctest.Workspace {
			return w.Config(append(resources, r.Provider())...)
		}
		reconfigure(former, config("off")).Plan().OK()

		r.Sim.ResetRecord()
		next := r.newWorkspace(config("on", importBlock(dbClaim, "db"), importBlock("baremetal_server_claim.web", "web"), importBlock("baremetal_power_state.web", "n2"))...)
		next.Apply().OK()

		former.Apply("tfplan").Fails("Another workspace owns the claim")
		reconfigure(former, config("off", powerStateForClaim("web", "new", `power = "off"`))).Apply().Fails("has since been imported")
		reconfigure(former, config("off")).Destroy().OK().Warns("only removed from the state")
		r.wantHolders(map[string]string{"n1": "db", "n2": "web"})
		for _, b := range bmcs {
			wantWrites(t, b)
		}

		reconfigure(next, config("off")).Apply().OK()
		for _, b := range bmcs {
			r.wantPower(b, bmcsim.Off)
		}
	})
}

func TestImport_SaysWhyItCannot(t *testing.T) {
	t.Parallel()
	r, _ := newSingleServerRig(t)
	r.configureClaim().Apply().OK()
	if err := r.DB().Claims.Create(t.Context(), &store.Claim{Name: "half", ID: "HALF"}); err != nil {
		t.Fatal(err)
	}
	result := r.newWorkspace(
		importBlock("baremetal_server.a", "n9"), importBlock("baremetal_server_claim.b", "absent"), importBlock("baremetal_server_claim.c", "half"),
		importBlock("baremetal_power_state.d", "n1"), importBlock("baremetal_power_state.e", "redfish://root:hunter2@127.0.0.1"),
	).Plan("-generate-config-out=generated.tf")
	result.Fails("o server n9 is registered", `no claim "absent"`, "apply the resource without importing it", `power = "ignore"`, "password")
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
