package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/drivers"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// world is a real store and simulated machines, with a record of all that jobs did to them.
type world struct {
	t     *testing.T
	place teststores.Place
	// shared is the connection of every job that is not given its own. db reads it off the record.
	shared store.Store
	db     *store.DB
	nodes  []*node

	clock atomic.Int64
	mu    sync.Mutex
	jobs  []*job
	calls []storeCall
	sent  []bmcWrite
}

// node is one machine. Writers take turns at it, so that the simulator's record can be put down to them.
type node struct {
	*bmcsim.BMC
	ref  inventory.ServerRef
	turn sync.Mutex
	// writer has the turn, or had it last.
	writer atomic.Pointer[job]
}

// newWorld has machines with no disks.
func newWorld(t *testing.T, place teststores.Place, servers int) *world {
	t.Helper()
	return newWorldOf(t, place, slices.Repeat([][]bmcsim.Drive{{}}, servers), nil)
}

// newWorldOf registers n1, n2 and so on, each with its drives.
func newWorldOf(t *testing.T, place teststores.Place, drives [][]bmcsim.Drive, onProgress func(*bmcsim.BMC, string)) *world {
	t.Helper()
	w := &world{t: t, place: place}
	w.shared = w.connect()
	w.db = store.NewDB(w.shared)
	sim := simtest.Start(t, bmcsim.Options{PlainHTTP: true, OnProgress: onProgress})
	for i := range drives {
		n := &node{BMC: simtest.Add(t, sim, bmcsim.Machine{Name: fmt.Sprintf("n%d", i+1), Drives: drives[i], MACs: []string{}, Sockets: 1})}
		w.nodes = append(w.nodes, n)
		j := w.job("inventory")
		j.relabels = true
		registration, err := j.fleet().RegisterServer(j.ctx, n.Name(), n.declared(0))
		w.must(err)
		n.ref = registration.Ref
	}
	return w
}

func (w *world) connect() store.Store {
	s, err := storeurl.Open(w.place.URL, storeurl.Options{Kubeconfig: w.place.Kubeconfig})
	w.must(err)
	w.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (n *node) declared(edition int) store.Declared {
	return store.Declared{
		Address: n.Address(), Host: n.Name(), Credentials: fleet.DefaultCredentials, Labels: map[string]string{"edition": strconv.Itoa(edition)},
	}
}

func (w *world) node(name string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.Name() == name })]
}

func (w *world) record(name string) *store.Server {
	w.t.Helper()
	server, err := w.db.Servers.Get(w.t.Context(), name)
	w.must(err)
	return server
}

func (w *world) held() (names []string) {
	w.t.Helper()
	servers, err := w.db.Servers.List(w.t.Context(), store.Filter{})
	w.must(err)
	for _, server := range servers {
		if server.Binding != nil {
			names = append(names, server.Name)
		}
	}
	return names
}

func (w *world) bmcWrites() (n int) {
	for _, machine := range w.nodes {
		n += len(machine.Writes())
	}
	return n
}

// pxe is a claim that boots from the network. The simulator changes power at once, and
// every wait looks at least once, so the short limits hold on a slow machine too.
func pxe(replicas int, revision string) store.Settings {
	return store.Settings{
		Replicas: replicas, Power: store.PowerOn, Boot: &store.Boot{Device: hardware.BootPXE, Revision: revision},
		IfRunning: store.IfRunningSkip, OnRelease: store.ReleasePowerOff, MaxUnavailable: 3,
		PowerWaits: store.PowerWaits{PowerTimeout: 60 * time.Millisecond, GracefulShutdownTimeout: 30 * time.Millisecond},
	}
}

const (
	shortLease = 150 * time.Millisecond
	// noHeartbeat is a lease so long that a job never beats.
	noHeartbeat = time.Hour
)

// job is one operation in a process of its own.
type job struct {
	w     *world
	name  string
	store store.Store
	lease time.Duration
	// dialer is the job's own, since it remembers a refused login for as long as its process runs.
	dialer *bmc.Dialer
	// meddle, if set, is asked at each step what goes wrong there. It may block.
	meddle func(step) mishap

	ctx    context.Context
	cancel context.CancelFunc
	killed atomic.Bool
	// frozen is held for as long as the whole process stands still.
	frozen sync.RWMutex

	// What the job was asked for.
	settings           store.Settings
	releases, relabels bool
	// What the record shows of it, guarded by w.mu: its lease, and the BMCs that failed it.
	claimID  string
	epoch    int64
	failedBy []string
}

func (w *world) job(name string) *job {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := &job{w: w, name: fmt.Sprintf("%s#%d", name, len(w.jobs)), store: w.shared, lease: shortLease, dialer: drivers.NewDialer(5*time.Minute, 1024)}
	j.ctx, j.cancel = context.WithCancel(w.t.Context())
	w.jobs = append(w.jobs, j)
	return j
}

func (j *job) fleet() *fleet.Fleet {
	return fleet.New(fleet.Options{
		OpenStore: func() (store.Store, error) { return tappedStore{j.store, j}, nil },
		Dial:      j.dial, Workspace: j.name, Timers: timing.Default().ScaledTo(j.lease),
		Credentials: map[string]bmc.Credentials{fleet.DefaultCredentials: {Username: bmcsim.DefaultUsername, Password: bmcsim.DefaultPassword}},
	})
}

func (j *job) claim(name string, settings store.Settings) (plan.ClaimStatus, error) {
	j.settings = settings
	return j.fleet().CreateClaim(j.ctx, name, true, settings, &problem.Warnings{})
}

// update refreshes first, as Terraform does.
func (j *job) update(ref plan.ClaimRef, before, after store.Settings) (plan.ClaimStatus, error) {
	j.settings = after
	f := j.fleet()
	held, err := f.ObserveClaim(j.ctx, plan.ClaimStatus{Ref: ref, Settings: before}, 0, &problem.Warnings{})
	if err != nil {
		return plan.ClaimStatus{Ref: ref}, err
	}
	return f.UpdateClaim(j.ctx, held, after, &problem.Warnings{})
}

// release has a plan that names every server.
func (j *job) release(ref plan.ClaimRef) error {
	j.settings, j.releases = pxe(0, ""), true
	prior := plan.ClaimStatus{Ref: ref}
	for _, n := range j.w.nodes {
		prior.Members = append(prior.Members, plan.Member{Name: n.Name()})
	}
	return j.fleet().ReleaseClaim(j.ctx, prior, &problem.Warnings{})
}

func (j *job) relabel(n *node, edition int) error {
	j.relabels = true
	_, err := j.fleet().UpdateServer(j.ctx, n.ref, n.declared(edition-1), n.declared(edition), false, &problem.Warnings{})
	return err
}

// imported returns what importing a claim gives, or the zero value if there is none.
func (w *world) imported(name string) plan.ClaimRef {
	claim, err := w.db.Claims.Get(w.t.Context(), name)
	if err != nil {
		if !errors.Is(err, store.ErrNotFound) {
			w.t.Error(err)
		}
		return plan.ClaimRef{}
	}
	return plan.ClaimRef{StoreID: w.nodes[0].ref.StoreID, Name: name, ID: claim.ID}
}

// inBackground starts work, and returns the way to wait for its error.
func inBackground(work func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return sync.OnceValue(func() error { return <-done })
}

func errorOf[T any](_ T, err error) error { return err }
