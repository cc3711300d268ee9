package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

func dataSource(kind, name string, lines ...string) string {
	return acctest.Block(fmt.Sprintf(`data "baremetal_%s" %q`, kind, name), lines...)
}

func TestDataSources_ReadRealCaptures(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	config := []string{lab.Provider()}
	for _, name := range []string{"dell-r750-idrac9", "supermicro-sys-821ge", "hpe-dl385-gen10plus-ilo5"} {
		b := lab.Add(name, bmcsim.Machine{Capture: simtest.Capture(t, name)})
		config = append(config, acctest.Server(b), dataSource("inventory", name, bmcAt(b.Address())),
			dataSource("health", name, "server_name = baremetal_server."+name+".name"))
	}
	blank := lab.Add("blank", bmcsim.Machine{Capture: simtest.Capture(t, "openbmc-stock")})
	rolledUp := lab.Add("rolled-up", bmcsim.Machine{Capture: simtest.Capture(t, "nvidia-gb200-openbmc")})
	config = append(config, dataSource("health", "rolled_up", bmcAt(rolledUp.Address())))
	w := acctest.NewWorkspace(t).Config(append(config, dataSource("inventory", "blank", bmcAt(blank.Address())))...)
	w.Apply().Quiet()

	for _, b := range lab.Sim.BMCs()[:3] {
		want := simtest.Expected(t, b.Name())
		for _, kind := range []string{"baremetal_server.", "data.baremetal_inventory."} {
			wantFields(t, w, kind+b.Name(), fields{
				"hardware.manufacturer": *want.Manufacturer, "hardware.model": *want.Model, "hardware.serial_number": *want.SerialNumber,
				"hardware.cpu_sockets": *want.CPUSockets, "hardware.cpu_cores": *want.CPUCores, "hardware.memory_gib": *want.MemoryGiB,
				"hardware.drives.#": *want.Drives, "hardware.gpus.#": *want.GPUs, "hardware.macs": want.MACs,
				"hardware.bios_version": *want.BIOSVersion, "hardware.bmc_version": *want.BMCVersion,
			})
		}
		wantFields(t, w, "data.baremetal_health."+b.Name(), fields{"reachable": true, "power_state": "on", "health": want.Health, "healthy": want.Health == "ok"})
		wantWrites(t, b)
	}
	if problems, _ := w.State("data.baremetal_health.hpe-dl385-gen10plus-ilo5")["problems"].([]any); len(problems) == 0 {
		t.Error("the critical machine has no problems")
	}
	wantFields(t, w, "baremetal_server.dell-r750-idrac9", fields{"hardware.sku": "F54P1G3"})
	wantFields(t, w, "data.baremetal_health.rolled_up", fields{"health": "ok", "healthy": false})
	wantFields(t, w, "data.baremetal_inventory.blank", fields{
		"hardware.cpu_cores": nil, "hardware.memory_gib": nil, "hardware.serial_number": nil, "hardware.sku": nil,
		"hardware.macs": nil, "hardware.drives": nil, "hardware.gpus": nil,
	})
}

func TestDataSources_ReadLiveNotFromTheStore(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Power: bmcsim.On})
	acctest.NewWorkspace(t).Config(lab.Provider(), lab.Servers()).Apply().OK()
	version := lab.Record("n1").Version()
	b.SetMemoryGiB(512)
	b.SetHealth(bmcsim.Warning)
	hiding := lab.Add("hiding", bmcsim.Machine{Faults: bmcsim.Faults{HidesFailedDrive: true}})
	hiding.Remove(bmcsim.ManagerPath + "/LogServices/SEL/Entries")

	w := acctest.NewWorkspace(t).Config(lab.Provider(), dataSource("inventory", "n1", `server_name = "n1"`), dataSource("health", "n1", `server_name = "n1"`),
		dataSource("health", "hiding", bmcAt(hiding.Address())))
	w.Apply().Quiet()
	wantFields(t, w, "data.baremetal_health.hiding", fields{
		"health": "ok", "healthy": false, "problems.0": `Drive "Disk1" (serial number DSK0001) reports critical health.`, "events": nil,
	})
	wantFields(t, w, "data.baremetal_inventory.n1", fields{"hardware.memory_gib": 512})
	wantFields(t, w, "data.baremetal_health.n1", fields{"health": "warning", "healthy": false, "events.0.severity": "warning"})
	for _, list := range []string{"problems", "sensors", "events"} {
		if got := fmt.Sprint(w.State("data.baremetal_health.n1")[list]); !strings.Contains(got, "Fan 1") {
			t.Errorf("%s does not name the fan: %s", list, got)
		}
	}
	if lab.Record("n1").Version() != version {
		t.Error("a data source wrote to the store")
	}
}

func TestDataSources_NameWhatTheyCannotRead(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	b := lab.Add("n1", bmcsim.Machine{Faults: bmcsim.Faults{Dead: true}})
	acctest.NewWorkspace(t).Config(lab.Provider(), dataSource("inventory", "dead", bmcAt(b.Address())), dataSource("health", "typo", `server_name = "n9"`)).
		Plan().Fails("unreachable", b.Address(), "No server n9 is registered")
}

func TestHealth_DeadBMCFailsACheckNotTheApply(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	config := []string{lab.Provider(`request_timeout = "500ms"`)}
	for name, faults := range map[string]bmcsim.Faults{"dead": {Dead: true}, "hangs": {Hangs: true}} {
		b := lab.Add(name, bmcsim.Machine{Faults: faults})
		config = append(config, dataSource("health", name, bmcAt(b.Address())), acctest.Block(fmt.Sprintf("check %q", name), acctest.Block("assert",
			"condition = data.baremetal_health."+name+".healthy", `error_message = join(" ", data.baremetal_health.`+name+".problems)")))
	}
	w := acctest.NewWorkspace(t).Config(config...)
	result := w.Apply().OK()
	for _, b := range lab.Sim.BMCs() {
		result.Warns("Check block assertion failed", b.Address())
		wantFields(t, w, "data.baremetal_health."+b.Name(),
			fields{"reachable": false, "healthy": false, "health": "unknown", "power_state": "unknown", "sensors": nil, "events": nil})
	}
}

func TestServers_ListsFromTheStoreAlone(t *testing.T) {
	t.Parallel()
	lab := acctest.NewLab(t, bmcsim.Options{})
	acctest.NewWorkspace(t).Config(lab.Provider(`workspace = "team-a"`),
		acctest.Server(lab.Add("c", bmcsim.Machine{MemoryGiB: 512}), `labels = { rack = "r2", gpu = "a100" }`),
		acctest.Server(lab.Add("a", bmcsim.Machine{}), `labels = { rack = "r1" }`),
		acctest.Server(lab.Add("b", bmcsim.Machine{}), `labels = { rack = "r2" }`),
		acctest.Claim("db", `server_name = baremetal_server.a.name`, `boot = { device = "pxe" }`)).Apply().OK()
	editRecord(t, lab, "b", func(s *store.Server) { s.Quarantine = &store.Quarantine{Reason: "a bad DIMM"} })
	lab.Sim.ResetRecord()

	cases := []struct{ filter, names string }{
		{``, "[a b c]"},
		{`phase = "available"`, "[c]"},
		{`phase = "reserved"`, "[a]"},
		{`phase = "quarantined"`, "[b]"},
		{`selector = { match_labels = { rack = "r2" } }`, "[b c]"},
		{`selector = { label_query = "rack in (r1,r2),!gpu" }`, "[a b]"},
		{`selector = { min_memory_gib = 256 }`, "[c]"},
		{`selector = { min_gpus = 1 }`, "[]"},
	}
	config := []string{lab.Provider()}
	for i, c := range cases {
		config = append(config, dataSource("servers", fmt.Sprint("s", i), c.filter))
	}
	w := acctest.NewWorkspace(t).Config(config...)
	w.Apply().Quiet()
	for i, c := range cases {
		wantFields(t, w, fmt.Sprint("data.baremetal_servers.s", i), fields{"names": c.names})
	}
	wantFields(t, w, "data.baremetal_servers.s0", fields{
		"servers.0.claimed_by": "db", "servers.0.events.0.kind": "bound", "servers.0.events.1.kind": "booted",
		"servers.0.events.1.claim": "db", "servers.0.events.1.workspace": "team-a",
		"servers.1.quarantine_reason": "a bad DIMM", "servers.2.labels.gpu": "a100", "servers.2.hardware.memory_gib": 512,
	})
	for _, b := range lab.Sim.BMCs() {
		if n := b.Connections(); n != 0 {
			t.Errorf("%s got %d connections", b.Name(), n)
		}
	}
}
