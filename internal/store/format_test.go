package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

// openFixture opens a copy, since even a reader makes files beside a SQLite database.
func openFixture(t *testing.T, format int) store.Store {
	path := filepath.Join(t.TempDir(), "fleet.db")
	copyFile(t, fixturePath(format, "db"), path)
	return openPlace(t, teststores.Place{URL: "sqlite:" + path})
}

func TestFormat_EveryEarlierStoreOpens(t *testing.T) {
	t.Parallel()
	if *update {
		writeMissingFixtures(t)
	}
	for format := 1; format <= store.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			if missing(fixturePath(format, "db")) || missing(fixturePath(format, "json")) {
				t.Fatal("this format has no fixture; run `go test ./internal/store -run TestFormat -update` and commit testdata")
			}
			export, err := os.ReadFile(fixturePath(format, "json"))
			must(t, err)
			checkFixture(t, openFixture(t, format), format)
			teststores.Each(t, func(t *testing.T, place teststores.Place) {
				s := openPlace(t, place)
				must(t, importFile(t, s, string(export)))
				equal(t, "the export against the database", dump(t, s), dump(t, openFixture(t, format)))
				checkFixture(t, s, format)
			})
		})
	}
}

func TestFormat_ANewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	teststores.Each(t, func(t *testing.T, place teststores.Place) {
		newer, other := openPlace(t, place), stock(t, newStore(t))
		_, err := newer.Create(t.Context(), store.Record{Kind: store.KindMeta, Name: "store", Data: fmt.Appendf(nil, `{"id":["reshaped"],"format":%d}`, store.Format+1)})
		must(t, err)
		want, db := allRecords(t, newer, other), store.NewDB(newer)
		_, opening := db.EnsureID(t.Context())
		_, _, exporting := db.Export(t.Context())
		for i, err := range []error{
			opening, db.Expect(t.Context(), "any"), exporting, importFile(t, newer, exportFile(t, other)), move(t, newer, other), move(t, other, newer),
		} {
			if _, refused := errors.AsType[*store.FormatError](err); !refused {
				t.Errorf("use %d gave %v, want a FormatError", i, err)
			}
		}
		equal(t, "the records", allRecords(t, newer, other), want)
	})
}
