package examples_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// example says what a folder needs, and what applying it must do to the machines.
type example struct {
	// needs is the oldest Terraform that runs it, such as "1.14", if not every Terraform and OpenTofu does.
	needs string
	// registers means that it registers its own servers; the others find the room registered.
	registers bool
	// apart means that another row's steps, a test of its own or `make demo-lab` run it.
	apart bool
	// boots counts the boots by device.
	boots map[string]int
	// stays counts the machines that are still on after the destroy.
	stays int
	// before prepares the room, and after goes on from the first apply.
	before, after func(*testing.T, *room)
}

var examples = map[string]example{
	"provider":                           {},
	"quickstart":                         {registers: true, boots: map[string]int{"Pxe": 1}},
	"resources/baremetal_server":         {registers: true, after: registered("r1-n1")},
	"resources/baremetal_server_set":     {registers: true, after: registered("r1-n2")},
	"resources/baremetal_server_claim":   {boots: map[string]int{"Pxe": 1}},
	"resources/baremetal_power_state":    {boots: map[string]int{"Pxe": 1, "disk": 1}},
	"functions/parse_hardware_csv":       {registers: true, boots: map[string]int{"Pxe": 3}, before: cabledAsInTheFile, after: keepsPasswordsOut},
	"functions/version_skew":             {registers: true, after: refusesSkew},
	"guides/hcp-terraform":               {needs: "1.10", boots: map[string]int{"Pxe": 1}},
	"guides/import":                      {registers: true, before: claimedElsewhere},
	"resources/baremetal_server_pool":    {boots: map[string]int{"Pxe": 4}},
	"guides/cluster":                     {boots: map[string]int{"Pxe": 7}, after: upgradesByOneMinor},
	"guides/cluster-from-iso":            {boots: map[string]int{"Cd": 5}, before: withInstallDisks, after: handsEachNodeToTalos},
	"guides/network-boot":                {boots: map[string]int{"Pxe": 1}, before: bootServiceIsDown, after: reinstallsFromTheNetwork},
	"guides/adopting":                    {registers: true, stays: 8, before: mostlyRunning, after: rotatesPasswords},
	"guides/operating-pools":             {boots: map[string]int{"Pxe": 4}, after: triesACanary},
	"guides/firmware":                    {boots: map[string]int{"BiosSetup": 3, "Pxe": 3}, before: withFirmware, after: repairsDrift},
	"guides/replacing":                   {registers: true, boots: map[string]int{"Pxe": 3}, after: replacesAndRepairs},
	"guides/sharing/inventory":           {registers: true, before: mlHasItsOwnPassword, after: teamsClaim},
	"demo-lab":                           {apart: true},
	"guides/getting-started":             {apart: true},
	"guides/webhook":                     {apart: true},
	"guides/kubernetes-upgrade":          {apart: true},
	"guides/lab":                         {apart: true},
	"guides/sharing/team":                {apart: true},
	"guides/testing-modules":             {apart: true},
	"guides/testing-modules/tests/fleet": {apart: true},
	"data-sources/baremetal_inventory":   {after: outputs("macs", ":")},
	"data-sources/baremetal_bios":        {after: outputs("sriov", `{"SriovGlobalEnable":"Disabled"}`)},
	"data-sources/baremetal_firmware":    {after: outputs("versions", `"r1-n2":{"BIOS":"2.10.1"`)},
	"data-sources/baremetal_servers":     {after: outputs("free_in_r1", `["r1-n1","r1-n2","r1-n3"]`)},
	"actions/baremetal_power_cycle":      {needs: "1.14", boots: map[string]int{"Pxe": 2}, after: restartsOneMember},
	"actions/baremetal_identify":         {needs: "1.14", after: lightsUp},
	"actions/baremetal_wipe":             {needs: "1.14", before: withAgent, after: wipesOnInvoke},
	"guides/cloud-image":                 {boots: map[string]int{"Cd": 3, "disk": 3}, before: withCloudImage, after: installedWithKey},
	"guides/wiping":                      {registers: true, boots: map[string]int{"Pxe": 1}, before: withAgent, after: wipesOnDestroy},
	"guides/cloud-init": {boots: map[string]int{"Cd": 3}, before: withImageAndMetadata, after: readSeeds("cidata", map[string][]string{
		"user-data": {`["` + sshKey + `"]`, "NAME in rack r"}, "meta-data": {"local-hostname: NAME"}, "network-config": {"ADDRESS/24"},
	})},
	"guides/kickstart": {boots: map[string]int{"Cd": 1, "disk": 1}, before: withInstallerThatPowersOff, after: readSeeds("OEMDRV", map[string][]string{
		"ks.cfg": {`"` + sshKey + `"`, "--hostname=NAME", "--ip=ADDRESS", "--only-use=DISK"},
	})},
	"guides/talos": {needs: "1.11", boots: map[string]int{"Cd": 2}, before: withTalosPatch, after: readSeeds("cidata", map[string][]string{
		"user-data": {`disk: "DISK"`}, "meta-data": {`hostname: "NAME"`},
	})},
	"guides/ubuntu-autoinstall": {boots: map[string]int{"Cd": 2, "disk": 2}, before: withInstallerThatPowersOff, after: readSeeds("cidata", map[string][]string{
		"user-data": {`["` + sshKey + `"]`, `hostname: "NAME"`, `path: "DISK"`}, "network-config": {"ADDRESS/24"},
	})},
	"data-sources/baremetal_health": {after: func(_ *testing.T, r *room) {
		r.machine("r1-n1").SetHealth(bmcsim.Critical)
		r.workspace.Plan().OK().Warns("r1-n1 is not healthy", "Fan 1")
	}},
}

func TestExamples_AreAllListed(t *testing.T) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if _, listed := examples[filepath.Dir(path)]; strings.HasSuffix(path, ".tf") && !listed {
			t.Errorf("no test runs %s", path)
		}
		if _, listed := queries[filepath.Dir(path)]; strings.HasSuffix(path, ".tfquery.hcl") && !listed {
			t.Errorf("no test runs the query %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestExamples_ApplyAndDestroy(t *testing.T) {
	for dir, example := range examples {
		if example.apart {
			continue
		}
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			if example.needs != "" {
				acctest.RequireTerraform(t, example.needs)
			}
			r := newRoom(t)
			if !example.registers {
				r.register()
			}
			r.load(os.DirFS(dir))
			if example.before != nil {
				example.before(t, r)
			}

			r.workspace.Apply().OK()
			boots := map[string]int{}
			for _, b := range r.Sim.BMCs() {
				for _, device := range simtest.Boots(b) {
					boots[device]++
				}
			}
			if fmt.Sprint(boots) != fmt.Sprint(example.boots) {
				t.Errorf("the machines booted %v, want %v", boots, example.boots)
			}
			r.workspace.Plan().Empty().Quiet()
			if example.after != nil {
				example.after(t, r)
			}

			r.workspace.Destroy().OK()
			on := slices.DeleteFunc(r.Sim.BMCs(), func(b *bmcsim.BMC) bool { return b.Power() == bmcsim.Off })
			if held := r.Holders(); len(on) != example.stays || len(held) != 0 {
				t.Errorf("after the destroy %d machines are on, want %d, and these are held: %v", len(on), example.stays, held)
			}
		})
	}
}

func registered(name string) func(*testing.T, *room) {
	return func(t *testing.T, r *room) {
		if r.Record(name) == nil {
			t.Errorf("%s is not in the store", name)
		}
	}
}

func outputs(name, part string) func(*testing.T, *room) {
	return func(t *testing.T, r *room) {
		if got := r.workspace.Run("output", "-json", name).OK().Stdout; !strings.Contains(got, part) {
			t.Errorf("output %s is %s, want %s in it", name, got, part)
		}
	}
}

func refusesSkew(_ *testing.T, r *room) {
	r.workspace.Plan(`-var=versions={ worker = "1.30", control_planes = ["1.34.1"] }`).Fails("Invalid value for variable", "1.31 to 1.34 would pass")
}

// claimedElsewhere has another workspace register r1-n1, claim it and power it on.
func claimedElsewhere(t *testing.T, r *room) {
	acctest.NewWorkspace(t).Config(r.Provider(), acctest.Server(r.machine("r1-n1")),
		acctest.Claim("db", `power = "ignore"`, "server_name = baremetal_server.r1-n1.name"),
		acctest.Resource("power_state", "db", `power = "on"`, `server_name = "r1-n1"`, "claim_id = baremetal_server_claim.db.id"),
	).Apply().OK()
	r.Sim.ResetRecord()
}
