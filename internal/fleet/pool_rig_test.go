package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// poolRig is the pool "web" on servers n0, n1 and so on. The smaller a server's number, the sooner it is chosen.
type poolRig struct {
	*testing.T
	sims     []*bmcsim.BMC
	db       *store.DB
	options  fleet.Options
	settings store.Settings
	status   plan.ClaimStatus
	warnings *problem.Warnings
	// keepsRecords lets the simulators' records run on from one apply to the next.
	keepsRecords bool

	mu sync.Mutex
	// broken servers fail their ready check, and failing has the hooks that fail, as "before n1".
	broken, failing map[string]bool
	// calls are the hooks that ran, as "before n1 reinstall".
	calls []string
	// drained has the servers between the start of before_shutdown and the end of after_ready, or their power-off if they get none.
	drained     map[string]bool
	mostDrained int
	onHook      func(hook.Call)
}

func newPoolRig(t *testing.T, servers, replicas int, machine ...bmcsim.Machine) *poolRig {
	t.Helper()
	t.Parallel()
	shared, sims := (&world{t: t, place: teststores.SQLite(t)}).connect(), simtest.Start(t, bmcsim.Options{PlainHTTP: true})
	r := &poolRig{T: t, db: store.NewDB(shared), broken: map[string]bool{}, failing: map[string]bool{}, drained: map[string]bool{}}
	r.options = fleet.Options{
		OpenStore: func() (store.Store, error) { return shared, nil }, Timers: timing.Default().ScaledTo(2 * time.Second), Probe: r.probe, RunHook: r.runHook,
		Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: sims.Username(), Password: sims.Password()}},
	}
	for i := range servers {
		m := append(machine, bmcsim.Machine{})[0]
		m.Name, m.MemoryGiB = fmt.Sprint("n", i), 64+i
		r.sims = append(r.sims, simtest.Add(t, sims, m))
		r.must(errorOf(r.fleet().RegisterServer(t.Context(), m.Name, store.Declared{Address: r.sims[i].Systems()[0].Address(), Credentials: fleet.DefaultCredentials, Host: m.Name})))
	}
	r.settings = store.Settings{
		Replicas: replicas, MaxUnavailable: 1, Power: store.PowerOn, IfRunning: store.IfRunningSkip, OnRelease: store.ReleasePowerOff,
		PowerWaits: store.PowerWaits{PowerTimeout: 20 * time.Second, GracefulShutdownTimeout: 10 * time.Second},
		Boot:       &store.Boot{Device: hardware.BootPXE, Revision: "1"}, ReadyCheck: &store.ReadyCheck{Port: 22, Timeout: 300 * time.Millisecond},
	}
	return r
}

func (r *poolRig) withHooks() *poolRig {
	r.settings.Hooks = store.Hooks{BeforeShutdown: []string{"before"}, AfterReady: []string{"after"}}
	return r
}

func (r *poolRig) fleet() *fleet.Fleet {
	options, dialer := r.options, drivers.NewDialer(time.Minute, 0)
	if options.Dial == nil {
		options.Dial = func(target bmc.Target) fleet.BMC { return dialer.Open(target) }
	}
	return fleet.New(options)
}

func (r *poolRig) sim(name string) *bmcsim.BMC {
	return r.sims[slices.IndexFunc(r.sims, func(b *bmcsim.BMC) bool { return b.Name() == name })]
}

func (r *poolRig) probe(_ context.Context, host string, _ store.ReadyCheck) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken[host] || r.sim(host).Power() != bmcsim.On {
		return errors.New("connection refused")
	}
	return nil
}

func (r *poolRig) runHook(ctx context.Context, call hook.Call) (string, error) {
	which := call.Command[0] + " " + call.Server
	if power := r.sim(call.Server).Power(); power != bmcsim.On {
		r.Errorf("the hook %s ran while it was %s", which, power)
	}
	r.mu.Lock()
	r.calls = append(r.calls, which+" "+call.Reason)
	if call.Command[0] == "before" {
		r.drained[call.Server] = true
		count := 0
		for name := range r.drained {
			if call.Reason == "reinstall" || r.sim(name).Power() != bmcsim.Off {
				count++
			}
		}
		r.mostDrained = max(r.mostDrained, count)
	}
	r.mu.Unlock()
	if r.onHook != nil {
		r.onHook(call)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failing[which] || ctx.Err() != nil {
		return "  a line of output", errors.New("exit status 1")
	}
	if call.Command[0] == "after" {
		delete(r.drained, call.Server)
	}
	return "", nil
}

func (r *poolRig) set(set map[string]bool, names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(set)
	for _, name := range names {
		set[name] = true
	}
}

func (r *poolRig) revise(revision string) {
	boot := *r.settings.Boot
	boot.Revision, r.settings.Boot = revision, &boot
}

func (r *poolRig) declare(name string, edit func(*store.Declared)) {
	r.Helper()
	r.must(errorOf(r.db.Servers.Change(r.Context(), name, func(s *store.Server) error { edit(&s.Declared); return nil })))
}

// begin starts every record afresh, and refreshes the pool as Terraform does.
func (r *poolRig) begin() {
	r.Helper()
	r.warnings, r.calls = &problem.Warnings{}, nil
	for _, b := range r.sims {
		if !r.keepsRecords {
			b.ResetRecord()
		}
	}
	if r.status.Ref.ID != "" {
		status, err := r.fleet().ObserveClaim(r.Context(), r.status, 0, r.warnings)
		r.must(err)
		r.keep(status, r.status.Settings.Hooks)
	}
}

// keep saves a status as Terraform's state does, with the hooks that were last applied.
func (r *poolRig) keep(status plan.ClaimStatus, hooks store.Hooks) {
	r.status, r.status.Settings.Hooks = status, hooks
}

func (r *poolRig) plan() plan.Plan {
	r.Helper()
	r.begin()
	p := plan.Update(r.status, r.settings)
	for _, warning := range slices.Concat(p.Warnings, p.BlockedRollout(r.settings)) {
		r.warnings.Add(warning.Summary, "%s", warning.Detail)
	}
	return p
}

func (r *poolRig) apply() error { return r.applyUntil(r.Context()) }

func (r *poolRig) applyUntil(ctx context.Context) (err error) {
	r.Helper()
	r.plan()
	status, hooks := r.status, r.status.Settings.Hooks
	if status.Ref.ID == "" {
		status, err = r.fleet().CreateClaim(ctx, "web", true, r.settings, r.warnings)
	} else {
		status, err = r.fleet().UpdateClaim(ctx, status, r.settings, r.warnings)
	}
	if err == nil {
		hooks = r.settings.Hooks
	}
	r.keep(status, hooks)
	return err
}

func (r *poolRig) destroy() error {
	r.Helper()
	r.begin()
	return r.fleet().ReleaseClaim(r.Context(), r.status, r.warnings)
}

func (r *poolRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *poolRig) fails(err error, texts ...string) {
	r.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			r.Fatalf("got %v, want an error with %q", err, text)
		}
	}
}

func (r *poolRig) warned(text string) {
	r.Helper()
	if !strings.Contains(fmt.Sprint(r.warnings.List()), text) {
		r.Errorf("no warning has %q: %q", text, r.warnings.List())
	}
}

func (r *poolRig) record(name string) *store.Server {
	r.Helper()
	server, err := r.db.Servers.Get(r.Context(), name)
	r.must(err)
	return server
}

// wantMembers checks the claim's record, and that each server's agrees.
func (r *poolRig) wantMembers(want string) {
	r.Helper()
	claim, err := r.db.Claims.Get(r.Context(), "web")
	r.must(err)
	held, err := r.db.Servers.List(r.Context(), store.Filter{Holder: &claim.ID})
	r.must(err)
	if got := strings.Join(claim.Members, " "); got != want || len(held) != len(claim.Members) {
		r.Fatalf("the members are %s, and %d servers are held, want %s", got, len(held), want)
	}
	for _, server := range held {
		if claim.Members[server.Binding.Index] != server.Name {
			r.Errorf("%s has the index %d", server.Name, server.Binding.Index)
		}
	}
}

// want checks which servers pass a test, as "n0 n2".
func (r *poolRig) want(what, want string, test func(*bmcsim.BMC) bool) {
	r.Helper()
	var got []string
	for _, b := range r.sims {
		if test(b) {
			got = append(got, b.Name())
		}
	}
	if strings.Join(got, " ") != want {
		r.Errorf("%s: %q, want %q", what, got, want)
	}
}

func (r *poolRig) wantWritten(want string) {
	r.Helper()
	r.want("written to", want, func(b *bmcsim.BMC) bool { return len(b.Writes()) > 0 })
}

func (r *poolRig) wantOn(want string) {
	r.Helper()
	r.want("on", want, func(b *bmcsim.BMC) bool { return b.Power() == bmcsim.On })
}

func (r *poolRig) wantQuarantined(want string) {
	r.Helper()
	r.want("quarantined", want, func(b *bmcsim.BMC) bool { return r.record(b.Name()).State == store.StateQuarantined })
}

// wantInstalled checks that these booted once, from the network, and no other at all.
func (r *poolRig) wantInstalled(want string) {
	r.Helper()
	r.want("booted", want, func(b *bmcsim.BMC) bool { return len(b.Boots()) > 0 })
	r.want("installed once", want, func(b *bmcsim.BMC) bool { return slices.Equal(simtest.Boots(b), []string{"Pxe"}) })
}

func (r *poolRig) wantCalls(want ...string) {
	r.Helper()
	if !slices.Equal(r.calls, want) {
		r.Errorf("the hooks were %q, want %q", r.calls, want)
	}
}

func (r *poolRig) wantCallsInAnyOrder(want ...string) {
	r.Helper()
	slices.Sort(r.calls)
	r.wantCalls(want...)
}

func (r *poolRig) wantSettled() {
	r.Helper()
	if p := r.plan(); !p.Empty() {
		r.Errorf("the plan is not empty: %+v", p.Changes)
	}
}
