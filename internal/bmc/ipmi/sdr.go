package ipmi

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

const (
	firstRecord, lastRecord = 0x0000, 0xffff
	maxSensorRecords        = 2048
	sdrHeaderLength         = 5
	wholeRecord             = 0xff
	opSensors               = "list the sensors"
)

// repository reads sensor data records.
type repository struct {
	*driver
	reservation [2]byte
	// chunked says that the BMC cannot send a record whole.
	chunked bool
}

// listSensors returns nil if the BMC has no repository.
func (d *driver) listSensors(ctx context.Context) ([]sensor, error) {
	sensors := []sensor{}
	repo, visited := &repository{driver: d}, map[uint16]bool{}
	for id := uint16(firstRecord); id != lastRecord && !visited[id]; {
		if visited[id] = true; len(visited) > maxSensorRecords {
			return nil, d.fail(bmc.BadReply, opSensors, fmt.Sprintf("it lists more than %d records", maxSensorRecords), bmc.AdviseFirmware)
		}
		record, next, err := repo.record(ctx, id)
		if isRejected(err) && id == firstRecord {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if s, ok := parseSensor(record); ok {
			sensors = append(sensors, s)
		}
		id = next
	}
	return sensors, nil
}

func (r *repository) record(ctx context.Context, id uint16) (record []byte, next uint16, err error) {
	if !r.chunked {
		if record, next, err = r.part(ctx, id, 0, wholeRecord); !isRejected(err) && (err != nil || missing(record) <= 0) {
			return record, next, err
		}
		r.chunked, record = true, nil
	}
	for missing(record) > 0 && len(record) < wholeRecord {
		var part []byte
		if part, next, err = r.part(ctx, id, byte(len(record)), byte(min(missing(record), smallRead))); err != nil { //nolint:gosec // Both are below 255.
			return nil, 0, err
		}
		record = append(record, part...)
	}
	return record, next, nil
}

// missing returns how many more bytes the record is known to have.
func missing(record []byte) int {
	if len(record) < sdrHeaderLength {
		return sdrHeaderLength - len(record)
	}
	return sdrHeaderLength + int(record[sdrHeaderLength-1]) - len(record)
}

// part takes a reservation when the BMC asks for one. Any other reader's cancels ours.
func (r *repository) part(ctx context.Context, id uint16, offset, length byte) (part []byte, next uint16, err error) {
	for range 8 {
		var reply []byte
		ask := append(binary.LittleEndian.AppendUint16(r.reservation[:], id), offset, length)
		if reply, err = r.read(ctx, request{op: opSensors, command: types.CommandGetSDR, data: ask, minLength: 3}); err == nil {
			return reply[2:], binary.LittleEndian.Uint16(reply), nil
		}
		if codeOf(err) != codeReservationLost {
			return nil, 0, err
		}
		if reply, err = r.read(ctx, request{op: opSensors, command: types.CommandReserveSDRRepo, minLength: 2}); err != nil {
			return nil, 0, err
		}
		r.reservation = [2]byte(reply)
	}
	return nil, 0, r.fail(bmc.Unreachable, opSensors, "another program keeps interrupting the list", "Try again later.")
}
