// Package sqlstore implements store.Store on SQLite and on PostgreSQL.
//
// Each record is a row with a version, and an update or delete succeeds only if that version is unchanged. Writes that
// arrive during a commit are queued and share the next one, so that a large pool does not wait for one disk flush for each
// server. The first write creates the tables, and reading never creates anything.
package sqlstore

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// schemaVersion is the newest layout of the tables that this build understands.
const schemaVersion = 1

const selectRecords = `SELECT name, version, holder, labels, data FROM baremetal_records WHERE kind = $1`

var errClosed = errors.New("the store has been closed")

func checkSchemaVersion(found int) error {
	if found > schemaVersion {
		return fmt.Errorf("its format is version %d, newer than the version %d that this provider understands; upgrade the provider",
			found, schemaVersion)
	}
	return nil
}

func scanRecord(kind store.Kind, scan func(...any) error) (store.Record, error) {
	record := store.Record{Kind: kind}
	var labels []byte
	if err := scan(&record.Name, &record.Version, &record.Holder, &labels, &record.Data); err != nil {
		return store.Record{}, err
	}
	if err := json.Unmarshal(labels, &record.Labels); err != nil {
		return store.Record{}, fmt.Errorf("the labels of %s %q are damaged; restore the store from a backup: %w", kind, record.Name, err)
	}
	return record, nil
}

func encodeLabels(labels map[string]string) string {
	if len(labels) == 0 {
		return "null"
	}
	// A map of strings always encodes, and with sorted keys: equal labels give equal text.
	text, _ := json.Marshal(labels)
	return string(text)
}

// labelTerm is a label as it is indexed: unambiguous, and in ASCII that any database takes.
func labelTerm(key, value string) string {
	return fmt.Sprintf("%+q=%+q", key, value)
}
