// Package fleet is the one entry to the rules for the provider and baremetalctl. It opens the store, makes sure that it is
// the right one and in this release's format, and hands over to the package that has the rule:
//
//   - inventory registers servers.
//   - pool allocates, rolls out and releases a claim's members, under a lease, by a plan, with the scheduler's choice.
//   - power serves baremetal_power_state and the actions.
//   - host runs the steps that lifecycle finds due on one server, for all of them.
//
// None of them knows Terraform, SQL or HTTP.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/power"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hook"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BMC is what the rules need of a connection to one machine.
type BMC = host.BMC

// Endpoint is a BMC that is reached without the store.
type Endpoint = host.Endpoint

// DefaultCredentials names the set that is used when none is named.
const DefaultCredentials = host.DefaultCredentials

// DefaultWaits apply where no configuration says otherwise.
var DefaultWaits = host.DefaultWaits

// planReadTimeout keeps a plan from waiting for a store that the same apply has yet to start.
const planReadTimeout = 5 * time.Second

// Options is what a Fleet works with.
type Options struct {
	// OpenStore is called on first use, so that work which needs no store opens none.
	OpenStore func() (store.Store, error)
	Dial      func(bmc.Target) BMC
	// Probe runs a ready check once.
	Probe func(ctx context.Context, host string, check store.ReadyCheck) error
	// RunHook returns the last lines of a hook's output.
	RunHook     func(context.Context, hook.Call) (string, error)
	Credentials map[string]bmc.Credentials
	// Workspace names the actor in events.
	Workspace string
	// Log, if set, hears of each step.
	Log        func(ctx context.Context, message string)
	FileServer fileserver.Config
	// AgentImage is the path of the agent's ISO. AgentTimeout is zero for the default.
	AgentImage   string
	AgentTimeout time.Duration
	// Timers is timing.Default() if it is zero.
	Timers timing.Timers
}

// Fleet is the servers of one store, as one Terraform command or tool run sees them.
type Fleet struct {
	env *host.Env
	db  func() (*store.DB, error)
	// opened is the store, once it has been used.
	opened atomic.Pointer[store.DB]
	// applying is set by the first write, which shows that this run is no mere plan.
	applying atomic.Bool
	boots    power.PlannedBoots
	// released has the names of the claims that this plan destroys. freed has those that it replaces too.
	released, freed sync.Map
	// plannedServers has the names of the servers that it registers or changes, and stock reads those in the store.
	plannedServers    sync.Map
	stock, freeSample func() []*store.Server
	// registered has the names of the servers that this run registers.
	registered sync.Map

	// heartbeats is what Status has seen of other applies.
	heartbeats lease.Monitor

	upgrading sync.Mutex
	upgraded  bool
	outdated  func() bool
}

// New does no I/O.
func New(opts Options) *Fleet {
	f := &Fleet{env: &host.Env{
		Dial: opts.Dial, Probe: opts.Probe, RunHook: opts.RunHook, Credentials: opts.Credentials, Workspace: opts.Workspace, RunID: rand.Text(), Log: opts.Log,
		Timers: cmp.Or(opts.Timers, timing.Default()), Files: fileserver.New(opts.FileServer), AgentImage: opts.AgentImage, AgentTimeout: opts.AgentTimeout,
	}}
	f.env.ProgressPacer = host.NewPacer(f.env.Timers.ProgressSpacing)
	f.db = sync.OnceValues(func() (*store.DB, error) {
		s, err := opts.OpenStore()
		if err != nil {
			return nil, err
		}
		db := store.NewDB(s)
		db.OnConflict = func(ctx context.Context, kind store.Kind, name string) {
			f.env.Logf(ctx, "%s: conflict: another write to this %s came first", name, kind)
		}
		f.opened.Store(db)
		return db, nil
	})
	f.stock, f.freeSample = sync.OnceValue(f.readStock), sync.OnceValue(f.readFreeSample)
	f.outdated = sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), planReadTimeout)
		defer cancel()
		db, err := f.db()
		if err != nil {
			return false
		}
		outdated, _ := db.Outdated(ctx) // whoever needs the store reports its errors
		return outdated
	})
	return f
}

// Close closes the store, if it was opened.
func (f *Fleet) Close() error {
	f.env.Close()
	if db := f.opened.Swap(nil); db != nil {
		return db.Close()
	}
	return nil
}

// session is the store, opened for one call. It converts to the types that the other packages work through.
type session struct {
	Env     *host.Env
	DB      *store.DB
	StoreID string
}

// read opens the store, which must have the identity storeID unless that is empty.
func (f *Fleet) read(ctx context.Context, storeID string) (session, error) {
	db, err := f.db()
	switch {
	case err != nil:
	case storeID != "":
		err = db.Expect(ctx, storeID)
	default:
		storeID, err = db.ID(ctx)
	}
	return session{f.env, db, storeID}, err
}

// readExisting opens a store that has a fleet in it: to a person, an empty one means a wrong address.
func (f *Fleet) readExisting(ctx context.Context) (session, error) {
	s, err := f.read(ctx, "")
	if err == nil && s.StoreID == "" {
		err = &store.EmptyError{Where: s.DB.String()}
	}
	return s, err
}

// write is read for a call that writes.
func (f *Fleet) write(ctx context.Context, storeID string) (session, error) {
	f.applying.Store(true)
	s, err := f.read(ctx, storeID)
	if err == nil {
		err = f.upgrade(ctx, s.DB)
	}
	return s, err
}

// create is write for a call that may be a store's first, and gives it an identity.
func (f *Fleet) create(ctx context.Context) (session, error) {
	s, err := f.write(ctx, "")
	if err == nil && s.StoreID == "" {
		s.StoreID, err = s.DB.EnsureID(ctx)
	}
	return s, err
}

// upgrade brings the store to this release's format before the first write. Older releases stop at the new format
// wherever they are, so it first lets their applies end.
func (f *Fleet) upgrade(ctx context.Context, db *store.DB) error {
	f.upgrading.Lock()
	defer f.upgrading.Unlock()
	if f.upgraded {
		return nil
	}
	outdated, err := db.Outdated(ctx)
	if outdated {
		err = lease.AwaitIdle(ctx, db, f.env.Timers,
			func() (bool, error) { outdated, err := db.Outdated(ctx); return !outdated, err },
			func(c *store.Claim) {
				f.env.Logf(ctx, "the store's upgrade waits for the apply of claim %s, in workspace %s", c.Name, c.Workspace)
			})
	}
	if err == nil {
		err = db.Upgrade(ctx)
	}
	f.upgraded = err == nil
	return err
}

// UpgradeWarning returns the warning for a plan or a command whose first write will upgrade the store.
func (f *Fleet) UpgradeWarning() []problem.Warning {
	if f == nil || f.applying.Load() || !f.outdated() {
		return nil
	}
	return []problem.Warning{{
		Summary: "This change upgrades the store",
		Detail: fmt.Sprintf("The first change upgrades the store to format %d, once the applies that are running on it have ended. "+
			"Every workspace that shares it must then upgrade its provider too, and baremetalctl: older releases stop with an error. To be able to downgrade later, "+
			"run `baremetalctl export` with the older release first.", store.Format),
	}}
}
