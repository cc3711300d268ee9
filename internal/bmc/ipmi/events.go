package ipmi

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	maxEvents = 10
	// maxLogWalk is the size of log that is worth reading whole, where its end cannot be read backwards.
	maxLogWalk = 256
	// An earlier time counts from the BMC's start, or comes from a clock that was not set.
	minPlausibleYear = 2001
)

// logRecord is a reply to Get SEL Entry: the next record's ID, then the record.
type logRecord []byte

func (r logRecord) next() uint16 { return binary.LittleEndian.Uint16(r) }
func (r logRecord) id() uint16   { return binary.LittleEndian.Uint16(r[2:]) }

func (d *driver) readRecord(ctx context.Context, id uint16) (logRecord, error) {
	ask := append(binary.LittleEndian.AppendUint16([]byte{0, 0}, id), 0, wholeRecord)
	return d.readOptional(ctx, request{op: "read the event log", command: types.CommandGetSELEntry, data: ask, minLength: 18})
}

// latestEvents returns nil if the BMC has no log that can be read.
func (d *driver) latestEvents(ctx context.Context, sensors []sensor) ([]bmc.LogEntry, error) {
	info, err := d.readOptional(ctx, request{op: "read the event log", command: types.CommandGetSELInfo, minLength: 3})
	if info == nil {
		return nil, err
	}
	count := int(binary.LittleEndian.Uint16(info[1:]))
	first, err := d.readRecord(ctx, firstRecord)
	if first == nil && count == 0 {
		return []bmc.LogEntry{}, err
	}
	if first == nil {
		return nil, err
	}
	records, err := d.walkBack(ctx, first)
	if err == nil && len(records) < min(count, maxEvents) && count <= maxLogWalk {
		records, err = d.walkForward(ctx, first, count)
	}
	var events []bmc.LogEntry
	for _, record := range records {
		events = append(events, record.entry(sensors))
	}
	return events, err
}

// walkBack guesses each earlier ID from the step between the first two, as records link only
// forwards. It stops where a link does not bear the guess out.
func (d *driver) walkBack(ctx context.Context, first logRecord) (newestFirst []logRecord, err error) {
	step := first.next() - first.id()
	record, err := d.readRecord(ctx, lastRecord)
	for record != nil {
		later := record.id()
		if newestFirst = append(newestFirst, record); later == first.id() || len(newestFirst) == maxEvents {
			break
		}
		if record, err = d.readRecord(ctx, later-step); record != nil && record.next() != later {
			break
		}
	}
	return newestFirst, err
}

func (d *driver) walkForward(ctx context.Context, record logRecord, count int) (newestFirst []logRecord, err error) {
	for record != nil && !slices.ContainsFunc(newestFirst, func(read logRecord) bool { return read.id() == record.id() }) {
		if newestFirst = append(newestFirst, record); record.next() == lastRecord || len(newestFirst) >= count {
			break
		}
		record, err = d.readRecord(ctx, record.next())
	}
	slices.Reverse(newestFirst)
	return newestFirst[:min(len(newestFirst), maxEvents)], err
}

func (r logRecord) entry(sensors []sensor) bmc.LogEntry {
	const firstUntimedType = 0xe0
	raw := []byte(r[2:18])
	entry := bmc.LogEntry{Severity: hardware.HealthUnknown, Message: fmt.Sprintf("Vendor's record of type %#02x: % x", raw[2], raw[3:])}
	seconds := binary.LittleEndian.Uint32(raw[3:])
	if at := time.Unix(int64(seconds), 0).UTC(); raw[2] < firstUntimedType && at.Year() >= minPlausibleYear && seconds != 0xffffffff {
		entry.Time = at.Format(time.RFC3339)
	}
	_ = catchPanic(func() error {
		parsed, err := types.ParseSEL(raw)
		if err != nil || parsed.Standard == nil {
			return err
		}
		event := parsed.Standard
		subject := fmt.Sprintf("%s #%d", event.SensorType, event.SensorNumber)
		if i := slices.IndexFunc(sensors, func(s sensor) bool { return s.owner == raw[7] && s.lun == raw[8]&0x03 && s.number == raw[11] }); i >= 0 {
			subject = sensors[i].name
		}
		what := event.EventString()
		entry.Message = subject + ": " + cmp.Or(what, fmt.Sprintf("event % x", raw[12:]))
		if event.EventDir == types.EventDirDeassertion {
			entry.Severity, entry.Message = hardware.HealthOK, entry.Message+" (ended)"
		} else if what != "" {
			entry.Severity = healthOf(event.EventSeverity())
		}
		return nil
	})
	return entry
}
