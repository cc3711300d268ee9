package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	powerstate "github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// workspace applies through package fleet and keeps what Terraform's state would, at a fraction of the cost.
// The provider's tests recover from the real thing.
type workspace struct {
	*rig
	servers map[string]inventory.Registration
	pools   map[string]plan.ClaimStatus
	powers  map[string]powerstate.Settings
}

// restoreRig has the workspace inv, which registers n1 to n3 and not yet n4, and the workspaces a and b.
type restoreRig struct {
	*rig
	inv, a, b *workspace
	backup    string
}

func newRestoreRig(t *testing.T) *restoreRig {
	r := &restoreRig{rig: newRig(t, 0)}
	r.bmcs = r.AddMany(4)
	for _, w := range []**workspace{&r.inv, &r.a, &r.b} {
		*w = &workspace{r.rig, map[string]inventory.Registration{}, map[string]plan.ClaimStatus{}, map[string]powerstate.Settings{}}
	}
	for _, b := range r.bmcs[:3] {
		r.inv.register(b.Name(), b)
	}
	return r
}

func (r *restoreRig) backUp() {
	r.backup = filepath.Join(r.t.TempDir(), "fleet.json")
	r.run("export", r.backup).ends(0)
}

func (r *restoreRig) restore() {
	r.On(teststores.SQLite(r.t))
	r.run("import", r.backup).ends(0)
	r.fleet = r.workspace()
}

// summary describes each server and claim in the store.
func (r *rig) summary() map[string]string {
	all := map[string]string{}
	for _, record := range r.RawRecords() {
		var s store.Server
		var c store.Claim
		if record.Kind == store.KindClaim {
			must(r.t, json.Unmarshal(record.Data, &c))
			all[c.Name] = fmt.Sprint(c.Members)
		}
		if record.Kind == store.KindServer {
			must(r.t, json.Unmarshal(record.Data, &s))
			all[s.Name] = string(s.State)
			if b := s.Binding; b != nil {
				all[s.Name] = b.ClaimName
				if b.Install != nil {
					all[s.Name] += " at " + *b.Install.Revision
				}
			}
			if s.Declared.Cordoned {
				all[s.Name] += ", cordoned"
			}
		}
	}
	return all
}

func (w *workspace) register(name string, b *bmcsim.BMC) {
	var err error
	w.servers[name], err = w.fleet.RegisterServer(w.t.Context(), name, store.Declared{Address: b.Address(), Credentials: "default", Labels: map[string]string{"name": name}})
	must(w.t, err)
}

func (w *workspace) cordon(name string) {
	server := w.servers[name]
	after := server.Record.Declared
	after.Cordoned = true
	var err error
	w.servers[name], err = w.fleet.UpdateServer(w.t.Context(), server.Ref, server.Record.Declared, after, false, &problem.Warnings{})
	must(w.t, err)
}

func (w *workspace) unregister(name string) {
	must(w.t, w.fleet.UnregisterServer(w.t.Context(), w.servers[name].Ref, &problem.Warnings{}))
	delete(w.servers, name)
}

// pool makes or changes a pool, and adds its members one by one so that their order is known.
func (w *workspace) pool(name, revision string, members ...string) {
	want := settings("", store.ReleasePowerOff)
	want.Boot.Revision, want.WaitForCapacity = revision, 0
	for n := min(len(members), len(w.pools[name].Members)+1); n <= len(members); n++ {
		if want.Replicas = n; n > 0 {
			want.Selector.MatchLabels = map[string]string{"name": members[n-1]}
		}
		w.apply(name, want)
	}
}

func (w *workspace) apply(name string, want store.Settings) {
	var err error
	if prior, exists := w.pools[name]; exists {
		w.pools[name], err = w.fleet.UpdateClaim(w.t.Context(), prior, want, &problem.Warnings{})
	} else {
		w.pools[name], err = w.fleet.CreateClaim(w.t.Context(), name, true, want, &problem.Warnings{})
	}
	must(w.t, err)
}

func (w *workspace) claimIgnoringPower(name, server string) {
	want := settings(server, store.ReleasePowerOff)
	want.Power, want.Boot = store.PowerIgnore, nil
	w.apply(name, want)
}

// importPool is a run of the provider of its own, since the power states of the same run would follow the import.
func (w *workspace) importPool(name string) {
	others := w.fleet
	defer func() { w.fleet = others }()
	w.fleet = w.workspace()
	found, err := w.fleet.FindClaim(w.t.Context(), name, true)
	must(w.t, err)
	w.pools[name] = plan.ClaimStatus{Ref: found.Ref, Settings: found.Settings}
	w.refresh()
	w.apply(name, found.Settings)
}

// restart invokes the baremetal_power_cycle action on a claim's first member.
func (w *workspace) restart(name string) {
	claim := w.pools[name]
	access := powerstate.Access{Subject: powerstate.Subject{ServerName: claim.Members[0].Name}, ClaimID: claim.Ref.ID}
	must(w.t, w.fleet.PowerCycle(w.t.Context(), access, claim.Settings.PowerWaits, func(string) {}, &problem.Warnings{}))
}

func (w *workspace) destroy(name string) {
	must(w.t, w.fleet.ReleaseClaim(w.t.Context(), w.pools[name], &problem.Warnings{}))
	delete(w.pools, name)
}

func (w *workspace) quarantine(server string) {
	w.apply("brief", settings(server, store.ReleaseQuarantine))
	w.destroy("brief")
}

// boot gives the member of a claim that ignores power its first boot, through a power state.
func (w *workspace) boot(claim plan.ClaimStatus, revision string) {
	name := claim.Members[0].Name
	want := powerstate.Settings{
		Access: powerstate.Access{Subject: powerstate.Subject{ServerName: name}, ClaimID: claim.Ref.ID}, Power: store.PowerOn,
		PowerWaits: claim.Settings.PowerWaits, Boot: &store.Boot{Device: hardware.BootPXE, Revision: revision},
	}
	status, err := w.fleet.CreatePowerState(w.t.Context(), want, &problem.Warnings{})
	must(w.t, err)
	want.Grant = status.Grant
	w.powers[name] = want
}

// plan fails as a refresh would, and names the resources that would be changed.
func (w *workspace) plan() (changes []string, err error) {
	ctx, warnings := w.t.Context(), &problem.Warnings{}
	for name, server := range w.servers {
		now, refreshErr := w.fleet.ObserveServer(ctx, server.Ref, 0, warnings)
		if err = errors.Join(err, refreshErr); refreshErr == nil && fmt.Sprint(now.Record.Declared) != fmt.Sprint(server.Record.Declared) {
			changes = append(changes, name)
		}
	}
	for name, prior := range w.pools {
		now, refreshErr := w.fleet.ObserveClaim(ctx, prior, 0, warnings)
		if err = errors.Join(err, refreshErr); refreshErr == nil && (!now.Settings.Equal(prior.Settings) || !plan.Update(now, prior.Settings).Empty()) {
			changes = append(changes, name)
		}
	}
	for name, want := range w.powers {
		now, refreshErr := w.fleet.ObservePowerState(ctx, want, powerstate.Status{}, 0, warnings)
		if err = errors.Join(err, refreshErr); refreshErr == nil && (now.Revoked || now.NeedsBoot(want.Boot)) {
			changes = append(changes, name)
		}
	}
	return changes, err
}

// refresh brings what has happened to the workspace's resources into its state.
func (w *workspace) refresh() {
	for name, server := range w.servers {
		var err error
		w.servers[name], err = w.fleet.ObserveServer(w.t.Context(), server.Ref, 0, &problem.Warnings{})
		must(w.t, err)
	}
	for name, prior := range w.pools {
		var err error
		w.pools[name], err = w.fleet.ObserveClaim(w.t.Context(), prior, 0, &problem.Warnings{})
		must(w.t, err)
	}
	for name, want := range w.powers {
		now, err := w.fleet.ObservePowerState(w.t.Context(), want, powerstate.Status{}, 0, &problem.Warnings{})
		must(w.t, err)
		want.Grant = now.Grant
		w.powers[name] = want
	}
}

type object = map[string]any

// resources is in the order of a state file: by type, then by name.
func (w *workspace) resources() (all []object) {
	add := func(kind, name, storeID string, checkpoint store.Checkpoint, attributes object) {
		attributes["store_id"] = storeID
		private := marshal(w.t, map[string][]byte{store.CheckpointKey: marshal(w.t, checkpoint)})
		all = append(all, object{"mode": "managed", "type": "baremetal_" + kind, "name": name, "instances": []object{{"attributes": attributes, "private": private}}})
	}
	for _, name := range slices.Sorted(maps.Keys(w.powers)) {
		add("power_state", name, w.powers[name].Grant.StoreID, w.powers[name].Grant.Checkpoint, object{})
	}
	for _, name := range slices.Sorted(maps.Keys(w.servers)) {
		ref, s := w.servers[name].Ref, w.servers[name].Record
		add("server", name, ref.StoreID, ref.Checkpoint, object{
			"name": name, "id": ref.ID, "labels": s.Declared.Labels, "cordoned": s.Declared.Cordoned, "hardware": s.Facts.Hardware,
			"bmc": object{"address": s.Declared.Address, "credentials": s.Declared.Credentials},
		})
	}
	for _, name := range slices.Sorted(maps.Keys(w.pools)) {
		add("server_pool", name, w.pools[name].Ref.StoreID, w.pools[name].Ref.Checkpoint, object{})
	}
	return all
}

func (w *workspace) state() []byte { return stateOf(w.t, w.resources()) }

func stateOf(t *testing.T, resources []object) []byte {
	return marshal(t, object{"version": 4, "resources": resources})
}

func marshal(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

func (w *workspace) recover(flags ...string) outcome {
	w.t.Helper()
	return w.recoverFrom(w.state(), flags...)
}

// recoverFrom also checks that no BMC is contacted.
func (r *rig) recoverFrom(state []byte, flags ...string) outcome {
	r.t.Helper()
	file := filepath.Join(r.t.TempDir(), "terraform.tfstate")
	must(r.t, os.WriteFile(file, state, 0o600))
	r.Sim.ResetRecord()
	result := r.run(append([]string{"recover", file}, flags...)...)
	for _, b := range r.bmcs {
		equal(r.t, "the requests to "+b.Name(), b.RequestCount(), 0)
	}
	return result
}
