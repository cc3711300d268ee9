package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// snapshot is a store's records as they are kept, so that fields which this release does not know survive.
type snapshot []Record

type recordKey struct {
	kind Kind
	name string
}

func keyOf(record Record) recordKey { return recordKey{record.Kind, record.Name} }

func isMeta(record Record) bool { return record.Kind == KindMeta && record.Name == metaName }

// snapshot lists every record but the store's own.
func (db *DB) snapshot(ctx context.Context) (snapshot, error) {
	var all snapshot
	for _, kind := range Kinds {
		records, err := db.store.List(ctx, kind, Filter{})
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(records, isMeta)...)
	}
	return all, nil
}

func (s snapshot) byKey() map[recordKey]Record {
	records := make(map[recordKey]Record, len(s))
	for _, record := range s {
		records[keyOf(record)] = record
	}
	return records
}

func sameContent(a, b Record) bool {
	return keyOf(a) == keyOf(b) && a.Holder == b.Holder && maps.Equal(a.Labels, b.Labels) && bytes.Equal(a.Data, b.Data)
}

// unsealed returns the records as a store in use has them. It fails on one that is damaged or of a newer format.
func (s snapshot) unsealed() (snapshot, error) {
	open := make(snapshot, len(s))
	for i, record := range s {
		var err error
		if open[i], err = withFields(record, fields{"moved_to": nil}); err != nil {
			return nil, err
		}
	}
	return open, nil
}

type fields = map[string]any

// withFields sets a record's fields, and removes those given as nil. Equal documents come out as equal bytes.
func withFields(record Record, changes fields) (Record, error) {
	head, err := decodeEvenIfSealed[headerOnly](record)
	if err != nil {
		return record, err
	}
	var doc fields
	decoder := json.NewDecoder(bytes.NewReader(record.Data))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil || head.Format < 1 {
		return record, fmt.Errorf("the store's %s record %q is damaged: it has no format number", record.Kind, record.Name)
	}
	maps.Copy(doc, changes)
	for name, value := range changes {
		if value == nil {
			delete(doc, name)
		}
	}
	record.Data, err = json.Marshal(doc)
	return record, err
}

// headerOnly is a record of any kind, read only as far as its header.
type headerOnly struct{ header }

func (*headerOnly) index() Record { return Record{} }

// metaRecord is a store's record of itself, in whatever state. ID is empty if there is none.
type metaRecord struct {
	meta
	record Record
}

func (db *DB) readMeta(ctx context.Context) (metaRecord, error) {
	record, err := db.store.Get(ctx, KindMeta, metaName)
	if errors.Is(err, ErrNotFound) {
		return metaRecord{}, nil
	}
	if err != nil {
		return metaRecord{}, err
	}
	return decodeMetaRecord(record)
}

func decodeMetaRecord(record Record) (metaRecord, error) {
	m, err := decodeEvenIfSealed[meta](record)
	if err != nil {
		return metaRecord{}, err
	}
	return metaRecord{meta: *m, record: record}, nil
}

// readSourceMeta returns the meta record of a store that can be copied: sealed or not, but neither empty nor partly filled.
func (db *DB) readSourceMeta(ctx context.Context) (metaRecord, error) {
	s, err := db.readMeta(ctx)
	switch {
	case err != nil:
	case s.ID == "":
		err = &EmptyError{Where: db.String()}
	case s.Incoming != "":
		err = &IncomingError{Where: db.String(), From: s.Incoming}
	}
	return s, err
}

// writeMeta replaces the meta record that was read as old with base plus changes.
func (db *DB) writeMeta(ctx context.Context, old, base metaRecord, changes fields) (metaRecord, error) {
	changes["write"] = rand.Text()
	record, err := withFields(base.record, changes)
	if err != nil {
		return metaRecord{}, err
	}
	if record.Version, err = db.put(ctx, record, old.record.Version); err != nil {
		return metaRecord{}, db.explainConflict(err)
	}
	return decodeMetaRecord(record)
}

// put writes a record over that version, or as a new one if there is none.
func (db *DB) put(ctx context.Context, record Record, version string) (string, error) {
	if record.Version = version; version == "" {
		return db.store.Create(ctx, record)
	}
	return db.store.Update(ctx, record)
}

func (db *DB) explainConflict(err error) error {
	if errors.Is(err, ErrConflict) || errors.Is(err, ErrExists) {
		return fmt.Errorf("another program wrote to %s at the same time, perhaps another copy or import. Wait for it to finish, then run this again: %w", db, err)
	}
	return err
}

// Contents is what was moved, exported or imported.
type Contents struct {
	StoreID string
	Servers int
	Claims  int
}

func (s snapshot) contents(storeID string) Contents {
	counts := map[Kind]int{}
	for _, record := range s {
		counts[record.Kind]++
	}
	return Contents{StoreID: storeID, Servers: counts[KindServer], Claims: counts[KindClaim]}
}
