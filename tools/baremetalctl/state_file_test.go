package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const releasedState = "testdata/state-2.json"

func fileBytes(t *testing.T, name string) []byte {
	text, err := os.ReadFile(filepath.Clean(name))
	must(t, err)
	return text
}

// testdata/README.md describes the files.
func TestRecover_ReadsTheStateOfEveryRelease(t *testing.T) {
	t.Parallel()
	for format := 2; format <= store.Format; format++ {
		fixture := func(name string) string { return fmt.Sprintf("testdata/%s-%d.json", name, format) }
		recovered, original := newRig(t, 0), newRig(t, 0)
		recovered.run("import", fixture("backup")).ends(0)
		original.run("import", fixture("store")).ends(0)
		recovered.recoverFrom(fileBytes(t, fixture("state"))).ends(0, "Recovered")
		equal(t, fmt.Sprint("the store recovered from format ", format), recovered.Recoverable(), original.Recoverable())
	}
}

func TestRecover_ReadsAStateAsToolsSaveIt(t *testing.T) {
	t.Parallel()
	plain := fileBytes(t, releasedState)
	want, err := readState(bytes.NewReader(plain))
	must(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	must(t, err)
	var compact bytes.Buffer
	must(t, json.Compact(&compact, plain))
	for name, text := range map[string][]byte{
		"UTF-16": utf16, "a byte-order mark": append([]byte("\ufeff"), plain...), "CRLF": bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n")), "one line": compact.Bytes(),
	} {
		got, err := readState(bytes.NewReader(text))
		must(t, err)
		equal(t, name, got, want)
	}
}

func TestRecover_RefusesWhatItCannotReadWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	r.run("import", "testdata/backup-2.json").ends(0)
	good := string(fileBytes(t, releasedState))
	with := func(checkpoint string) string {
		private := marshal(t, map[string][]byte{store.CheckpointKey: []byte(checkpoint)})
		return fmt.Sprintf(`{"version":4,"resources":[{"module":"module.m","mode":"managed","type":"baremetal_server","name":"all",
			"instances":[{"index_key":"n1","attributes":{},"private":%q}]}]}`, base64.StdEncoding.EncodeToString(private))
	}
	for _, test := range []struct{ state, phrase string }{
		{"", "the state is empty"},
		{good[:len(good)/2], "damaged or is not Terraform's state"},
		{good + good, "after top-level value"},
		{`{"format_version":"1.0","values":{}}`, "not `terraform show`"},
		{`{"encrypted_data":"AAAA","encryption_version":"v0"}`, "is encrypted"},
		{string(fileBytes(t, "../../internal/provider/testdata/state-1.json")), "nothing to recover from"},
		{with(`{"held":7}`), `module.m.baremetal_server.all["n1"] is damaged`},
		{with(`{"registration":{"generation":2}}`), "has no name"},
		{with(`{"registration":{"generation":2,"later":true}}`), "upgrade baremetalctl"},
		{with(fmt.Sprintf(`{"claim":{"format":%d}}`, store.Format+1)), "upgrade baremetalctl"},
	} {
		r.WritesNothing(func() { r.recoverFrom([]byte(test.state)).ends(1, test.phrase) })
	}
	r.run("recover", filepath.Join(t.TempDir(), "absent")).ends(1, "cannot open the file")
	newRig(t, 0).recoverFrom([]byte(good)).ends(1, "is empty")
}
