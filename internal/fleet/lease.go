package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ClaimRef is how a workspace knows its claim. The name alone never gives a right to it.
type ClaimRef struct {
	StoreID string
	Name    string
	ID      string
	// Token is empty after an import, until the first operation takes a new one.
	Token string
}

func (ref ClaimRef) superseded(claim *store.Claim) bool {
	return ref.Token != "" && ref.Token != claim.Token
}

func (f *Fleet) newOperation(db *store.DB, storeID string, settings store.Settings, warnings *problem.Warnings) *operation {
	f.applying.Store(true)
	return &operation{fleet: f, db: db, storeID: storeID, settings: settings, warnings: warnings, pacer: newPacer(settings.PowerOnInterval)}
}

func (op *operation) newLease() *store.Operation {
	return &store.Operation{ID: rand.Text(), StartedAt: time.Now().UTC()}
}

// begin creates a claim's record, or takes over an unfinished claim of that name.
func (f *Fleet) begin(ctx context.Context, name string, pool bool, settings store.Settings, warnings *problem.Warnings) (*operation, error) {
	db, storeID, err := f.openToCreate(ctx)
	if err != nil {
		return nil, err
	}
	op := f.newOperation(db, storeID, settings, warnings)
	for {
		lease := op.newLease()
		op.claim = &store.Claim{
			Name: name, ID: rand.Text(), Pool: pool, Token: rand.Text(), Owner: f.run, Workspace: f.opts.Workspace,
			CreatedAt: lease.StartedAt.Truncate(time.Second), Settings: settings, Epoch: 1, Operation: lease,
		}
		if err := db.Claims.Create(ctx, op.claim); !errors.Is(err, store.ErrExists) {
			return op, err
		}
		err := op.acquire(ctx, name, func(c *store.Claim) error {
			if c.Finished {
				return nameTaken(c, f.opts.Workspace)
			}
			op.takeOwnership(c)
			c.Pool, c.Settings = pool, settings
			return nil
		})
		if !errors.Is(err, problem.ErrGone) {
			return op, err
		}
	}
}

// resume starts an operation on a workspace's own claim.
func (f *Fleet) resume(ctx context.Context, ref ClaimRef, settings store.Settings, warnings *problem.Warnings) (*operation, error) {
	db, storeID, err := f.open(ctx, ref.StoreID)
	if err != nil {
		return nil, err
	}
	op := f.newOperation(db, storeID, settings, warnings)
	return op, op.acquire(ctx, ref.Name, func(c *store.Claim) error {
		switch {
		case c.ID != ref.ID:
			return problem.ErrGone
		case ref.superseded(c):
			return problem.Errorf(problem.Superseded, "%s", supersededDetail(c))
		case ref.Token == "":
			c.Former = formerAfter(c, f.opts.Workspace)
			op.takeOwnership(c)
		}
		return nil
	})
}

func (op *operation) takeOwnership(c *store.Claim) {
	c.Token, c.Owner, c.Workspace = rand.Text(), op.fleet.run, op.fleet.opts.Workspace
}

// acquire takes the lease on a claim that admit accepts. One that is in use is taken only after
// its heartbeat has been watched standing still, since clocks on different machines cannot be compared.
func (op *operation) acquire(ctx context.Context, name string, admit func(*store.Claim) error) error {
	errWatching := errors.New("watching the heartbeat")
	lease, patience := op.newLease(), op.fleet.opts.LeaseDuration
	var (
		watched *store.Operation
		since   time.Time
	)
	for {
		asked := time.Now()
		claim, err := op.db.Claims.Change(ctx, name, func(c *store.Claim) error {
			other, workspace := c.Operation, c.Workspace
			if other != nil && other.ID == lease.ID {
				return store.ErrSkipWrite
			}
			if err := admit(c); err != nil {
				return err
			}
			switch {
			case other == nil:
			case watched == nil:
				watched, since = other, time.Now()
				return errWatching
			case other.ID != watched.ID || other.Heartbeat != watched.Heartbeat:
				return problem.Errorf(problem.ClaimBusy, "claim %s is in use by an apply that is still running, in workspace %s. "+
					"Wait for it to end. If that is another configuration, give this claim another `name`.", name, workspace)
			case asked.Sub(since) < patience:
				return errWatching
			}
			op.interrupted, lease.Goal = other, ""
			if other != nil {
				lease.Goal = other.Goal
			}
			c.Epoch++
			c.Operation = lease
			return nil
		})
		if errors.Is(err, store.ErrNotFound) {
			return problem.ErrGone
		}
		if !errors.Is(err, errWatching) {
			op.claim = claim
			return err
		}
		if err := bmc.Pause(ctx, patience/20); err != nil {
			return err
		}
	}
}

// goalDigest stands for the settings that decide which servers are added and how they boot.
// Time limits and checks are left out, so that raising one after a kill does not start afresh.
func goalDigest(settings store.Settings) string {
	settings.WaitForCapacity, settings.PowerWaits, settings.PowerOnInterval, settings.ReadyCheck = 0, store.PowerWaits{}, 0, nil
	if settings.Kubernetes != nil {
		settings.Kubernetes = &store.Kubernetes{Version: settings.Kubernetes.Version}
	}
	text, _ := json.Marshal(settings) // plain data always encodes
	return digest(string(text))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}

func nameTaken(c *store.Claim, here string) error {
	advice := "Choose another `name`. Or, to take it from that workspace"
	if c.Workspace == here {
		advice = "That is this workspace. If another resource here has it, choose another `name` (create_before_destroy needs a new one too). " +
			"If it is missing from the state, as after a killed apply, take it back. To do so"
	}
	return problem.Errorf(problem.NameTaken, "claim %s already exists; workspace %s has it. %s without touching its servers, add this block with your resource's address:\n\n"+
		"  import {\n    to = %s.this\n    id = %q\n  }", c.Name, c.Workspace, advice, resourceOf(c), c.Name)
}

func supersededDetail(c *store.Claim) string {
	return "claim " + c.Name + " was imported into workspace " + c.Workspace + ", so this workspace can no longer change it or power its servers. " +
		"Remove the resource from this configuration: destroying it here only forgets it."
}
