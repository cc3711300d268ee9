package storetest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// race runs n calls side by side, shared among the clients, and returns their errors.
func race(clients []store.Store, n int, call func(s store.Store, i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = call(clients[i%len(clients)], i) })
	}
	group.Wait()
	return errs
}

func onlyWinner(t *testing.T, errs []error, wantLoserErr error) int {
	t.Helper()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else {
			wantErr(t, "a losing write", err, wantLoserErr)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("writers %v succeeded, want exactly one", winners)
	}
	return winners[0]
}

func oneOfManyRacingWritersWins(t *testing.T, connect Connect) {
	clients := []store.Store{open(t, connect), open(t, connect), open(t, connect)}
	tried := make([]store.Record, 24)
	var winner store.Record
	for _, step := range []struct {
		write        func(store.Store, context.Context, store.Record) (string, error)
		wantLoserErr error
	}{{store.Store.Create, store.ErrExists}, {store.Store.Update, store.ErrConflict}} {
		errs := race(clients, len(tried), func(s store.Store, i int) (err error) {
			tried[i] = server("n1", fmt.Sprint("claim-", i), nil)
			tried[i].Version = winner.Version
			tried[i].Version, err = step.write(s, t.Context(), tried[i])
			return err
		})
		winner = tried[onlyWinner(t, errs, step.wantLoserErr)]
		wantStored(t, clients[0], winner)
	}
	onlyWinner(t, race(clients, len(tried), func(s store.Store, _ int) error {
		return s.Delete(t.Context(), winner.Kind, winner.Name, winner.Version)
	}), store.ErrConflict)
}

// Increment adds one to the number that a record holds as its data, trying again on a conflict.
func Increment(ctx context.Context, s store.Store, kind store.Kind, name string) error {
	for {
		record, err := s.Get(ctx, kind, name)
		if err != nil {
			return err
		}
		n, err := strconv.Atoi(string(record.Data))
		if err != nil {
			return err
		}
		record.Data = []byte(strconv.Itoa(n + 1))
		if _, err := s.Update(ctx, record); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func concurrentUpdatesAreNeverLost(t *testing.T, connect Connect) {
	clients := []store.Store{open(t, connect), open(t, connect)}
	counter := create(t, clients[0], store.Record{Kind: store.KindMeta, Name: "counter", Data: []byte("0")})
	errs := race(clients, 20, func(s store.Store, _ int) error {
		return Increment(t.Context(), s, counter.Kind, counter.Name)
	})
	wantErr(t, "Increment", errors.Join(errs...), nil)
	got, err := clients[1].Get(t.Context(), counter.Kind, counter.Name)
	wantErr(t, "Get", err, nil)
	if string(got.Data) != "20" {
		t.Fatalf("the counter is %s after 20 increments", got.Data)
	}
}

func failedWritesDoNotAffectOthers(t *testing.T, connect Connect) {
	s := open(t, connect)
	records := make([]store.Record, 300)
	errs := race([]store.Store{s}, len(records), func(s store.Store, i int) (err error) {
		records[i] = server(fmt.Sprintf("n%03d", i), "", labels{"rack": "r1"})
		if records[i].Version, err = s.Create(t.Context(), records[i]); err != nil {
			return err
		}
		if _, err := s.Create(t.Context(), records[i]); !errors.Is(err, store.ErrExists) {
			return errors.Join(errors.New("a second Create was not refused"), err)
		}
		return nil
	})
	wantErr(t, "Create", errors.Join(errs...), nil)
	wantServers(t, s, store.Filter{Labels: labels{"rack": "r1"}}, records...)
}

func listsNeverSeeHalfOfARelabelling(t *testing.T, connect Connect) {
	writer, reader := open(t, connect), open(t, connect)
	n1 := create(t, writer, server("n1", "", labels{"rack": "r1", "turn": "0"}))
	ctx, done := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer done()
	group.Go(func() {
		for ctx.Err() == nil {
			got, err := reader.List(t.Context(), n1.Kind, store.Filter{Labels: labels{"rack": "r1"}})
			if err != nil || len(got) != 1 {
				t.Errorf("List = %q, %v; want n1, whose rack never changed", got, err)
				return
			}
		}
	})
	next := n1
	for turn := range 20 {
		next.Labels = labels{"rack": "r1", "turn": strconv.Itoa(turn + 1)}
		next = update(t, writer, next)
	}
}
