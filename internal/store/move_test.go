package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

func TestMove_CarriesEverythingBetweenEachPairOfKinds(t *testing.T) {
	t.Parallel()
	for kind, newPlace := range teststores.Kinds {
		t.Run(kind+" to", func(t *testing.T) {
			teststores.Each(t, func(t *testing.T, place teststores.Place) {
				from, to := stock(t, openPlace(t, newPlace(t))), openPlace(t, place)
				want := dump(t, from)
				must(t, move(t, from, to))
				equal(t, "the destination", dump(t, to), want)
				held, err := store.NewDB(to).Servers.List(t.Context(), store.Filter{Holder: new("CLAIM"), Labels: map[string]string{"rack": "r1"}})
				must(t, err)
				equal(t, "servers found by holder and label", len(held), 1)

				old := store.NewDB(from)
				_, opening := old.EnsureID(t.Context())
				_, changing := old.Servers.Change(t.Context(), "n1", func(*store.Server) error { return nil })
				_, listing := old.Claims.List(t.Context(), store.Filter{})
				for _, err := range []error{opening, changing, listing, old.Expect(t.Context(), "any"), old.Claims.Create(t.Context(), &store.Claim{Name: "late"})} {
					fails(t, err, "has moved to "+to.String())
				}
				if _, err := from.Get(t.Context(), store.KindClaim, "late"); !errors.Is(err, store.ErrNotFound) {
					t.Errorf("the late record was left in the sealed store (%v)", err)
				}
			})
		})
	}
}

// movedAndChanged returns a fleet in use, and the sealed store that it came from.
func movedAndChanged(t *testing.T) (live, sealed store.Store) {
	sealed, live = stock(t, newStore(t)), newStore(t)
	must(t, move(t, sealed, live))
	db := store.NewDB(live)
	_, err := db.Claims.Change(t.Context(), "db", func(*store.Claim) error { return store.ErrDeleteRecord })
	must(t, err)
	_, err = db.Servers.Change(t.Context(), "n1", func(s *store.Server) error { s.Binding = nil; return nil })
	must(t, err)
	must(t, db.Servers.Create(t.Context(), &store.Server{Name: "n2"}))
	return live, sealed
}

func TestMove_InterruptedAtAnyCallCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for name, stores := range map[string]func(*testing.T) (from, to store.Store){
		"to an empty store":     func(t *testing.T) (from, to store.Store) { return stock(t, newStore(t)), newStore(t) },
		"back to the old store": movedAndChanged,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n := 1; ; n++ {
				from, to := stores(t)
				want, kill := dump(t, from), killAt(n)
				err := move(t, interceptedStore{from, kill}, interceptedStore{to, kill})
				if err != nil && !errors.Is(err, errKilled) || err == nil && n < 20 {
					t.Fatalf("killed at call %d: %v", n, err)
				}
				if inUse(t, from) && inUse(t, to) {
					t.Fatalf("killed at call %d, both stores are open", n)
				}
				if inUse(t, to) {
					equal(t, fmt.Sprint("the destination, open after call ", n), dump(t, to), want)
				}
				must(t, move(t, from, to))
				equal(t, fmt.Sprint("the destination, resumed after call ", n), dump(t, to), want)
				equal(t, "which stores are open", []bool{inUse(t, from), inUse(t, to)}, []bool{false, true})
				if err == nil {
					return
				}
			}
		})
	}
}

func TestMove_KeepsAWriteMadeBeforeAnyOfItsCalls(t *testing.T) {
	t.Parallel()
	var accepted, refused int
	for n, ran := 1, true; ran; n++ {
		from, to := stock(t, newStore(t)), newStore(t)
		var created, changed, deleted error
		ran = false
		tap := before(n, &ran, func() {
			db := store.NewDB(from)
			created = db.Claims.Create(t.Context(), &store.Claim{Name: "late"})
			_, changed = db.Servers.Change(t.Context(), "n1", func(s *store.Server) error { s.Declared.Cordoned = true; return nil })
			_, deleted = db.Claims.Change(t.Context(), "db", func(*store.Claim) error { return store.ErrDeleteRecord })
		})
		must(t, move(t, interceptedStore{from, tap}, interceptedStore{to, tap}))
		if !ran {
			break
		}
		got := dump(t, to)
		for _, write := range []struct {
			err     error
			arrived bool
		}{{created, got["claim/late"] != ""}, {changed, strings.Contains(got["server/n1"], "cordoned:true")}, {deleted, got["claim/db"] == ""}} {
			switch {
			case write.err == nil && write.arrived:
				accepted++
			case isMoved(write.err) && (!write.arrived || errors.Is(write.err, created)):
				refused++
			default:
				t.Errorf("before call %d: a write ended with %v, and arrived = %t", n, write.err, write.arrived)
			}
		}
	}
	if accepted == 0 || refused == 0 {
		t.Errorf("%d writes were accepted and %d refused, want some of each", accepted, refused)
	}
}

func TestMove_LosesNoWriteOfRacingWriters(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		from, to := stock(t, openPlace(t, place)), newStore(t)
		source, destination := store.NewDB(openPlace(t, place)), store.NewDB(to)
		acknowledged := make([]int64, 3)
		var writers, started sync.WaitGroup
		for i := range acknowledged {
			name := fmt.Sprint("writer-", i)
			must(t, source.Claims.Create(t.Context(), &store.Claim{Name: name}))
			started.Add(1)
			writers.Go(func() {
				for start := sync.OnceFunc(started.Done); ; {
					opened := inUse(t, to)
					_, err := source.Claims.Change(t.Context(), name, func(c *store.Claim) error { c.Epoch++; return nil })
					if start(); err != nil || opened {
						fails(t, err, "has moved")
						return
					}
					acknowledged[i]++
				}
			})
		}
		started.Wait()
		err := move(t, from, to)
		if err != nil {
			_ = source.Close()
		}
		writers.Wait()
		must(t, err)
		for i, want := range acknowledged {
			claim, err := destination.Claims.Get(t.Context(), fmt.Sprint("writer-", i))
			must(t, err)
			equal(t, "writes that arrived", claim.Epoch, want)
		}
	})
}

func TestMove_RefusesBeforeChangingAnything(t *testing.T) {
	t.Parallel()
	type pair = func(t *testing.T) (from, to store.Store)
	with := func(t *testing.T, s store.Store, data string) store.Store {
		_, err := s.Create(t.Context(), store.Record{Kind: store.KindServer, Name: "odd", Data: []byte(data)})
		must(t, err)
		return s
	}
	restored := func(t *testing.T, s store.Store) store.Store {
		twin := newStore(t)
		must(t, importFile(t, twin, exportFile(t, s)))
		return twin
	}
	for phrase, stores := range map[string]pair{
		"there is no fleet": func(t *testing.T) (_, _ store.Store) { return newStore(t), newStore(t) },
		"a different fleet": func(t *testing.T) (_, _ store.Store) { return stock(t, newStore(t)), stock(t, newStore(t)) },
		"records but no identity": func(t *testing.T) (_, _ store.Store) {
			return stock(t, newStore(t)), with(t, newStore(t), `{"format":1}`)
		},
		"in format 99": func(t *testing.T) (_, _ store.Store) {
			return with(t, stock(t, newStore(t)), `{"format":99}`), newStore(t)
		},
		`"odd" is damaged`: func(t *testing.T) (_, _ store.Store) { return with(t, stock(t, newStore(t)), `null`), newStore(t) },
		"open for use": func(t *testing.T) (_, _ store.Store) {
			from := stock(t, newStore(t))
			return from, restored(t, from)
		},
		"the source itself": func(t *testing.T) (_, _ store.Store) {
			place, link := teststores.SQLite(t), filepath.Join(t.TempDir(), "link.db")
			from := stock(t, openPlace(t, place))
			must(t, os.Symlink(strings.TrimPrefix(place.URL, "sqlite:"), link))
			return from, openPlace(t, teststores.Place{URL: "sqlite:" + link})
		},
		"is not the result of that move": func(t *testing.T) (_, _ store.Store) {
			_, sealed := movedAndChanged(t)
			return sealed, newStore(t)
		},
		"was sealed by a move": func(t *testing.T) (_, _ store.Store) {
			_, sealed := movedAndChanged(t)
			return sealed, sealed
		},
		"that the source did not come from": func(t *testing.T) (_, _ store.Store) {
			original := stock(t, newStore(t))
			backup := restored(t, original)
			must(t, move(t, original, newStore(t)))
			return backup, original
		},
		"part of another copy": func(t *testing.T) (_, _ store.Store) {
			original, half := halfMoved(t)
			return restored(t, original), half
		},
		"is being filled": func(t *testing.T) (_, _ store.Store) {
			_, half := halfMoved(t)
			return half, newStore(t)
		},
	} {
		t.Run(phrase, func(t *testing.T) {
			t.Parallel()
			from, to := stores(t)
			want := allRecords(t, from, to)
			fails(t, move(t, from, to), phrase)
			equal(t, "the records", allRecords(t, from, to), want)
		})
	}
}

// lossyStore acknowledges every server and keeps none.
type lossyStore struct{ store.Store }

func (f lossyStore) Create(ctx context.Context, record store.Record) (string, error) {
	if record.Kind == store.KindServer {
		return "1", nil
	}
	return f.Store.Create(ctx, record)
}

func halfMoved(t *testing.T) (from, to store.Store) {
	from, to = stock(t, newStore(t)), newStore(t)
	fails(t, move(t, from, lossyStore{to}), "differ from those that were written")
	return from, to
}

func TestMove_LeavesADestinationThatFailsVerificationClosed(t *testing.T) {
	t.Parallel()
	_, to := halfMoved(t)
	_, err := store.NewDB(to).EnsureID(t.Context())
	fails(t, err, "is being filled")
}

func TestMove_RunLateOrTwiceUndoesNoLaterWork(t *testing.T) {
	t.Parallel()
	from, to := halfMoved(t)
	var (
		ran  bool
		want map[string]string
	)
	// Another run finishes, and the fleet is used, just after this one has read the destination's state.
	err := move(t, from, interceptedStore{to, before(2, &ran, func() {
		must(t, move(t, from, to))
		must(t, store.NewDB(to).Servers.Create(t.Context(), &store.Server{Name: "n2"}))
		want = dump(t, to)
	})})
	fails(t, err, "another program wrote")
	must(t, move(t, from, to))
	equal(t, "the destination", dump(t, to), want)
}

func TestExpect_FailsOnAWrongOrEmptyStore(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		db := store.NewDB(openPlace(t, place))
		fails(t, db.Expect(t.Context(), "OTHER"), "is empty")
		id, err := db.EnsureID(t.Context())
		must(t, err)
		fails(t, db.Expect(t.Context(), "OTHER"), "is store "+id)
		must(t, db.Expect(t.Context(), id))
	})
}
