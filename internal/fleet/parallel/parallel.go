// Package parallel runs work on many servers at once. Unlike errgroup, it never cancels work that has started, since a
// server must not be left half-way because another failed, and it returns every error.
package parallel

import (
	"errors"
	"sync"
)

// Each runs work on every item at once.
func Each[T any](items []T, work func(index int, item T) error) error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = work(i, item) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// Limit is Throttle with at most limit items running.
func Limit[T comparable](items []T, limit int, work func(T) error) error {
	return Throttle(items, func(running map[T]bool) (bool, error) { return len(running) < limit, nil }, work)
}

// Throttle starts the items in order, each when hasRoom allows. After a failure it starts no more.
// If hasRoom says no while nothing is running, it must return an error.
func Throttle[T comparable](items []T, hasRoom func(running map[T]bool) (bool, error), work func(T) error) (err error) {
	type result struct {
		item T
		err  error
	}
	results, running := make(chan result, len(items)), map[T]bool{}
	collect := func() {
		done := <-results
		delete(running, done.item)
		err = errors.Join(err, done.err)
	}
	for len(items) > 0 && err == nil {
		var room bool
		if room, err = hasRoom(running); err != nil {
			break
		}
		// Something may have failed while hasRoom was deciding.
		if len(results) > 0 || !room {
			collect()
			continue
		}
		item := items[0]
		items, running[item] = items[1:], true
		go func() { results <- result{item, work(item)} }()
	}
	for len(running) > 0 {
		collect()
	}
	return err
}
