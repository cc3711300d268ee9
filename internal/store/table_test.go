package store_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/sqlstore"
)

func newStore(t *testing.T) store.Store {
	t.Helper()
	s, err := sqlstore.NewSQLite(filepath.Join(t.TempDir(), "fleet.db"))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestList_KeepsALongListInOrderAndReportsOneDamagedRecord(t *testing.T) {
	s := newStore(t)
	db := store.NewDB(s)
	const n = 513
	var writers sync.WaitGroup
	for i := range n {
		writers.Go(func() {
			if err := db.Claims.Create(t.Context(), &store.Claim{Name: fmt.Sprintf("c%03d", i), Epoch: int64(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	claims, err := db.Claims.List(t.Context(), store.Filter{})
	must(t, err)
	for i := range n {
		if len(claims) != n || claims[i].Epoch != int64(i) {
			t.Fatalf("of %d claims, number %d is out of place", len(claims), i)
		}
	}

	_, err = s.Create(t.Context(), store.Record{Kind: store.KindClaim, Name: "c300-x", Data: []byte(`[]`)})
	must(t, err)
	if _, err := db.Claims.List(t.Context(), store.Filter{}); err == nil || !strings.Contains(err.Error(), "c300-x") {
		t.Errorf("want an error that names the damaged record, got %v", err)
	}
}

func TestChange_LosesNoConcurrentEdit(t *testing.T) {
	db := store.NewDB(newStore(t))
	must(t, db.Claims.Create(t.Context(), &store.Claim{Name: "db"}))
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if _, err := db.Claims.Change(t.Context(), "db", func(c *store.Claim) error { c.Epoch++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	claim, err := db.Claims.Get(t.Context(), "db")
	must(t, err)
	if claim.Epoch != 20 {
		t.Errorf("20 edits left the count at %d", claim.Epoch)
	}
}

// lossy makes each first attempt at a write, and then reports that the store is away.
type lossy struct {
	store.Store
	lost bool
}

func (l *lossy) lose(err error) error {
	if l.lost = !l.lost; l.lost {
		return store.ErrUnavailable
	}
	return err
}

func (l *lossy) Create(ctx context.Context, r store.Record) (string, error) {
	version, err := l.Store.Create(ctx, r)
	return version, l.lose(err)
}

func (l *lossy) Update(ctx context.Context, r store.Record) (string, error) {
	version, err := l.Store.Update(ctx, r)
	return version, l.lose(err)
}

func (l *lossy) Delete(ctx context.Context, kind store.Kind, name, version string) error {
	return l.lose(l.Store.Delete(ctx, kind, name, version))
}

func TestWrite_WhoseReplyIsLostIsMadeOnce(t *testing.T) {
	db := store.NewDB(&lossy{Store: newStore(t)})
	must(t, db.Claims.Create(t.Context(), &store.Claim{Name: "db"}))
	changed, err := db.Claims.Change(t.Context(), "db", func(c *store.Claim) error { c.Epoch++; return nil })
	must(t, err)
	stored, err := db.Claims.Get(t.Context(), "db")
	must(t, err)
	if stored.Epoch != 1 || stored.Version() != changed.Version() {
		t.Errorf("the store has count %d at version %s, want 1 at %s", stored.Epoch, stored.Version(), changed.Version())
	}
	if err := db.Claims.Create(t.Context(), &store.Claim{Name: "db"}); !errors.Is(err, store.ErrExists) {
		t.Errorf("creating another's record again gave %v, want ErrExists", err)
	}
	_, err = db.Claims.Change(t.Context(), "db", func(*store.Claim) error { return store.ErrDeleteRecord })
	must(t, err)
}

func TestRecord_OfANewerFormatIsRefusedUntouched(t *testing.T) {
	s := newStore(t)
	version, err := s.Create(t.Context(), store.Record{Kind: store.KindClaim, Name: "db", Data: fmt.Appendf(nil, `{"format":%d,"epoch":"reshaped"}`, store.Format+1)})
	must(t, err)
	_, err = store.NewDB(s).Claims.Change(t.Context(), "db", func(*store.Claim) error { return nil })
	if newer := new(store.FormatError); !errors.As(err, &newer) {
		t.Errorf("got %v, want a FormatError", err)
	}
	if record, _ := s.Get(t.Context(), store.KindClaim, "db"); record.Version != version {
		t.Error("the record was written to")
	}
}

// readCounter counts the reads that reach a store.
type readCounter struct {
	store.Store
	reads int
}

func (s *readCounter) Get(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	s.reads++
	return s.Store.Get(ctx, kind, name)
}

func TestChangeFrom_ReadsOnlyIfTheCopyIsOutOfDateOrNothingIsWritten(t *testing.T) {
	counter := &readCounter{Store: newStore(t)}
	claims := store.NewDB(counter).Claims
	must(t, claims.Create(t.Context(), &store.Claim{Name: "db"}))
	first, err := claims.Get(t.Context(), "db")
	must(t, err)
	change := func(from *store.Claim, decide func(*store.Claim) error, epoch int64, reads int) *store.Claim {
		t.Helper()
		counter.reads = 0
		changed, err := claims.ChangeFrom(t.Context(), from, decide)
		if must(t, err); changed.Epoch != epoch || counter.reads != reads {
			t.Errorf("the epoch is %d after %d reads, want %d after %d", changed.Epoch, counter.reads, epoch, reads)
		}
		return changed
	}
	count := func(c *store.Claim) error { c.Epoch++; return nil }
	first.Epoch = 100 // An edit of the copy is not written.
	change(change(first, count, 1, 0), count, 2, 0)
	change(first, count, 3, 1)
	change(first, func(*store.Claim) error { return store.ErrSkipWrite }, 3, 1)
	change(first, func(c *store.Claim) error {
		if c.Epoch == 0 {
			return errors.New("refused by an old copy")
		}
		return count(c)
	}, 4, 1)
}
