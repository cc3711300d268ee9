package main

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

// rig is a lab whose servers a workspace named team-a has registered.
type rig struct {
	*acctest.Lab
	t     *testing.T
	bmcs  []*bmcsim.BMC
	fleet *fleet.Fleet
	env   map[string]string
}

func newRig(t *testing.T, servers int) *rig {
	t.Helper()
	lab := acctest.NewLab(t, bmcsim.Options{})
	r := &rig{Lab: lab, t: t, bmcs: lab.AddMany(servers), env: map[string]string{"BAREMETAL_USERNAME": lab.Sim.Username(), "BAREMETAL_PASSWORD": lab.Sim.Password()}}
	r.fleet = r.workspace()
	for _, b := range r.bmcs {
		_, err := r.fleet.RegisterServer(t.Context(), b.Name(), store.Declared{Address: b.Address(), Credentials: "default", Labels: map[string]string{"rack": "r1"}})
		must(t, err)
	}
	return r
}

func (r *rig) workspace() *fleet.Fleet {
	login := bmc.Credentials{Username: r.Sim.Username(), Password: r.Sim.Password(), CACertPEM: r.Sim.CACertPEM()}
	f := wiring.NewFleet(wiring.Config{Store: r.Store, Workspace: "team-a", Credentials: map[string]bmc.Credentials{"default": login}})
	r.t.Cleanup(func() { _ = f.Close() })
	return f
}

func settings(server string, onRelease store.OnRelease) store.Settings {
	return store.Settings{
		Replicas: 1, ServerName: server, Power: store.PowerOn, IfRunning: store.IfRunningSkip, OnRelease: onRelease, MaxUnavailable: 1,
		WaitForCapacity: 5 * time.Minute, PowerWaits: store.PowerWaits{PowerTimeout: time.Minute}, Boot: &store.Boot{Device: hardware.BootPXE},
	}
}

func (r *rig) claim(name, server string, onRelease store.OnRelease) plan.ClaimStatus {
	r.t.Helper()
	holding, err := r.fleet.CreateClaim(r.t.Context(), name, false, settings(server, onRelease), &problem.Warnings{})
	must(r.t, err)
	r.Sim.ResetRecord()
	return holding
}

func (r *rig) editClaim(name string, edit func(*store.Claim) error) {
	r.t.Helper()
	_, err := r.DB().Claims.Change(r.t.Context(), name, edit)
	must(r.t, err)
}

func (r *rig) editServer(name string, edit func(*store.Server)) {
	r.t.Helper()
	_, err := r.DB().Servers.Change(r.t.Context(), name, func(s *store.Server) error { edit(s); return nil })
	must(r.t, err)
}

// answer is a person at the prompt, who may do something else first.
type answer func() string

func (a answer) Read(p []byte) (int, error) { return copy(p, a()+"\n"), nil }

func (r *rig) run(args ...string) outcome { return r.answering(nil, args...) }

func (r *rig) answering(a answer, args ...string) outcome {
	return runTool(r.t, maps.Clone(r.env), a, append([]string{"--store", r.Store}, args...)...)
}

type outcome struct {
	t              *testing.T
	status         int
	stdout, stderr string
}

func runTool(t *testing.T, env map[string]string, a answer, args ...string) outcome {
	var stdout, stderr strings.Builder
	c := &console{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr, getenv: func(name string) string { return env[name] }}
	if a != nil {
		c.stdin = a
	}
	status := run(t.Context(), args, c)
	return outcome{t, status, stdout.String(), stderr.String()}
}

// ends checks the exit status, and that the output has every phrase, whatever its spacing.
func (o outcome) ends(status int, phrases ...string) outcome {
	o.t.Helper()
	text := strings.Join(strings.Fields(o.stdout+o.stderr), " ")
	for _, phrase := range append(phrases, "") {
		if o.status != status || !strings.Contains(text, phrase) {
			o.t.Fatalf("want status %d and %q, got %d:\n%s%s", status, phrase, o.status, o.stdout, o.stderr)
		}
	}
	return o
}

func decoded[T any](o outcome) (value T) {
	o.t.Helper()
	must(o.t, json.Unmarshal([]byte(o.ends(0).stdout), &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func power(b *bmcsim.BMC) bmcsim.PowerState { return b.Systems()[0].Power() }
