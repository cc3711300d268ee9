package store

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
)

// Format is the version of the records' layout that this release writes, and the newest that it reads.
const Format = 2

// header is the part that every document has.
type header struct {
	Format int `json:"format"`
	// Write is new with every write, so that a writer whose reply was lost can recognise its own.
	Write string `json:"write"`
	// Generation counts the record's writes. Unlike its version, it is copied with it, so it tells an older copy from a newer.
	Generation int64 `json:"generation,omitempty"`
	// MovedTo seals the record: it says where the fleet went.
	MovedTo string `json:"moved_to,omitempty"`
	// version and data are the record as it was read or written.
	version string
	data    []byte
}

func (h *header) head() *header { return h }

// Version returns the version that the record had when it was read or written.
func (h *header) Version() string { return h.version }

type document[T any] interface {
	*T
	head() *header
	// index returns the record's key and what lists filter it by.
	index() Record
}

// FormatError is a record that a later release wrote.
type FormatError struct {
	Found int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("the store is in format %d and this release reads up to format %d; nothing was changed. Upgrade the provider and baremetalctl", e.Found, Format)
}

func encode[T any, D document[T]](doc D) (Record, error) {
	head := doc.head()
	head.Format, head.Write = Format, rand.Text()
	head.Generation++
	record := doc.index()
	record.Version = head.version
	var err error
	record.Data, err = json.Marshal(doc)
	return record, err
}

// decode reads a record for use, which a sealed one is not fit for.
func decode[T any, D document[T]](db *DB, record Record) (D, error) {
	doc, err := decodeEvenIfSealed[T, D](record)
	if err == nil && doc.head().MovedTo != "" {
		return nil, &MovedError{Where: db.String(), To: doc.head().MovedTo}
	}
	return doc, err
}

func decodeEvenIfSealed[T any, D document[T]](record Record) (D, error) {
	doc := D(new(T))
	// A later format may not fit today's types, so the number is judged before the error.
	err := json.Unmarshal(record.Data, doc)
	if found := doc.head().Format; found > Format {
		return nil, &FormatError{Found: found}
	}
	if server, ok := any(doc).(*Server); ok && err == nil && server.Format == 1 {
		err = server.migrateFormat1(record.Data)
	}
	if err != nil {
		return nil, fmt.Errorf("the store's %s record %q is damaged: %w", record.Kind, record.Name, err)
	}
	doc.head().version, doc.head().data = record.Version, record.Data
	return doc, nil
}
