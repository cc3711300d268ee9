package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func TestHealth_NamesFailingPartsAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.claim("db", "n2", store.ReleasePowerOff)
	r.editServer("n1", func(s *store.Server) { s.Declared.Labels["rack"] = "r2" })
	r.run("health", "--insecure").ends(0, "n2 db provisioned on ok", "4 servers: 4 healthy, 0 unhealthy.")
	r.bmcs[1].SetHealth(bmcsim.Critical)
	r.bmcs[2].SetFaults(bmcsim.Faults{Dead: true})
	r.bmcs[3].SetPassword("another")

	metrics := filepath.Join(t.TempDir(), "fleet.prom")
	r.WritesNothing(func() {
		shown := r.run("health", "--insecure", "--unhealthy", "--prometheus", metrics).ends(3, "n2 db provisioned on critical - Fan",
			"n3 - available unknown unreachable", "could not log in", "4 servers: 1 healthy, 3 unhealthy (2 unreachable, 1 critical).")
		equal(t, "the healthy server is listed", strings.Contains(shown.stdout, "\nn1 "), false)
	})
	text, err := os.ReadFile(metrics)
	must(t, err)
	outcome{t: t, stdout: string(text)}.ends(0, `baremetal_server_unhealthy{server="n1"} 0`, `baremetal_server_unhealthy{server="n2"} 1`,
		`baremetal_server_health{server="n2",health="critical"} 1`, `baremetal_server_reachable{server="n3"} 0`, `baremetal_server_powered_on{server="n2"} 1`)
	for _, b := range r.bmcs {
		equal(t, b.Name()+"'s writes and open sessions", len(b.Writes())+b.OpenSessions(), 0)
	}

	var views []healthView
	must(t, json.Unmarshal([]byte(r.run("health", "--insecure", "--json").ends(3).stdout), &views))
	equal(t, "unhealthy", []bool{views[0].Unhealthy, views[1].Unhealthy, views[2].Unhealthy, views[3].Unhealthy}, []bool{false, true, true, true})

	r.Sim.ResetRecord()
	r.run("health", "--insecure", "--selector", "rack in (r2)").ends(0, "1 server: 1 healthy")
	equal(t, "requests to a server that was not selected", r.bmcs[1].RequestCount(), 0)
	r.run("health", "--selector", "rack=r2").ends(3, "use --ca-file FILE here")
}

func TestMaintenance_ShowsInEveryList(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.claim("db", "n1", store.ReleasePowerOff)
	r.editServer("n1", func(s *store.Server) { s.Declared.Maintenance = "new fan\x1b[2J" })
	for _, args := range [][]string{{"servers"}, {"status", "--busy"}, {"health", "--insecure"}} {
		r.run(args...).ends(0, `maintenance: new fan\x1b[2J`)
		r.run(append(args, "--json")...).ends(0, `"maintenance": "new fan\u001b[2J"`)
	}
	r.run("health", "--insecure", "--prometheus", "-").ends(0, `baremetal_server_maintenance{server="n1"} 1`)
}

func TestHealth_RefusesMistakesBeforeItAsksABMC(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.Sim.ResetRecord()
	r.run("health", "--selector", "rack=r9").ends(1, "matches no server, of 1")
	r.run("health", "--selector", "rack in").ends(2, "Write it like")
	r.run("health", "--selector=").ends(2, "it is empty")
	r.run("health", "--parallel", "0").ends(2, "from 1 to 1024")
	r.run("health", "--prometheus", "fleet.db").ends(2, "end in .prom")
	r.run("health", "--prometheus", "-", "--json").ends(2, "only the metrics")
	delete(r.env, "BAREMETAL_PASSWORD")
	r.run("health").ends(1, "BAREMETAL_PASSWORD")
	equal(t, "BMC requests", r.bmcs[0].RequestCount(), 0)
}

func TestHealth_TextStaysTextInMetrics(t *testing.T) {
	t.Parallel()
	claim := "a\"} 1\nb\\\xff"
	text := healthMetrics([]healthView{{Name: "n1", ClaimedBy: &claim, State: store.StateReserved, Power: hardware.PowerUnknown}}, time.Now())
	outcome{t: t, stdout: string(text)}.ends(0, `baremetal_server_info{server="n1",claim="a\"} 1\\nb\\`+"\ufffd"+`",state="reserved"} 1`)
	equal(t, "an unknown power state has a sample", strings.Contains(string(text), "powered_on{"), false)
}
