// Package store keeps the record of who holds which server. A Store is any database that can compare and swap a
// versioned document. DB adds the record types, their formats, and the retries, so that all databases behave alike.
package store

import (
	"context"
	"errors"
)

// Kind is a family of records with its own names.
type Kind string

// The kinds of record.
const (
	KindServer    Kind = "server"
	KindClaim     Kind = "claim"
	KindIdentity  Kind = "identity"
	KindHistory   Kind = "history"
	KindMachine   Kind = "machine"
	KindTombstone Kind = "tombstone"
	KindMeta      Kind = "meta"
)

// Kinds is every kind: what a move and an export carry. Claims come first, so that a move
// stops an apply at its lease before it stops it at its servers.
var Kinds = []Kind{KindClaim, KindServer, KindIdentity, KindHistory, KindMachine, KindTombstone, KindMeta}

// Record is a versioned document as a Store keeps it.
type Record struct {
	Kind Kind
	// Name is DNS-style, of at most 253 characters.
	Name string
	// Version is opaque. It changes with every write and never comes back, even after a delete.
	Version string
	// Holder and Labels are what lists filter by.
	Holder string
	Labels map[string]string
	// Data is JSON, returned byte for byte.
	Data []byte
}

// Filter narrows a list. The zero value matches every record.
type Filter struct {
	// Holder, if set, is the holder to match; a pointer to "" matches records that have none.
	Holder *string
	// Labels must all be present with these values.
	Labels map[string]string
}

// Store is all that the provider needs of a database. Each call is atomic, and a
// write that returns has been made durable. Get and List change nothing: a store that
// was never written to reads as empty, and stays as it was.
type Store interface {
	Get(ctx context.Context, kind Kind, name string) (Record, error)
	// List returns records sorted by name.
	List(ctx context.Context, kind Kind, filter Filter) ([]Record, error)
	// Create returns the record's first version, or ErrExists.
	Create(ctx context.Context, record Record) (version string, err error)
	// Update returns the new version, or ErrConflict unless record.Version is the stored one.
	Update(ctx context.Context, record Record) (version string, err error)
	// Delete returns ErrConflict unless version is the stored one.
	Delete(ctx context.Context, kind Kind, name, version string) error
	Close() error
	// String says where the store is, without any password.
	String() string
}

// The errors that callers decide on.
var (
	ErrNotFound = errors.New("no such record")
	ErrExists   = errors.New("the record already exists")
	// ErrConflict also covers a record that was deleted since it was read.
	ErrConflict = errors.New("the record has changed since it was read")
	// ErrUnavailable marks a failure that may pass. A write may or may not have been made.
	ErrUnavailable = errors.New("the store is unavailable")
)
