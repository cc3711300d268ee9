package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

// DB is a Store's records as types.
type DB struct {
	Servers   Table[Server, *Server]
	Claims    Table[Claim, *Claim]
	Locks     Table[Lock, *Lock]
	Histories Table[History, *History]
	Machines  Table[Machine, *Machine]

	// OnConflict, if set, hears of each write that lost to another.
	OnConflict func(ctx context.Context, kind Kind, name string)

	tombstones Table[tombstone, *tombstone]
	meta       Table[meta, *meta]
	store      Store
	// maxRecordBytes is 0 for no limit.
	maxRecordBytes int
}

// NewDB reads and writes typed records in s.
func NewDB(s Store) *DB {
	db := &DB{store: retryingStore{Store: s, timeout: outageTimeout}}
	if limited, ok := s.(SizeLimited); ok {
		db.maxRecordBytes = limited.MaxRecordBytes()
	}
	db.Servers = Table[Server, *Server]{db, KindServer}
	db.Claims = Table[Claim, *Claim]{db, KindClaim}
	db.Locks = Table[Lock, *Lock]{db, KindIdentity}
	db.Histories = Table[History, *History]{db, KindHistory}
	db.Machines = Table[Machine, *Machine]{db, KindMachine}
	db.tombstones = Table[tombstone, *tombstone]{db, KindTombstone}
	db.meta = Table[meta, *meta]{db, KindMeta}
	return db
}

func (db *DB) String() string { return db.store.String() }

// Close closes the Store.
func (db *DB) Close() error { return db.store.Close() }

const metaName = "store"

// meta is the store's record of itself.
type meta struct {
	header
	ID string `json:"id"`
	// Moves has an ID for each move and import that the fleet has been through, the latest last.
	// The two stores of one move have the same list.
	Moves []string `json:"moves,omitempty"`
	// Incoming says where the records are coming from, until all of them are here and verified.
	Incoming string `json:"incoming,omitempty"`
	// Upgrading means that some records may still be in an earlier format.
	Upgrading bool `json:"upgrading,omitempty"`
}

func (m *meta) index() Record { return Record{Kind: KindMeta, Name: metaName} }

// ID returns the store's identity, or "" if nothing was ever written to it.
// It fails if the fleet has left this store, or has not yet arrived.
func (db *DB) ID(ctx context.Context) (string, error) {
	m, err := db.meta.Get(ctx, metaName)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if m.Incoming != "" {
		return "", &IncomingError{Where: db.String(), From: m.Incoming}
	}
	return m.ID, nil
}

// EnsureID returns the store's identity, and gives an empty store one.
func (db *DB) EnsureID(ctx context.Context) (string, error) {
	if id, err := db.ID(ctx); id != "" || err != nil {
		return id, err
	}
	if err := db.meta.Create(ctx, &meta{ID: rand.Text()}); err != nil && !errors.Is(err, ErrExists) {
		return "", err
	}
	return db.ID(ctx)
}

// WrongStoreError is a store other than the one that a resource remembers.
type WrongStoreError struct {
	Where, Found, Wanted string
}

func (e *WrongStoreError) Error() string {
	found := "is empty"
	if e.Found != "" {
		found = "is store " + e.Found
	}
	return fmt.Sprintf("this resource is recorded in store %s, but %s %s. Point the provider's `store` or BAREMETAL_STORE at the right one. "+
		"If that store is permanently lost, run `terraform state rm` on the resource", e.Wanted, e.Where, found)
}

// Expect fails unless this is the store with that identity, so that a wrong or empty
// store never reads as one whose records were deleted.
func (db *DB) Expect(ctx context.Context, id string) error {
	found, err := db.ID(ctx)
	if err == nil && found != id {
		return &WrongStoreError{Where: db.String(), Found: found, Wanted: id}
	}
	return err
}

// MovedError is a store that was sealed when its fleet moved.
type MovedError struct {
	Where, To string
}

func (e *MovedError) Error() string {
	return fmt.Sprintf("the fleet in %s has moved to %s. Point the provider's `store` or BAREMETAL_STORE there", e.Where, e.To)
}

// IncomingError is a store that a move or an import has not finished filling.
type IncomingError struct {
	Where, From string
}

func (e *IncomingError) Error() string {
	return fmt.Sprintf("%s is being filled from %s, and cannot be used until that has finished. "+
		"If the `baremetalctl copy` or `import` was interrupted, run it again", e.Where, e.From)
}

// EmptyError is a store with no fleet in it, where one is needed.
type EmptyError struct {
	Where string
}

func (e *EmptyError) Error() string {
	return fmt.Sprintf("there is no fleet in %s: the store is empty or does not exist. Use the same store as the provider's `store`", e.Where)
}
