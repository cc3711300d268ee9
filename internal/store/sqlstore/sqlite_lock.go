package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"time"
)

// SQLite's lock has no queue, and its own wait backs off to ten tries a second, so a busy
// process would starve the heartbeats of others. Instead, a writer that waits tries every
// lockPollInterval or so, and every writer sleeps for lockYieldDuration after each lockYieldInterval.
const (
	lockTimeout       = 30 * time.Second
	lockPollInterval  = 2 * time.Millisecond
	lockYieldDuration = 3 * lockPollInterval
	lockYieldInterval = 100 * time.Millisecond
)

func (s *SQLite) beginWithLock(ctx context.Context, db *sql.DB) (tx *sql.Tx, err error) {
	if time.Since(s.lastYield) > lockYieldInterval {
		time.Sleep(lockYieldDuration)
		s.lastYield = time.Now()
	}
	detached := context.WithoutCancel(ctx)
	err = s.retryWhileLocked(ctx, func() error {
		tx, err = db.BeginTx(detached, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A newer provider may have upgraded the file since it was opened.
	if _, err := inspectSQLite(detached, tx); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return tx, nil
}

// retryWhileLocked repeats try for as long as another connection's lock is in its way.
func (s *SQLite) retryWhileLocked(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(s.lockTimeout)
	for {
		err := try()
		if !isLocked(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPollInterval/2 + rand.N(lockPollInterval)): //nolint:gosec // Jitter needs no secrecy.
		}
	}
}
