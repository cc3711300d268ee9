// Package fleet holds the rules: how servers are registered, chosen, claimed,
// provisioned, rolled and released. It knows nothing of Terraform, SQL or HTTP.
package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// BMC is what the rules need of a connection to one machine.
type BMC interface {
	Status(context.Context) (bmc.Status, error)
	Describe(context.Context) (bmc.Description, error)
	Health(context.Context) (bmc.Report, error)
	SetPower(context.Context, bmc.PowerAction) error
	SetBoot(context.Context, bmc.Boot) error
	BootPending(context.Context) (bool, error)
	ClearBoot(context.Context) error
	EjectMedia(context.Context) error
	SetLocator(ctx context.Context, on bool) (evidence string, err error)
	Close(context.Context) error
}

// Options is what a Fleet works with.
type Options struct {
	// OpenStore is called on first use, so that work which needs no store opens none.
	OpenStore func() (store.Store, error)
	Dial      func(bmc.Target) BMC
	// Probe runs a ready check once.
	Probe       func(ctx context.Context, host string, check store.ReadyCheck) error
	Credentials map[string]bmc.Credentials
	// Workspace names the actor in events.
	Workspace string
	// Log, if set, hears of each step.
	Log func(ctx context.Context, message string)
	// LeaseDuration is how long a heartbeat must stand still before its claim is taken over.
	// The other waits between processes derive from it. Zero means 10 s.
	LeaseDuration time.Duration
}

// Fleet is the servers of one store, as one Terraform command or tool run sees them.
type Fleet struct {
	opts Options
	// run is unique to this Fleet.
	run string
	db  func() (*store.DB, error)
	// opened is the store, once it has been used.
	opened atomic.Pointer[store.DB]
	// applying is set by the first write, which shows that this run is no mere plan.
	applying atomic.Bool
	// refreshed shares one look at a BMC between a server's refresh and its claim's.
	refreshed sync.Map
}

// New does no I/O.
func New(opts Options) *Fleet {
	if opts.LeaseDuration == 0 {
		opts.LeaseDuration = 10 * time.Second
	}
	f := &Fleet{opts: opts, run: rand.Text()}
	f.db = sync.OnceValues(func() (*store.DB, error) {
		s, err := opts.OpenStore()
		if err != nil {
			return nil, err
		}
		db := store.NewDB(s)
		db.OnConflict = func(ctx context.Context, kind store.Kind, name string) {
			f.logf(ctx, "%s: conflict: another write to this %s came first", name, kind)
		}
		f.opened.Store(db)
		return db, nil
	})
	return f
}

// Close closes the store, if it was opened.
func (f *Fleet) Close() error {
	if db := f.opened.Swap(nil); db != nil {
		return db.Close()
	}
	return nil
}

// open returns the store, which must have the identity storeID unless that is empty.
func (f *Fleet) open(ctx context.Context, storeID string) (*store.DB, string, error) {
	db, err := f.db()
	if err != nil {
		return nil, "", err
	}
	if storeID != "" {
		return db, storeID, db.Expect(ctx, storeID)
	}
	storeID, err = db.ID(ctx)
	return db, storeID, err
}

// openToCreate returns the store, and gives it an identity if it is new.
func (f *Fleet) openToCreate(ctx context.Context) (*store.DB, string, error) {
	f.applying.Store(true)
	db, err := f.db()
	if err != nil {
		return nil, "", err
	}
	storeID, err := db.EnsureID(ctx)
	return db, storeID, err
}

func (f *Fleet) credentials(name string) (bmc.Credentials, error) {
	if set, ok := f.opts.Credentials[name]; ok {
		return set, nil
	}
	known := "none"
	if len(f.opts.Credentials) > 0 {
		known = strings.Join(slices.Sorted(maps.Keys(f.opts.Credentials)), ", ")
	}
	advice := "Add it to the provider's `credentials`."
	if name == DefaultCredentials {
		advice = "Add it to the provider's `credentials`, or set BAREMETAL_USERNAME and BAREMETAL_PASSWORD."
	}
	return bmc.Credentials{}, problem.Errorf(problem.NoCredentials, "there is no credential set named %q (the provider has: %s). %s", name, known, advice)
}

// DefaultCredentials names the set that is used when none is named.
const DefaultCredentials = "default"

func (f *Fleet) logf(ctx context.Context, format string, args ...any) {
	if f.opts.Log != nil {
		f.opts.Log(ctx, fmt.Sprintf(format, args...))
	}
}
