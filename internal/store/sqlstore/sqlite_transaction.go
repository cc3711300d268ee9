package sqlstore

import (
	"context"
	"database/sql"
	"errors"
)

// writer is the one connection that writes, with its prepared statements.
type writer struct {
	db       *sql.DB
	prepared [statementCount]*sql.Stmt
}

// transaction keeps its first error, after which it runs nothing and can only roll back.
type transaction struct {
	tx     *sql.Tx
	writer *writer
	bound  [statementCount]*sql.Stmt
	err    error
}

// exec reports whether the statement changed a row.
func (t *transaction) exec(s statement, args ...any) bool {
	if t.err != nil {
		return false
	}
	// The transaction is shared, so no one caller's context may interrupt it.
	ctx := context.Background()
	if t.bound[s] == nil {
		t.bound[s] = t.tx.StmtContext(ctx, t.writer.prepared[s])
	}
	var result sql.Result
	if result, t.err = t.bound[s].ExecContext(ctx, args...); t.err != nil {
		return false
	}
	var changed int64
	changed, t.err = result.RowsAffected()
	return changed > 0
}

func (t *transaction) finish() error {
	if t.err != nil {
		_ = t.tx.Rollback() // The database may have rolled back already; the first error is the cause.
		return t.err
	}
	return t.tx.Commit()
}

// apply reports whether a write's condition held. If not, it has changed nothing.
type apply = func(*transaction) bool

func (s *SQLite) submit(ctx context.Context, errNotApplied error, change apply) error {
	applied, err := s.writes.submit(ctx, change)
	if err == nil && !applied {
		return errNotApplied
	}
	return s.wrapError(err)
}

func (s *SQLite) commitBatch(first *write[apply]) ([]*write[apply], error) {
	tx, err := s.begin()
	if err != nil {
		return s.writes.failAll(first, err)
	}
	batch := s.writes.nextBatch(first, maxBatchSize)
	for _, w := range batch {
		if w.tryStart() {
			w.applied = w.change(tx)
		}
	}
	return batch, tx.finish()
}

func (s *SQLite) begin() (*transaction, error) {
	if s.writer == nil {
		db, err := s.connectToWrite(s.closeCtx)
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(1)
		w := &writer{db: db}
		for i, query := range statementSQL {
			if w.prepared[i], err = db.PrepareContext(s.closeCtx, query); err != nil {
				return nil, errors.Join(err, db.Close())
			}
		}
		s.writer = w
	}
	tx, err := s.beginWithLock(s.closeCtx, s.writer.db)
	if err != nil {
		return nil, err
	}
	return &transaction{tx: tx, writer: s.writer}, nil
}
