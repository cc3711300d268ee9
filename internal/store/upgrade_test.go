package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/inventory"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// applyNothing is an apply whose only effect is the upgrade: it removes a server that does not exist.
func applyNothing(t *testing.T, s store.Store) error {
	f := fleet.New(fleet.Options{OpenStore: func() (store.Store, error) { return s, nil }, Timers: timing.Default().ScaledTo(time.Nanosecond)})
	return f.UnregisterServer(t.Context(), inventory.ServerRef{Name: "absent"}, &problem.Warnings{})
}

// upgradeProgress reads the store's own record, and counts the servers and claims by format.
func upgradeProgress(t *testing.T, s store.Store) (format int, upgrading bool, records map[int]int) {
	records = map[int]int{}
	for _, record := range allRecords(t, s) {
		var doc struct {
			Format    int
			Upgrading bool
		}
		must(t, json.Unmarshal(record.Data, &doc))
		if record.Kind == store.KindMeta {
			format, upgrading = doc.Format, doc.Upgrading
		}
		if record.Kind == store.KindServer || record.Kind == store.KindClaim {
			records[doc.Format]++
		}
	}
	return format, upgrading, records
}

// meaning returns the servers and claims as this release reads them, without what each write changes.
func meaning(t *testing.T, s store.Store) string {
	db := store.NewDB(s)
	servers, err := db.Servers.List(t.Context(), store.Filter{})
	must(t, err)
	claims, err := db.Claims.List(t.Context(), store.Filter{})
	must(t, err)
	for _, server := range servers {
		server.Format, server.Write, server.Generation = 0, "", 0
	}
	for _, claim := range claims {
		claim.Format, claim.Write, claim.Generation = 0, "", 0
	}
	text, err := json.Marshal([]any{servers, claims})
	must(t, err)
	return string(text)
}

func wantUpgraded(t *testing.T, s store.Store, want string) {
	t.Helper()
	if format, upgrading, records := upgradeProgress(t, s); format != store.Format || upgrading || records[1] > 0 {
		t.Errorf("the store is in format %d (upgrading: %t), with these counts of records by format: %v", format, upgrading, records)
	}
	equal(t, "the records", meaning(t, s), want)
}

func TestUpgrade_IsFinishedByTheNextApplyAfterAKillAtEveryCall(t *testing.T) {
	t.Parallel()
	want, halfway := meaning(t, openFixture(t, 1)), 0
	for n, err := 1, errKilled; err != nil; n++ {
		s := openFixture(t, 1)
		if err = applyNothing(t, interceptedStore{s, killAt(n)}); err != nil && !errors.Is(err, errKilled) {
			t.Fatalf("killed at call %d: %v", n, err)
		}
		format, _, records := upgradeProgress(t, s)
		if format == 1 && records[store.Format] > 0 {
			t.Errorf("killed at call %d, records were rewritten before the store's number was raised", n)
		}
		if len(records) > 1 {
			halfway++
		}
		equal(t, fmt.Sprint("the records after a kill at call ", n), meaning(t, s), want)
		must(t, applyNothing(t, s))
		wantUpgraded(t, s, want)
	}
	if halfway == 0 {
		t.Error("no kill left records of both formats")
	}
}

// The other apply goes on to write, and the one that was overtaken must not undo that.
func TestUpgrade_OvertakenAtEveryCallLosesNoWrite(t *testing.T) {
	t.Parallel()
	for n, ran := 1, true; ran; n++ {
		s, want := openFixture(t, 1), ""
		ran = false
		must(t, applyNothing(t, interceptedStore{s, before(n, &ran, func() {
			must(t, applyNothing(t, s))
			db := store.NewDB(s)
			servers, err := db.Servers.List(t.Context(), store.Filter{})
			must(t, err)
			for _, server := range servers {
				_, err := db.Servers.Change(t.Context(), server.Name, func(s *store.Server) error { s.Declared.Revision = "later"; return nil })
				must(t, err)
			}
			want = meaning(t, s)
		})}))
		if ran {
			wantUpgraded(t, s, want)
		}
	}
}

func TestUpgrade_SeveralAtOnceWriteEachRecordOnce(t *testing.T) {
	t.Parallel()
	export, err := os.ReadFile(fixturePath(1, "json"))
	must(t, err)
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		s := openPlace(t, place)
		must(t, importFile(t, s, string(export)))
		want := meaning(t, s)
		var applies sync.WaitGroup
		for range 4 {
			own := openPlace(t, place)
			applies.Go(func() {
				if err := applyNothing(t, own); err != nil {
					t.Error(err)
				}
			})
		}
		applies.Wait()
		wantUpgraded(t, s, want)
		servers, err := store.NewDB(s).Servers.List(t.Context(), store.Filter{})
		must(t, err)
		for _, server := range servers {
			equal(t, "the writes of "+server.Name, server.Generation, int64(1))
		}
	})
}

func TestUpgrade_IsNotDoneByAMove(t *testing.T) {
	t.Parallel()
	to := newStore(t)
	must(t, move(t, openFixture(t, 1), to))
	if format, _, records := upgradeProgress(t, to); format != 1 || records[store.Format] > 0 {
		t.Errorf("the copy is in format %d, with these counts of records by format: %v", format, records)
	}
}
