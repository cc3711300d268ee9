package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
)

// maxTombstoneIDs is how many times a name can be used again before the store forgets its first ID.
const maxTombstoneIDs = 100

// tombstone lists the IDs that one name has had. It tells a record that was deleted from one that a backup never had.
type tombstone struct {
	header
	Key string   `json:"key"`
	IDs []string `json:"ids"`
	// LastHolder is that of the last server with the name which a claim had used.
	LastHolder string `json:"last_holder,omitempty"`
}

func (t *tombstone) index() Record { return Record{Kind: KindTombstone, Name: t.Key} }

func tombstoneKey(kind Kind, name string) string { return string(kind) + "-" + Digest(name) }

// Digest returns a short hash of any text, fit for a record's name.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}

// AddTombstone notes that the record with this name and these IDs is about to be deleted.
func (t Table[T, D]) AddTombstone(ctx context.Context, name string, ids ...string) error {
	return t.db.addTombstone(ctx, tombstoneKey(t.kind, name), "", ids)
}

// AddServerTombstone is AddTombstone for a server. It also keeps the server's LastHolder.
func (db *DB) AddServerTombstone(ctx context.Context, s *Server) error {
	return db.addTombstone(ctx, tombstoneKey(KindServer, s.Name), s.LastHolder, slices.Concat(s.FormerIDs, []string{s.ID}))
}

// LastHolder returns the LastHolder that a server's name had when its record was deleted, or "".
func (db *DB) LastHolder(ctx context.Context, serverName string) (string, error) {
	known, err := db.tombstones.Get(ctx, tombstoneKey(KindServer, serverName))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return known.LastHolder, nil
}

func (db *DB) addTombstone(ctx context.Context, key, lastHolder string, ids []string) error {
	return db.tombstones.Upsert(ctx, key, func(known *tombstone) error {
		all := append(slices.DeleteFunc(known.IDs, func(id string) bool { return slices.Contains(ids, id) }), ids...)
		known.Key, known.IDs, known.LastHolder = key, all[max(0, len(all)-maxTombstoneIDs):], cmp.Or(lastHolder, known.LastHolder)
		return nil
	})
}

// HasTombstone reports whether the store has deleted a record with this name and ID.
func (t Table[T, D]) HasTombstone(ctx context.Context, name, id string) (bool, error) {
	known, err := t.db.tombstones.Get(ctx, tombstoneKey(t.kind, name))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && slices.Contains(known.IDs, id), err
}
