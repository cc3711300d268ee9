package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// ServerRef is how a workspace knows a server that it registered.
type ServerRef struct {
	StoreID string
	Name    string
	ID      string
}

// Registration is a server's record with a live look at it.
type Registration struct {
	Ref    ServerRef
	Record *store.Server
	Observed
	// HardwareChanged means that the BMC's summary is no longer what it was when the hardware was read.
	HardwareChanged bool
}

func (m *machine) registration(storeID string) Registration {
	live := m.live()
	return Registration{
		Ref: ServerRef{StoreID: storeID, Name: m.server.Name, ID: m.server.ID}, Record: m.server, Observed: live,
		HardwareChanged: live.Reachable && m.status.Summary.Outdates(m.server.Facts.Summary),
	}
}

// describe reads a machine from scratch into its record's facts.
func (m *machine) describe(ctx context.Context) error {
	defer m.close(ctx)
	return m.ask(func(conn BMC) error {
		found, err := conn.Describe(ctx)
		m.status = found.Status
		m.server.Facts = store.Facts{
			Identity: found.Status.Identity, Profile: found.Profile, Summary: found.Status.Summary,
			Hardware: found.Hardware, BootDevices: found.BootDevices, TakesHTTPImage: found.TakesHTTPImage,
		}
		m.remember(m.server)
		return err
	})
}

// Register reads a machine's hardware and records it. It never changes power. A record
// of the same name and machine is taken up, with its binding and quarantine.
func (f *Fleet) Register(ctx context.Context, name string, declared store.Declared) (Registration, error) {
	db, storeID, err := f.openToCreate(ctx)
	if err != nil {
		return Registration{}, err
	}
	m := &machine{fleet: f, server: &store.Server{Name: name, ID: rand.Text(), Declared: declared}}
	revised := func(s *store.Server) bool { return s.Declared.Revision != declared.Revision }
	if err := m.keepToPin(ctx, db, revised); errors.Is(err, store.ErrNotFound) {
		m.mayPin = true
	} else if err != nil {
		return Registration{}, err
	}
	if err := m.describe(ctx); err != nil {
		return Registration{}, err
	}
	fresh := m.server
	err = f.lock(ctx, db, fresh)
	if err == nil {
		if err = db.Servers.Create(ctx, fresh); err == nil {
			return m.registration(storeID), f.confirmLocks(ctx, db, fresh)
		}
	}
	if !errors.Is(err, store.ErrExists) {
		return Registration{}, errors.Join(err, dropUnusedLocks(ctx, db, name, lockKeys(fresh)))
	}
	m.server, err = f.rewrite(ctx, db, fresh, revised, func(s *store.Server) error {
		if sameMachine(s, fresh) {
			return nil
		}
		return problem.Errorf(problem.NameTaken, "server %s is already registered in %s as another machine (%s, at %s). Choose another `name`, "+
			"or import that server, then change its address and `revision`.", name, db, describeIdentity(s.Facts.Identity), s.Declared.Address)
	})
	if err != nil {
		return Registration{}, err
	}
	return m.registration(storeID), nil
}

// confirmLocks undoes a registration that was so slow that its locks were taken for abandoned.
func (f *Fleet) confirmLocks(ctx context.Context, db *store.DB, server *store.Server) error {
	lock, err := db.Locks.Get(ctx, lockKeys(server)[0])
	if err == nil && lock.Server == server.Name {
		return nil
	}
	if err = f.lock(ctx, db, server); problem.Of(err) == problem.AlreadyRegistered {
		return errors.Join(err, f.unregister(ctx, db, server.Name, server.ID))
	}
	return err
}

// rewrite gives an existing record the declared fields and facts of fresh, whose locks have been taken.
// The pinned certificate stays, unless renews says otherwise.
func (f *Fleet) rewrite(ctx context.Context, db *store.DB, fresh *store.Server, renews func(*store.Server) bool, admit func(*store.Server) error) (*store.Server, error) {
	keys := lockKeys(fresh)
	server, err := db.Servers.Change(ctx, fresh.Name, func(s *store.Server) error {
		if err := admit(s); err != nil {
			return err
		}
		keys = slices.Concat(keys, lockKeys(s))
		facts := fresh.Facts
		if known, found := s.Facts.Identity, facts.Identity; sameMachine(s, fresh) {
			// What the BMC does not tell just now still identifies the machine.
			facts.Identity = hardware.Identity{UUID: cmp.Or(found.UUID, known.UUID), Serial: cmp.Or(found.Serial, known.Serial)}
			// Our own boot erases the order that told the mode.
			facts.Profile.BootMode = cmp.Or(facts.Profile.BootMode, s.Facts.Profile.BootMode)
		}
		if !renews(s) {
			facts.Profile.CertificateSHA256 = s.Facts.Profile.CertificateSHA256
		}
		s.Declared, s.Facts, s.LastSeen = fresh.Declared, facts, fresh.LastSeen
		return nil
	})
	return server, errors.Join(err, dropUnusedLocks(ctx, db, fresh.Name, keys))
}

// ObserveServer looks at a registered server and changes nothing. It returns ErrGone if the record was removed.
func (f *Fleet) ObserveServer(ctx context.Context, ref ServerRef, wait time.Duration, warnings *problem.Warnings) (Registration, error) {
	db, _, err := f.open(ctx, ref.StoreID)
	if err != nil {
		return Registration{}, err
	}
	server, err := db.Servers.Get(ctx, ref.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && server.ID != ref.ID {
		return Registration{}, problem.ErrGone
	}
	if err != nil {
		return Registration{}, err
	}
	m := f.readOnly(server)
	err = m.refresh(ctx, wait, warnings)
	return m.registration(ref.StoreID), err
}
