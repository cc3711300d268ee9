package sqlstore

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// wrapError names the store in a failure.
func (s *SQLite) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %s: %w", s, s.classifyError(err))
}

func (s *SQLite) classifyError(err error) error {
	if isLocked(err) {
		return fmt.Errorf("%w: another program has kept the file locked for %s; close that program or try again (%w)",
			store.ErrUnavailable, s.lockTimeout, err)
	}
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return errForeignFile
	case sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("the file is damaged; restore it from a backup (%w)", err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM:
		return fmt.Errorf("check that this user may read and write the file and its directory (%w)", err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%w: check that the disk is local, healthy and not full (%w)", store.ErrUnavailable, err)
	}
	return err
}

func isLocked(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_LOCKED || code == sqlite3.SQLITE_PROTOCOL
}

// resultCode is SQLite's primary result code, or 0 for an error from elsewhere.
func resultCode(err error) int {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		return sqliteErr.Code() & 0xff
	}
	return 0
}
