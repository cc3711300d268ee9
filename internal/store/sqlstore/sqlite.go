package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// SQLite is a store.Store in a file, which it opens on first use.
type SQLite struct {
	path        string
	lockTimeout time.Duration
	// closeCtx ends at Close.
	closeCtx context.Context
	cancel   context.CancelFunc

	// readersMu is the lock on readers, as a channel so that a wait for it can be cancelled.
	readersMu chan struct{}
	readers   *readers
	listSlots chan struct{}

	writes *queue[apply]
	// These belong to the writing goroutine until that has ended.
	writer    *writer
	lastYield time.Time
}

var _ store.Store = (*SQLite)(nil)

// NewSQLite returns the store in the file at path. The first write creates the file.
func NewSQLite(path string) (*SQLite, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("cannot tell where the store %q is; give its absolute path: %w", path, err)
	}
	s := &SQLite{path: absolute, lockTimeout: lockTimeout, readersMu: make(chan struct{}, 1), listSlots: make(chan struct{}, maxLists)}
	s.closeCtx, s.cancel = context.WithCancel(context.Background())
	s.writes = newQueue(s.closeCtx, s.commitBatch)
	return s, nil
}

// Close lets the commit in progress finish, fails the writes that wait, and closes the database.
func (s *SQLite) Close() error {
	s.cancel()
	s.writes.wait()

	s.readersMu <- struct{}{}
	defer func() { <-s.readersMu }()
	var err error
	if s.readers != nil {
		err = s.readers.db.Close()
	}
	if s.writer != nil {
		err = errors.Join(err, s.writer.db.Close())
	}
	return s.wrapError(err)
}

// String says where the store is.
func (s *SQLite) String() string { return "sqlite://" + s.urlPath() }

// urlPath starts with a slash even before a Windows drive letter.
func (s *SQLite) urlPath() string {
	return "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/")
}

// open never creates the file, since SQLite would make it readable by everyone.
func (s *SQLite) open(pragmas ...string) (*sql.DB, error) {
	query := url.Values{
		"mode":      {"rw"},
		"_txlock":   {"immediate"},
		"_error_rc": {"1"},
		"_pragma":   append(pragmas, "synchronous(FULL)", "fullfsync(1)"),
	}
	dsn := url.URL{Scheme: "file", Path: s.urlPath(), RawQuery: query.Encode()}
	return sql.Open("sqlite", dsn.String())
}

func (s *SQLite) connectToRead(ctx context.Context) (*sql.DB, error) {
	if exists, err := checkFile(s.path); !exists {
		return nil, err
	}
	db, err := s.open("query_only(1)", fmt.Sprintf("busy_timeout(%d)", s.lockTimeout.Milliseconds()))
	if err != nil {
		return nil, err
	}
	if ready, err := inspectSQLite(ctx, db); !ready {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (s *SQLite) connectToWrite(ctx context.Context) (*sql.DB, error) {
	if err := createFile(s.path); err != nil {
		return nil, err
	}
	db, err := s.open()
	if err != nil {
		return nil, err
	}
	if err := s.retryWhileLocked(ctx, func() error { return setUpSQLite(ctx, db, s.path) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
