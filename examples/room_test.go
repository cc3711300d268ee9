package examples_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// room is the machines that the examples speak of: r1-n1 to r3-n3, of which each rack's n3 is for control planes.
type room struct {
	*acctest.Lab
	t         *testing.T
	workspace *acctest.Workspace
}

func newRoom(t *testing.T) *room { return newRoomWith(t, bmcsim.Options{}) }

func newRoomWith(t *testing.T, options bmcsim.Options) *room {
	options.OS = bmcsim.OSSharedPort
	r := &room{Lab: acctest.NewLab(t, options), t: t, workspace: acctest.NewWorkspace(t)}
	for i := range 9 {
		r.Add(fmt.Sprintf("r%d-n%d", i/3+1, i%3+1), bmcsim.Machine{MemoryGiB: 256, Model: "PowerEdge R750"})
	}
	return r
}

func (r *room) machine(name string) *bmcsim.BMC {
	bmcs := r.Sim.BMCs()
	return bmcs[slices.IndexFunc(bmcs, func(b *bmcsim.BMC) bool { return b.Name() == name })]
}

func labelsOf(b *bmcsim.BMC) map[string]string {
	rack, node, _ := strings.Cut(b.Name(), "-")
	if node == "n3" {
		return map[string]string{"rack": rack, "role": "control-plane"}
	}
	return map[string]string{"rack": rack, "role": "worker"}
}

func (r *room) json(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		r.t.Fatal(err)
	}
	return string(text)
}

func (r *room) register() {
	r.RegisterWith(func(_ int, name string) map[string]string { return labelsOf(r.machine(name)) })
}

var (
	storeLine = regexp.MustCompile(`(?m)^(\s*store\s*=\s*)".*"$`)
	portValue = regexp.MustCompile(`\b(port\s*=\s*)\d+`)
)

// load copies an example into the workspace, pointed at the room: its example.com names, ports and store.
func (r *room) load(example fs.FS) {
	names := []string{"10.20.3.0/24", "127.0.0.0/8"}
	servers := map[string]any{}
	for _, b := range r.Sim.BMCs() {
		names = append(names, "bmc-"+b.Name()+".example.com", strings.TrimPrefix(b.URL(), "https://"), b.Name()+".example.com", b.Host())
		servers[b.Name()] = map[string]any{"address": b.Address(), "host": b.Host(), "labels": labelsOf(b)}
	}
	var all string
	err := fs.WalkDir(example, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		raw, err := fs.ReadFile(example, path)
		text := strings.NewReplacer(names...).Replace(string(raw))
		text = storeLine.ReplaceAllString(text, fmt.Sprintf("${1}%q", r.Store))
		text = portValue.ReplaceAllString(text, fmt.Sprintf("${1}%d", r.Sim.OSPort()))
		r.workspace.File(path, text)
		all += text
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	if !strings.Contains(all, "required_providers") {
		r.workspace.File("required.tf", acctest.RequiredProviders)
	}
	if !strings.Contains(all, `provider "baremetal"`) {
		r.workspace.File("lab.tf", r.Provider())
	}
	r.workspace.File("bmc-ca.pem", r.Sim.CACertPEM())
	r.workspace.Env = append(r.workspace.Env,
		"TF_VAR_servers="+r.json(servers), "TF_VAR_bmc_username="+r.Sim.Username(), "TF_VAR_bmc_password="+r.Sim.Password(),
		"TF_VAR_bmc_ca_cert_pem="+r.Sim.CACertPEM(), fmt.Sprint("TF_VAR_os_port=", r.Sim.OSPort()))
}
