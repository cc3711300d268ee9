package sqlstore

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// maxBatchSize bounds how many writes share a transaction, and so how long it keeps others out.
const maxBatchSize = 256

// write is one caller's change, waiting to share a commit with others.
type write[Change any] struct {
	change  Change
	started atomic.Bool
	applied bool
	done    chan error
}

// tryStart is won either by the writer or by a caller that gives up, so a write that
// returns its context's error has not been made, and never will be.
func (w *write[Change]) tryStart() bool { return w.started.CompareAndSwap(false, true) }

// queue commits writes in their order of arrival. Those that queue up during one
// commit share the next, and its flush to disk.
type queue[Change any] struct {
	closeCtx context.Context
	// commit returns the batch that starts with first, and the outcome that its writes share.
	commit  func(first *write[Change]) ([]*write[Change], error)
	writes  chan *write[Change]
	start   sync.Once
	stopped chan struct{}
}

func newQueue[Change any](closeCtx context.Context, commit func(*write[Change]) ([]*write[Change], error)) *queue[Change] {
	return &queue[Change]{closeCtx: closeCtx, commit: commit, writes: make(chan *write[Change]), stopped: make(chan struct{})}
}

// submit returns once the change has been made durable, or its condition has failed.
func (q *queue[Change]) submit(ctx context.Context, change Change) (applied bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	q.start.Do(func() { go q.run() })

	w := &write[Change]{change: change, done: make(chan error, 1)}
	select {
	case q.writes <- w:
	case <-q.stopped:
		return false, errClosed
	case <-ctx.Done():
		return false, ctx.Err()
	}

	select {
	case err = <-w.done:
	case <-ctx.Done():
		if w.tryStart() {
			return false, ctx.Err()
		}
		err = <-w.done
	}
	return w.applied, err
}

func (q *queue[Change]) run() {
	defer close(q.stopped)
	for q.closeCtx.Err() == nil {
		select {
		case <-q.closeCtx.Done():
		case first := <-q.writes:
			batch, err := q.commit(first)
			for _, w := range batch {
				w.done <- err
			}
		}
	}
}

func (q *queue[Change]) nextBatch(first *write[Change], limit int) []*write[Change] {
	batch := []*write[Change]{first}
	for len(batch) < limit {
		select {
		case w := <-q.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
	return batch
}

// failAll is a commit that could not begin. Every queued write has already waited for that attempt, so it fails too.
func (q *queue[Change]) failAll(first *write[Change], err error) ([]*write[Change], error) {
	if q.closeCtx.Err() != nil {
		err = errClosed
	}
	return q.nextBatch(first, math.MaxInt), err
}

// wait returns when the commit in progress has finished. closeCtx must be done.
func (q *queue[Change]) wait() {
	q.start.Do(func() { close(q.stopped) })
	<-q.stopped
}
