package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	outageTimeout  = 30 * time.Second
	attemptTimeout = 20 * time.Second
)

// retryingStore rides out a store that drops away for a while, and settles a write whose
// reply was lost. Repeating a write is safe, as at most one copy can match the version.
type retryingStore struct {
	Store
	timeout time.Duration
}

func (s retryingStore) Get(ctx context.Context, kind Kind, name string) (record Record, err error) {
	_, err = s.retry(ctx, ctx, func(ctx context.Context) (err error) {
		record, err = s.Store.Get(ctx, kind, name)
		return err
	})
	return record, err
}

func (s retryingStore) List(ctx context.Context, kind Kind, filter Filter) (records []Record, err error) {
	_, err = s.retry(ctx, ctx, func(ctx context.Context) (err error) {
		records, err = s.Store.List(ctx, kind, filter)
		return err
	})
	return records, err
}

func (s retryingStore) Create(ctx context.Context, record Record) (string, error) {
	return s.write(ctx, record, s.Store.Create)
}

func (s retryingStore) Update(ctx context.Context, record Record) (string, error) {
	return s.write(ctx, record, s.Store.Update)
}

func (s retryingStore) Delete(ctx context.Context, kind Kind, name, version string) error {
	inDoubt, err := s.retry(ctx, context.WithoutCancel(ctx), func(ctx context.Context) error {
		return s.Store.Delete(ctx, kind, name, version)
	})
	if inDoubt && errors.Is(err, ErrConflict) {
		if _, readErr := s.Get(context.WithoutCancel(ctx), kind, name); errors.Is(readErr, ErrNotFound) {
			return nil
		}
	}
	return err
}

// write lets an attempt finish even if ctx ends: one abandoned in flight could land after the rollback has looked.
func (s retryingStore) write(ctx context.Context, record Record, send func(context.Context, Record) (string, error)) (version string, err error) {
	inDoubt, err := s.retry(ctx, context.WithoutCancel(ctx), func(ctx context.Context) (err error) {
		version, err = send(ctx, record)
		return err
	})
	interrupted := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	if !inDoubt || !interrupted && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrExists) {
		return version, err
	}
	stored, readErr := s.Get(context.WithoutCancel(ctx), record.Kind, record.Name)
	if readErr != nil && !errors.Is(readErr, ErrNotFound) {
		return "", readErr
	}
	if bytes.Equal(stored.Data, record.Data) {
		return stored.Version, nil
	}
	return "", err
}

// retry runs attempts under attemptCtx until ctx ends, and reports whether any was left in doubt.
func (s retryingStore) retry(ctx, attemptCtx context.Context, attempt func(context.Context) error) (inDoubt bool, err error) {
	start := time.Now()
	for failures := 0; ; failures++ {
		if ctx.Err() != nil {
			return inDoubt, context.Cause(ctx)
		}
		bounded, cancel := context.WithTimeout(attemptCtx, attemptTimeout)
		err = attempt(bounded)
		cancel()
		if err != nil && attemptCtx.Err() != nil {
			return inDoubt, context.Cause(attemptCtx)
		}
		if !errors.Is(err, ErrUnavailable) && !errors.Is(err, context.DeadlineExceeded) {
			return inDoubt, err
		}
		inDoubt = true
		if time.Since(start) >= s.timeout {
			return true, &OutageError{Where: s.String(), Waited: s.timeout, Last: err}
		}
		if err := backOff(ctx, failures, 50*time.Millisecond, 2*time.Second); err != nil {
			return true, err
		}
	}
}

// OutageError is a store that stayed away.
type OutageError struct {
	Where  string
	Waited time.Duration
	Last   error
}

func (e *OutageError) Error() string {
	return fmt.Sprintf("%s did not answer for %s (%v). Check that it is running and reachable, then apply again to resume the unfinished work",
		e.Where, e.Waited, e.Last)
}

// Is makes an outage an ErrUnavailable.
func (e *OutageError) Is(target error) bool { return target == ErrUnavailable }
