package store_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const sizeLimit = 1 << 20

func exportFile(t *testing.T, s store.Store) string {
	t.Helper()
	export, _, err := store.NewDB(s).Export(t.Context())
	must(t, err)
	text, err := json.MarshalIndent(export, "", "  ")
	must(t, err)
	return string(text) + "\n"
}

func importFile(t *testing.T, s store.Store, text string) error {
	export, err := store.ReadExport(strings.NewReader(text), sizeLimit)
	if err == nil {
		_, err = store.NewDB(s).Import(t.Context(), export)
	}
	return err
}

func TestImport_ReadsAFileAsToolsSaveIt(t *testing.T) {
	t.Parallel()
	from := stock(t, newStore(t))
	want, text := dump(t, from), exportFile(t, from)
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	must(t, err)
	must(t, move(t, from, newStore(t)))
	for name, text := range map[string]string{
		"as written": text, "with a BOM": "\ufeff" + windows, "from PowerShell": utf16,
		"with other escapes": strings.NewReplacer(`\u003c`, "<", "é", `\u00e9`).Replace(text), "from a sealed store": exportFile(t, from),
	} {
		to := newStore(t)
		must(t, importFile(t, to, text))
		equal(t, name, dump(t, to), want)
		equal(t, name+", open for use", inUse(t, to), true)
	}
}

func TestImport_RefusesABadFileBeforeWriting(t *testing.T) {
	t.Parallel()
	text := exportFile(t, stock(t, newStore(t)))
	for name, test := range map[string]struct{ text, phrase string }{
		"empty":          {"", "not an export"},
		"cut short":      {text[:len(text)/2], "damaged"},
		"twice over":     {text + text, "more text after the end"},
		"other JSON":     {`{"version":4}`, "not an export"},
		"no records":     {`{"baremetal_export":1}`, "damaged"},
		"edited binding": {strings.Replace(text, `"claim_id": "CLAIM"`, `"claim_id": "OTHER"`, 1), "checksum"},
		"edited holder":  {strings.Replace(text, `"holder": "CLAIM"`, `"holder": ""`, 1), "checksum"},
		"newer file":     {`{"records":"reshaped","baremetal_export":99}`, "in format 99"},
		"newer record":   {strings.Replace(text, `"format": 1`, `"format": 99`, 1), "in format 99"},
		"too large":      {strings.Repeat(" ", sizeLimit) + text, "limit of 1 MiB"},
		"deeply nested":  {strings.Repeat("[", 20000), "damaged"},
	} {
		to := newStore(t)
		fails(t, importFile(t, to, test.text), test.phrase)
		equal(t, name+": records written", len(allRecords(t, to)), 0)
	}
}

func TestImport_GoesOnlyIntoAnEmptyStore(t *testing.T) {
	t.Parallel()
	original, used := stock(t, newStore(t)), newStore(t)
	text := exportFile(t, original)
	must(t, importFile(t, used, text))
	must(t, store.NewDB(used).Servers.Create(t.Context(), &store.Server{Name: "n2"}))
	sealed, incoming := halfMoved(t)
	for _, to := range []store.Store{original, used, sealed, incoming} {
		want := allRecords(t, to)
		fails(t, importFile(t, to, text), "is not empty")
		equal(t, "the records", allRecords(t, to), want)
	}
}

func TestImport_InterruptedAtAnyCallCanBeRunAgain(t *testing.T) {
	t.Parallel()
	from := stock(t, newStore(t))
	want, text := dump(t, from), exportFile(t, from)
	for n := 1; ; n++ {
		to := newStore(t)
		err := importFile(t, interceptedStore{to, killAt(n)}, text)
		if err != nil && !errors.Is(err, errKilled) || err == nil && n < 10 {
			t.Fatalf("killed at call %d: %v", n, err)
		}
		if inUse(t, to) {
			equal(t, "the store, open after a kill", dump(t, to), want)
		}
		must(t, importFile(t, to, text))
		equal(t, "the store", dump(t, to), want)
		equal(t, "open for use", inUse(t, to), true)
		if err == nil {
			return
		}
	}
}

func TestExport_IsOfOneMoment(t *testing.T) {
	t.Parallel()
	from, to := stock(t, newStore(t)), newStore(t)
	var ran bool
	// The claims have been listed, and the servers have not.
	text := exportFile(t, interceptedStore{from, before(3, &ran, func() {
		db := store.NewDB(from)
		must(t, db.Claims.Create(t.Context(), &store.Claim{Name: "web", ID: "WEB"}))
		must(t, db.Servers.Create(t.Context(), &store.Server{Name: "n2", Binding: &store.Binding{ClaimName: "web", ClaimID: "WEB"}}))
	})})
	must(t, importFile(t, to, text))
	equal(t, "the write was made", ran, true)
	equal(t, "the export", dump(t, to), dump(t, from))
}
