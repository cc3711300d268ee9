package ipmi

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

const (
	// Where the FRU's header has each area's offset. Offsets and lengths count blocks.
	boardArea, productArea = 3, 4
	fruBlock               = 8
	// smallRead is a size that every BMC can send.
	smallRead = 16
)

type fruNames struct{ manufacturer, model, serial string }

func (d *driver) readProduct(ctx context.Context) (names fruNames, err error) {
	data, err := d.readArea(ctx, productArea)
	var a types.FRUProductInfoArea
	// The fields before a damaged one are still good.
	_ = catchPanic(func() error { return a.Unpack(data) })
	return fruNames{
		manufacturer: fruText(a.ManufacturerTypeLength, a.Manufacturer),
		model:        cmp.Or(fruText(a.NameTypeLength, a.Name), fruText(a.PartModelTypeLength, a.PartModel)),
		serial:       fruText(a.SerialNumberTypeLength, a.SerialNumber),
	}, err
}

// readBoard leaves out the board's serial number, which is not the machine's.
func (d *driver) readBoard(ctx context.Context) (fruNames, error) {
	data, err := d.readArea(ctx, boardArea)
	var a types.FRUBoardInfoArea
	_ = catchPanic(func() error { return a.Unpack(data) })
	return fruNames{manufacturer: fruText(a.ManufacturerTypeLength, a.Manufacturer), model: fruText(a.ProductNameTypeLength, a.ProductName)}, err
}

// fruText returns a field's text, or nothing for a placeholder.
func fruText(kind types.TypeLength, raw []byte) string {
	return hardware.NewIdentity("", fieldText(kind, raw)).Serial
}

func fieldText(kind types.TypeLength, raw []byte) (text string) {
	_ = catchPanic(func() error { text = bmc.CleanText(types.FRUFieldString(kind, raw)); return nil })
	return text
}

// readArea returns one area of the machine's own FRU, or nil.
func (d *driver) readArea(ctx context.Context, area int) ([]byte, error) {
	const formatVersion = 1
	header, err := d.readFRU(ctx, 0, fruBlock)
	if header == nil || header[0] != formatVersion || header[area] == 0 {
		return nil, err
	}
	offset := uint16(header[area]) * fruBlock
	first, err := d.readFRU(ctx, offset, fruBlock)
	if first == nil || first[1] == 0 {
		return nil, err
	}
	rest, err := d.readFRU(ctx, offset+fruBlock, uint16(first[1]-1)*fruBlock)
	return append(first, rest...), err
}

// readFRU returns all that is asked for, or nil.
func (d *driver) readFRU(ctx context.Context, offset, length uint16) ([]byte, error) {
	var data []byte
	for end := offset + length; offset < end; {
		size := byte(min(end-offset, smallRead)) //nolint:gosec // It is at most smallRead.
		ask := append(binary.LittleEndian.AppendUint16([]byte{0}, offset), size)
		reply, err := d.readOptional(ctx, request{op: "read the FRU", command: types.CommandReadFRUData, data: ask, minLength: 2})
		if reply == nil || reply[0] == 0 || reply[0] > size || int(reply[0]) >= len(reply) {
			return nil, err
		}
		data, offset = append(data, reply[1:1+reply[0]]...), offset+uint16(reply[0])
	}
	return data, nil
}
