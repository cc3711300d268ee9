package fleet_test

import (
	"cmp"
	"context"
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
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/pool"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// agentRig is one server, named for its test, in a store that the cases of a table share.
type agentRig struct {
	*testing.T
	name     string
	sim      *bmcsim.BMC
	db       *store.DB
	options  fleet.Options
	declared store.Declared
	ref      inventory.ServerRef
	image    string
	warnings problem.Warnings
	// requestTimeout also limits how long a request is repeated.
	requestTimeout time.Duration
}

type agentCase struct {
	machine bmcsim.Machine
	run     func(*agentRig)
}

// runAgentCases runs them all at once, since they mostly wait.
func runAgentCases(t *testing.T, cases map[string]agentCase) {
	t.Parallel()
	shared, sims := (&world{t: t, place: teststores.SQLite(t)}).connect(), simtest.Start(t, bmcsim.Options{PlainHTTP: true})
	iso, image := simtest.File(t, "agent.iso", simtest.AgentISO(simtest.AgentVersion)), simtest.File(t, "os.img", simtest.DiskImage("os"))
	var group sync.WaitGroup
	for name, c := range cases {
		group.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := &agentRig{T: t, name: "n" + store.Digest(name)[:8], sim: simtest.Add(t, sims, c.machine), db: store.NewDB(shared), image: image}
				r.options = fleet.Options{
					OpenStore: func() (store.Store, error) { return shared, nil }, Timers: timing.Default().ScaledTo(2 * time.Second), AgentImage: iso,
					Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: sims.Username(), Password: sims.Password()}},
				}
				r.declared = store.Declared{Address: r.sim.Address(), Credentials: fleet.DefaultCredentials}
				r.register()
				c.run(r)
			})
		})
	}
	group.Wait()
}

// fleet stands for a new run of the provider.
func (r *agentRig) fleet() *fleet.Fleet {
	options, dialer := r.options, drivers.NewDialer(cmp.Or(r.requestTimeout, time.Minute), 0)
	options.Dial = func(target bmc.Target) fleet.BMC { return dialer.Open(target) }
	return fleet.New(options)
}

func (r *agentRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\nwrites: %q", err, simtest.Writes(r.sim))
	}
}

func (r *agentRig) fails(err error, kind problem.Kind, text string) {
	r.Helper()
	if problem.Of(err) != kind || !strings.Contains(err.Error(), text) {
		r.Fatalf("got %v (%s), want %s with %q", err, problem.Of(err), kind, text)
	}
}

func (r *agentRig) register() {
	r.Helper()
	registration, err := r.fleet().RegisterServer(r.Context(), r.name, r.declared)
	r.must(err)
	r.ref = registration.Ref
}

func (r *agentRig) redeclare(edit func(*store.Declared)) {
	r.Helper()
	before := r.declared
	edit(&r.declared)
	seen, err := r.fleet().ObserveServer(r.Context(), r.ref, 0, &r.warnings)
	r.must(err)
	r.must(errorOf(r.fleet().UpdateServer(r.Context(), seen.Ref, before, r.declared, false, &r.warnings)))
}

func (r *agentRig) settings(onRelease store.OnRelease) store.Settings {
	return store.Settings{
		Replicas: 1, MaxUnavailable: 1, ServerName: r.name, Power: store.PowerOn, IfRunning: store.IfRunningSkip, OnRelease: onRelease,
		PowerWaits: store.PowerWaits{PowerTimeout: 2 * time.Second, GracefulShutdownTimeout: time.Second},
	}
}

func (r *agentRig) installing(revision string) store.Settings {
	settings := r.settings(store.ReleasePowerOff)
	settings.Boot = &store.Boot{Device: hardware.BootCD, Revision: revision, Install: &store.DiskImage{Location: r.image}}
	return settings
}

func (r *agentRig) create(settings store.Settings) (plan.ClaimStatus, error) {
	return r.fleet().CreateClaim(r.Context(), r.name, false, settings, &r.warnings)
}

// claim also starts the BMC's record afresh.
func (r *agentRig) claim(settings store.Settings) plan.ClaimStatus {
	r.Helper()
	status, err := r.create(settings)
	r.must(err)
	r.sim.ResetRecord()
	return status
}

func (r *agentRig) refresh(status plan.ClaimStatus) plan.ClaimStatus {
	r.Helper()
	status, err := r.fleet().ObserveClaim(r.Context(), status, 0, &r.warnings)
	r.must(err)
	return status
}

func (r *agentRig) update(ctx context.Context, status plan.ClaimStatus, settings store.Settings) (plan.ClaimStatus, error) {
	return r.fleet().UpdateClaim(ctx, r.refresh(status), settings, &r.warnings)
}

func (r *agentRig) destroy(ctx context.Context, status plan.ClaimStatus) error {
	return r.fleet().ReleaseClaim(ctx, r.refresh(status), &r.warnings)
}

func (r *agentRig) wipeOnRequest(ctx context.Context, request pool.WipeRequest) error {
	request.Server, request.Waits = r.name, r.settings("").PowerWaits
	return errorOf(r.fleet().Wipe(ctx, request, &r.warnings))
}

// interruptAt returns a context that ends when the machine comes to a point. The machine stays there.
func (r *agentRig) interruptAt(point bmcsim.HoldPoint) (context.Context, *bmcsim.Hold) {
	ctx, cancel := context.WithCancel(r.Context())
	hold := r.sim.Hold(point)
	go func() {
		defer cancel()
		select {
		case <-hold.Reached():
		case <-ctx.Done():
		}
	}()
	return ctx, hold
}

func (r *agentRig) record() *store.Server {
	r.Helper()
	server, err := r.db.Servers.Get(r.Context(), r.name)
	r.must(err)
	return server
}

func (r *agentRig) wantDisks(want ...bmcsim.Content) {
	r.Helper()
	if got := simtest.Contents(r.sim); !slices.Equal(got, want) {
		r.Errorf("the disks are %q, want %q", got, want)
	}
}

// wantIdle checks that the machine is off, with nothing that would start the agent.
func (r *agentRig) wantIdle() {
	r.Helper()
	if r.sim.Power() != bmcsim.Off || r.sim.Override().Armed() || len(r.sim.Inserted()) > 0 {
		r.Errorf("it is %s, with the override %+v and the media %q", r.sim.Power(), r.sim.Override(), r.sim.Inserted())
	}
}

func (r *agentRig) wantNoWrites() {
	r.Helper()
	if writes := simtest.Writes(r.sim); len(writes) > 0 {
		r.Errorf("the BMC got %q", writes)
	}
}

func (r *agentRig) wantWarning(text string) {
	r.Helper()
	if !slices.ContainsFunc(r.warnings.List(), func(w problem.Warning) bool { return strings.Contains(w.Detail, text) }) {
		r.Errorf("no warning has %q: %q", text, r.warnings.List())
	}
}

// wantAvailable shows it by a claim that takes the server.
func (r *agentRig) wantAvailable() {
	r.Helper()
	settings := r.settings(store.ReleasePowerOff)
	settings.Power = store.PowerOff
	r.must(r.destroy(r.Context(), r.claim(settings)))
}

// wantWithheld checks that no claim gets the server, even once its quarantine is lifted.
func (r *agentRig) wantWithheld() {
	r.Helper()
	if server := r.record(); server.State != store.StateQuarantined || server.NeedsWipe == "" {
		r.Errorf("it is %s, and needs the wipe %q", server.State, server.NeedsWipe)
	}
	r.must(errorOf(r.fleet().Clear(r.Context(), r.name, false)))
	r.fails(errorOf(r.create(r.settings(store.ReleasePowerOff))), problem.NoCapacity, "needs a wipe")
}
