package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
)

// MoveTo copies the fleet to another store and seals this one. The two are never both open for use:
// the destination is marked as incoming, this store is sealed, and the destination opens once it is
// verified. It can be run again after any failure, and every refusal comes before the seal.
func (db *DB) MoveTo(ctx context.Context, to *DB) (Contents, error) {
	source, err := db.readSourceMeta(ctx)
	if err != nil {
		return Contents{}, err
	}
	destination, err := to.readMeta(ctx)
	if err != nil {
		return Contents{}, err
	}
	switch {
	case source.MovedTo == "":
		if destination, err = db.startMove(ctx, source, to, destination); err != nil {
			return Contents{}, err
		}
	case destination.ID != source.ID || destination.MovedTo != "" || !slices.Equal(destination.Moves, source.Moves):
		return Contents{}, fmt.Errorf("%s was sealed by a move to %s, and %s is not the result of that move, so nothing was changed. "+
			"Copy from the store that has the fleet now. If that store is permanently lost, export the sealed one and import the file into an empty store",
			db, source.MovedTo, to)
	case destination.Incoming == "":
		records, err := to.snapshot(ctx)
		return records.contents(source.ID), err
	}

	records, err := db.sealRecords(ctx, to.String())
	if err == nil {
		err = to.fill(ctx, destination, records)
	}
	if err != nil {
		return Contents{}, fmt.Errorf("the copy did not finish. Nothing is lost, but %s is sealed: run the same command again to open %s: %w", db, to, err)
	}
	return records.contents(source.ID), nil
}

// startMove marks the destination and seals the source's own record. It returns the destination's new meta record.
func (db *DB) startMove(ctx context.Context, source metaRecord, to *DB, destination metaRecord) (metaRecord, error) {
	if err := to.checkDestination(ctx, source, destination); err != nil {
		return metaRecord{}, err
	}
	records, err := db.snapshot(ctx)
	if err == nil {
		_, err = records.unsealed()
	}
	if err == nil {
		err = to.checkSizes(records)
	}
	if err != nil {
		return metaRecord{}, err
	}
	if destination.Incoming == "" {
		moves := slices.Concat(source.Moves, []string{rand.Text()})
		if destination, err = to.writeMeta(ctx, destination, source, fields{"moves": moves, "incoming": db.String()}); err != nil {
			return metaRecord{}, err
		}
	}
	_, err = db.writeMeta(ctx, source, source, fields{"moves": destination.Moves, "moved_to": to.String()})
	return destination, err
}

// checkDestination accepts an empty store, one that this move has begun on, and one that the fleet has been in before.
func (db *DB) checkDestination(ctx context.Context, source, destination metaRecord) error {
	var reason string
	switch moves := destination.Moves; {
	case destination.ID == "":
		return db.requireNoRecords(ctx)
	case destination.ID != source.ID:
		reason = "holds a different fleet (store " + destination.ID + ")"
	case destination.Incoming != "":
		if len(moves) > 0 && slices.Equal(moves[:len(moves)-1], source.Moves) {
			return nil
		}
		reason = "holds part of another copy of this fleet, from " + destination.Incoming
	case destination.MovedTo != "":
		if len(moves) <= len(source.Moves) && slices.Equal(moves, source.Moves[:len(moves)]) {
			return nil
		}
		reason = "was sealed by a move to " + destination.MovedTo + " that the source did not come from, and may have newer records"
	case destination.Write == source.Write:
		reason = "is the source itself, or a copy of its files"
	default:
		reason = "holds a copy of this fleet that is open for use, and may have newer records"
	}
	return fmt.Errorf("the destination %s %s, so nothing was changed. Name an empty store", db, reason)
}

// sealRecords closes each record to the applies that had checked the store before it was sealed. A write
// that beats the seal is in the next list. It returns the records, which can change no more, without their seals.
func (db *DB) sealRecords(ctx context.Context, movedTo string) (snapshot, error) {
	for {
		records, err := db.snapshot(ctx)
		if err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(slices.Clone(records), func(record Record) bool {
			doc, err := decodeEvenIfSealed[headerOnly](record)
			return err == nil && doc.MovedTo != ""
		})
		if len(open) == 0 {
			return records.unsealed()
		}
		if err := forEachRecord(ctx, open, func(ctx context.Context, record Record) error { return db.seal(ctx, record, movedTo) }); err != nil {
			return nil, err
		}
	}
}

func (db *DB) seal(ctx context.Context, record Record, movedTo string) error {
	for {
		sealed, err := withFields(record, fields{"moved_to": movedTo})
		if err != nil {
			return err
		}
		if _, err := db.store.Update(ctx, sealed); !errors.Is(err, ErrConflict) {
			return err
		}
		// Waiting for the next list would lose to a busy writer every time.
		if record, err = db.store.Get(ctx, record.Kind, record.Name); errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
