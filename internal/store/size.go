package store

import (
	"encoding/json"
	"fmt"
)

// SizeLimited is a Store whose records have a size limit that users can reach.
type SizeLimited interface {
	MaxRecordBytes() int
}

// reservedBytes is kept free in a server's record for its binding, its events, a quarantine and the store's index.
const reservedBytes = 128 << 10

// TooLargeError is a server whose record has no room in the store.
type TooLargeError struct {
	Server, Where string
	Bytes, Limit  int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("server %s takes %d KiB as JSON, and %s has room for %d KiB per server, so it was not written. "+
		"Shorten its `metadata` and `labels`, or use the PostgreSQL store", e.Server, e.Bytes>>10, e.Where, e.Limit>>10)
}

// CheckSize refuses a server whose record could outgrow the store once it is held, and so could not be released.
func (db *DB) CheckSize(server *Server) error {
	if db.maxRecordBytes == 0 {
		return nil
	}
	registered, err := json.Marshal([]any{server.Declared, server.Facts, server.index().Labels})
	if limit := db.maxRecordBytes - reservedBytes; err == nil && len(registered) > limit {
		return &TooLargeError{Server: server.Name, Where: db.String(), Bytes: len(registered), Limit: limit}
	}
	return err
}

func (db *DB) checkSizes(records snapshot) error {
	for _, record := range records {
		if record.Kind != KindServer || db.maxRecordBytes == 0 {
			continue
		}
		server, err := decodeEvenIfSealed[Server](record)
		if err == nil {
			err = db.CheckSize(server)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
