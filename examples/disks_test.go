package examples_test

import (
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func withAgent(_ *testing.T, r *room) {
	r.workspace.File("baremetal-agent.iso", string(simtest.AgentISO(simtest.AgentVersion)))
	r.workspace.Env = append(r.workspace.Env, "BAREMETAL_AGENT_IMAGE=baremetal-agent.iso")
}

func withCloudImage(t *testing.T, r *room) {
	withAgent(t, r)
	r.workspace.File("debian-13-generic-amd64.qcow2", string(simtest.DiskImage("debian")))
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_ssh_key="+sshKey+"\n")
}

func wantDisks(t *testing.T, b *bmcsim.BMC, want ...bmcsim.Content) {
	t.Helper()
	if got := simtest.Contents(b); !slices.Equal(got, want) {
		t.Errorf("%s has the disks %q, want %q", b.Name(), got, want)
	}
}

func installedWithKey(t *testing.T, r *room) {
	readSeeds("cidata", map[string][]string{"user-data": {`["` + sshKey + `"]`}, "meta-data": {"local-hostname: NAME"}})(t, r)
	for name := range r.Holders() {
		wantDisks(t, r.machine(name), bmcsim.Installed, bmcsim.OldData)
	}
}

func wipesOnDestroy(t *testing.T, r *room) {
	r.workspace.Apply("-refresh-only").OK()
	if r.workspace.State("baremetal_server.db")["needs_wipe"] != true {
		t.Error("the server runs, and does not need a wipe")
	}
	r.workspace.Destroy("-target=baremetal_server_claim.db").Warns("This change wipes servers", "r1-n1")
	wantDisks(t, r.machine("r1-n1"), bmcsim.Wiped, bmcsim.Wiped)
}

func wipesOnInvoke(t *testing.T, r *room) {
	r.workspace.Apply("-invoke=action.baremetal_wipe.returned").Warns("This action wipes a server", "r2-n1")
	wantDisks(t, r.machine("r2-n1"), bmcsim.Wiped, bmcsim.Wiped)
	wantDisks(t, r.machine("r2-n2"), bmcsim.OldData, bmcsim.OldData)
}
