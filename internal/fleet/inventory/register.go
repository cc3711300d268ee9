// Package inventory registers servers, and keeps each physical machine under one name.
//
// A machine is known by its UUID, serial number and address. Registering takes a lock record for each, so two names can
// never lead to one machine. A quarantine and the need for a wipe belong to the machine, so they are kept under the same keys while it has no name.
package inventory

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// maxFormerIDs is how many earlier registrations of a record can still read and update it.
const maxFormerIDs = 20

// Inventory is the servers of one store.
type Inventory struct {
	Env     *host.Env
	DB      *store.DB
	StoreID string
}

// ServerRef is how a workspace knows a server that it registered.
type ServerRef struct {
	StoreID string
	Name    string
	ID      string
	// Checkpoint is what the workspace last saw of the store.
	Checkpoint store.Checkpoint
}

// Registration is a server's record, and what its BMC last reported.
type Registration struct {
	Ref    ServerRef
	Record *store.Server
	lifecycle.Observed
	// HardwareChanged means that the BMC's summary is no longer what it was when the hardware was read.
	HardwareChanged bool
}

// Stored returns a registration from the record alone.
func (inv Inventory) Stored(server *store.Server) Registration {
	ref := ServerRef{StoreID: inv.StoreID, Name: server.Name, ID: server.ID, Checkpoint: store.Checkpoint{Registration: server.Registration()}}
	return Registration{Ref: ref, Record: server}
}

// registration keeps the caller's ID, so that a resource whose record was taken over never gains the right to delete it.
func (inv Inventory) registration(id string, server *store.Server, h *host.Host) Registration {
	r := inv.Stored(server)
	r.Ref.ID, r.Observed = id, h.Observed()
	r.HardwareChanged = r.Reachable && h.Status().Summary.Outdates(server.Facts.Summary)
	return r
}

// Register reads a machine's hardware and records it. It never changes power. A record of the same name and machine
// is taken over, with its binding and quarantine, and gets a new ID: under create_before_destroy, the old resource's Delete comes next.
func (inv Inventory) Register(ctx context.Context, name string, declared store.Declared) (Registration, error) {
	unlock, err := inv.Env.LockName(ctx, name)
	if err != nil {
		return Registration{}, err
	}
	defer unlock()
	fresh := &store.Server{Name: name, ID: rand.Text(), Declared: declared, State: store.StateAvailable}
	revised := func(s *store.Server) bool { return s.Declared.Revision != declared.Revision }
	h, err := inv.describe(ctx, fresh, revised)
	if err != nil {
		return Registration{}, err
	}
	if err = inv.create(ctx, fresh); !errors.Is(err, store.ErrExists) {
		return inv.registration(fresh.ID, fresh, h), err
	}
	server, err := inv.rewrite(ctx, fresh, revised, func(s *store.Server) error {
		if !sameMachine(s, fresh) {
			return problem.Errorf(problem.NameTaken, "server %s is already registered in %s as another machine (%s, at %s). Choose another `name`, "+
				"or import that server, then change its address and `revision`.", name, inv.DB, phrase.Identity(s.Facts.Identity), s.Declared.Address)
		}
		replaceID(s, fresh.ID)
		return nil
	})
	if err != nil {
		return Registration{}, err
	}
	return inv.registration(fresh.ID, server, h), nil
}

func replaceID(server *store.Server, id string) {
	if server.ID != id {
		former := append(server.FormerIDs, server.ID)
		server.ID, server.FormerIDs = id, former[max(0, len(former)-maxFormerIDs):]
	}
}

// describe reads a machine into fresh, under the certificate that the record of its name has pinned, unless renews says otherwise.
func (inv Inventory) describe(ctx context.Context, fresh *store.Server, renews func(*store.Server) bool) (*host.Host, error) {
	h := inv.Env.Host(fresh)
	switch known, err := inv.DB.Servers.Get(ctx, fresh.Name); {
	case errors.Is(err, store.ErrNotFound), err == nil && renews(known):
		h.AllowNewPin()
	case err != nil:
		return nil, err
	default:
		fresh.Facts.Profile.CertificateSHA256 = known.Facts.Profile.CertificateSHA256
	}
	if err := h.Describe(ctx); err != nil {
		return nil, err
	}
	return h, inv.DB.CheckSize(fresh)
}

// create adds a server's record, after its locks. It returns store.ErrExists, with the locks taken, if the name has one.
func (inv Inventory) create(ctx context.Context, server *store.Server) error {
	var kept []string
	err := inv.lock(ctx, server)
	if err == nil {
		kept, err = inv.inheritQuarantine(ctx, server, server)
	}
	if err == nil {
		// A power state that lost the server to a claim must not get it back with a new record.
		server.LastHolder, err = inv.DB.LastHolder(ctx, server.Name)
	}
	if err == nil {
		if err = inv.DB.Servers.Create(ctx, server); err == nil {
			return errors.Join(inv.forgetMachine(ctx, kept), inv.confirmLocks(ctx, server))
		}
	}
	if errors.Is(err, store.ErrExists) {
		return err
	}
	return errors.Join(err, inv.dropUnusedLocks(ctx, server.Name, lockKeys(server)))
}

// confirmLocks undoes a registration that was so slow that its locks were taken for abandoned.
func (inv Inventory) confirmLocks(ctx context.Context, server *store.Server) error {
	lock, err := inv.DB.Locks.Get(ctx, lockKeys(server)[0])
	if err == nil && lock.Server == server.Name {
		return nil
	}
	if err = inv.lock(ctx, server); problem.Of(err) == problem.AlreadyRegistered {
		_, undoErr := inv.unregister(ctx, ServerRef{Name: server.Name, ID: server.ID})
		return errors.Join(err, undoErr)
	}
	return err
}

// rewrite gives an existing record the declared fields and facts of fresh, whose locks have been taken.
// The pinned certificate stays, unless renews says otherwise.
func (inv Inventory) rewrite(ctx context.Context, fresh *store.Server, renews func(*store.Server) bool, accept func(*store.Server) error) (*store.Server, error) {
	keys := lockKeys(fresh)
	server, err := inv.DB.Servers.Change(ctx, fresh.Name, func(s *store.Server) error {
		if err := accept(s); err != nil {
			return err
		}
		keys = slices.Concat(keys, lockKeys(s))
		facts := fresh.Facts
		if known, found := s.Facts.Identity, facts.Identity; sameMachine(s, fresh) {
			// What the BMC does not report just now still identifies the machine.
			facts.Identity = hardware.Identity{UUID: cmp.Or(found.UUID, known.UUID), Serial: cmp.Or(found.Serial, known.Serial)}
			// Our own boot erases the order that showed the mode.
			facts.Profile.BootMode = cmp.Or(facts.Profile.BootMode, s.Facts.Profile.BootMode)
		}
		if !renews(s) {
			facts.Profile.CertificateSHA256 = s.Facts.Profile.CertificateSHA256
		}
		lifecycle.Redeclare(s, fresh.Declared)
		s.Facts, s.LastSeen = facts, fresh.LastSeen
		return nil
	})
	return server, errors.Join(err, inv.dropUnusedLocks(ctx, fresh.Name, keys))
}

// Observe polls a registered server and changes nothing. It returns problem.ErrGone if the server was unregistered.
func (inv Inventory) Observe(ctx context.Context, ref ServerRef, wait time.Duration, warnings *problem.Warnings) (Registration, error) {
	server, err := inv.DB.Servers.Get(ctx, ref.Name)
	if err != nil {
		return Registration{}, inv.explainMissing(ctx, ref, err)
	}
	return inv.observe(ctx, ref, server, wait, warnings)
}

func (inv Inventory) observe(ctx context.Context, ref ServerRef, server *store.Server, wait time.Duration, warnings *problem.Warnings) (Registration, error) {
	if err := inv.check(ref, server); err != nil {
		return Registration{}, inv.explainMissing(ctx, ref, err)
	}
	h := inv.Env.Host(server)
	h.KeepNoConnection()
	err := h.Refresh(ctx, wait, warnings)
	return inv.registration(ref.ID, server, h), err
}

// check returns store.ErrNotFound for the record of another registration.
func (inv Inventory) check(ref ServerRef, server *store.Server) error {
	if server.ID != ref.ID && !slices.Contains(server.FormerIDs, ref.ID) {
		return store.ErrNotFound
	}
	return recovery.CheckServer(inv.DB, ref.Checkpoint, server)
}

func (inv Inventory) explainMissing(ctx context.Context, ref ServerRef, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return recovery.MissingServer(ctx, inv.DB, ref.Checkpoint, ref.Name, ref.ID)
	}
	return err
}
