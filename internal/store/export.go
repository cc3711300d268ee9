package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An export starts again if the store changes while it is read.
const (
	exportAttempts   = 10
	exportMinBackoff = 20 * time.Millisecond
	exportMaxBackoff = 2 * time.Second
)

// Export is a whole store as one JSON document.
type Export struct {
	// Format is that of the store, so that an older release can import what it could have opened.
	Format int `json:"baremetal_export"`
	// SHA256 is of the records' values, so it outlasts a change of spacing or encoding.
	SHA256 string `json:"sha256"`
	// Records starts with the store's own.
	Records []exportedRecord `json:"records"`
}

type exportedRecord struct {
	Kind   Kind              `json:"kind"`
	Name   string            `json:"name"`
	Holder string            `json:"holder,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Data   json.RawMessage   `json:"data"`
}

func newExport(format int, records snapshot) *Export {
	export := &Export{Format: format}
	sum := sha256.New()
	for _, r := range records {
		record := exportedRecord{Kind: r.Kind, Name: r.Name, Holder: r.Holder, Labels: r.Labels, Data: r.Data}
		_ = json.NewEncoder(sum).Encode(record) // the data has been through withFields, so it is JSON
		export.Records = append(export.Records, record)
	}
	export.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return export
}

// Export reads the store, sealed or not, as it was at one moment. It changes nothing.
func (db *DB) Export(ctx context.Context) (*Export, Contents, error) {
	for attempt := range exportAttempts {
		storeMeta, err := db.readSourceMeta(ctx)
		if err != nil {
			return nil, Contents{}, err
		}
		records, err := db.snapshot(ctx)
		if err != nil {
			return nil, Contents{}, err
		}
		// Each kind is listed by itself, so only a second read shows that they belong together.
		unchanged, err := db.matchesSnapshot(ctx, records)
		if err != nil {
			return nil, Contents{}, err
		}
		if unchanged {
			if records, err = slices.Insert(records, 0, storeMeta.record).unsealed(); err != nil {
				return nil, Contents{}, err
			}
			return newExport(storeMeta.Format, records), records.contents(storeMeta.ID), nil
		}
		if err := backOff(ctx, attempt, exportMinBackoff, exportMaxBackoff); err != nil {
			return nil, Contents{}, err
		}
	}
	return nil, Contents{}, fmt.Errorf("%s changed during each of %d attempts to read it. Export it when fewer applies are running", db, exportAttempts)
}

// ReadExport reads a file of at most limit bytes, in UTF-8 or, with a byte-order mark, UTF-16.
func ReadExport(file io.Reader, limit int64) (*Export, error) {
	limited := &io.LimitedReader{R: file, N: limit + 1}
	decoder := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	var export Export
	err := decoder.Decode(&export)
	if err == nil {
		if _, after := decoder.Token(); !errors.Is(after, io.EOF) {
			err = errors.New("there is more text after the end")
		}
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB. Move a fleet of that size with `baremetalctl copy`", limit>>20)
	case export.Format > Format:
		return nil, &FormatError{Found: export.Format}
	case err != nil:
		return nil, damagedExport(err)
	case export.Format < 1:
		return nil, damagedExport(errors.New(`it has no "baremetal_export" number`))
	}
	return &export, nil
}

func damagedExport(cause error) error {
	return fmt.Errorf("the file is damaged or is not an export (%w), so nothing was changed. Use a file as `baremetalctl export` wrote it", cause)
}

// decode checks an export, and returns the store's own record and the others.
func (e *Export) decode() (metaRecord, snapshot, error) {
	var records snapshot
	for _, r := range e.Records {
		records = append(records, Record{Kind: r.Kind, Name: r.Name, Holder: r.Holder, Labels: r.Labels, Data: r.Data})
	}
	records, err := records.unsealed()
	if _, newer := errors.AsType[*FormatError](err); newer {
		return metaRecord{}, nil, err
	}
	switch {
	case err != nil:
		return metaRecord{}, nil, damagedExport(err)
	case newExport(e.Format, records).SHA256 != e.SHA256:
		return metaRecord{}, nil, damagedExport(errors.New("its records do not match its checksum, as after an edit"))
	case len(records) == 0 || !isMeta(records[0]):
		return metaRecord{}, nil, damagedExport(errors.New("it has no store identity"))
	}
	for _, record := range records {
		if !slices.Contains(Kinds, record.Kind) {
			return metaRecord{}, nil, fmt.Errorf("the file has %q records, which this release does not know; nothing was changed. Upgrade baremetalctl", record.Kind)
		}
	}
	storeMeta, err := decodeMetaRecord(records[0])
	return storeMeta, records[1:], err
}

// Import fills an empty store from an export, whose identity it takes. It can be run again after any failure.
func (db *DB) Import(ctx context.Context, export *Export) (Contents, error) {
	source, records, err := export.decode()
	if err == nil {
		err = db.checkSizes(records)
	}
	if err != nil {
		return Contents{}, err
	}
	storeMeta, err := db.readMeta(ctx)
	if err != nil {
		return Contents{}, err
	}
	moves := slices.Concat(source.Moves, []string{export.SHA256})
	notEmpty := fmt.Errorf("%s is not empty (it is store %s), so nothing was changed. Import into an empty store", db, storeMeta.ID)
	switch {
	case storeMeta.ID == "":
		if err = db.requireNoRecords(ctx); err == nil {
			storeMeta, err = db.writeMeta(ctx, storeMeta, source, fields{"moves": moves, "incoming": "an export"})
		}
	case !slices.Equal(storeMeta.Moves, moves):
		err = notEmpty
	case storeMeta.Incoming == "":
		// This import has finished before. That is a success only while the store is still what the file says.
		var same bool
		if same, err = db.matchesSnapshot(ctx, records); err == nil && !same {
			err = notEmpty
		}
	}
	if err == nil && storeMeta.Incoming != "" {
		err = db.fill(ctx, storeMeta, records)
	}
	return records.contents(source.ID), err
}
