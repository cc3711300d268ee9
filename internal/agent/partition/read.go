// Package partition reads an image's partition table, and fits it to a disk. It does no I/O.
//
// It edits the table's own bytes, so that numbers, GUIDs, attributes and boot code stay exactly as the image has them.
package partition

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
)

// HeadBytes is how much of an image's start Read needs.
const HeadBytes = 4 << 20

// Offsets and values in an MBR.
const (
	mbrBytes, mbrEntries, mbrEntryBytes, mbrSlots = 512, 446, 16, 4
	mbrType, mbrStart, mbrSectors                 = 4, 8, 12
	mbrCodeBytes                                  = 440
	typeFAT12, typeProtective, typeESP            = 0x01, 0xee, 0xef
)

// Offsets in a GPT's header, and in its entries.
const (
	gptSize, gptCRC, gptSelf, gptOther, gptLastUsable         = 12, 16, 24, 32, 48
	gptEntries, gptCount, gptEntrySize, gptEntriesCRC, gptMin = 72, 80, 84, 88, 92
	entryID, entryFirst, entryLast, entryName, entryMin       = 16, 32, 40, 56, 128
)

// maxLBA keeps byte offsets far from overflow.
const maxLBA = 1 << 48

var (
	le = binary.LittleEndian

	guidESP       = []byte("\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b")
	guidBasicData = []byte("\xa2\xa0\xd0\xeb\xe5\xb9\x33\x44\x87\xc0\x68\xb6\xb7\x26\x99\xc7")

	// ErrNoTable is for data that starts with neither an MBR nor a GPT.
	ErrNoTable = errors.New("it has no partition table")
	errDamaged = errors.New("its GPT is damaged. Check the image with `sgdisk --verify`")
)

// Range is a part of a disk, in bytes.
type Range struct{ Start, End int64 }

// Partition is an entry of a table. Of an MBR, only the primary ones are read.
type Partition struct {
	Range
	Number int
	// ESP marks an EFI system partition.
	ESP bool
}

// Table is an MBR or a GPT.
type Table struct {
	// SectorBytes is the sector size that the table counts in. An MBR does not say, and is taken to mean 512.
	SectorBytes int64
	Partitions  []Partition

	mbr []byte
	// header and entries are nil unless it is a GPT.
	header, entries []byte
}

// Read parses the first HeadBytes of an image, padded with zeros if it is shorter.
func Read(head []byte) (*Table, error) {
	if string(head[mbrBytes-2:mbrBytes]) != "\x55\xaa" {
		return nil, ErrNoTable
	}
	t := &Table{SectorBytes: 512, mbr: slices.Clone(head[:mbrBytes])}
	for slot := range mbrSlots {
		if mbrEntry(t.mbr, slot)[mbrType] == typeProtective {
			return t, t.readGPT(head)
		}
	}
	for slot := range mbrSlots {
		entry := mbrEntry(t.mbr, slot)
		start, sectors := int64(le.Uint32(entry[mbrStart:])), int64(le.Uint32(entry[mbrSectors:]))
		// A FAT or NTFS volume has the same signature, with code or text here.
		if entry[0]&0x7f != 0 || sectors > 0 && start == 0 {
			return nil, ErrNoTable
		}
		if sectors > 0 {
			t.Partitions = append(t.Partitions, Partition{Range{start * 512, (start + sectors) * 512}, slot + 1, entry[mbrType] == typeESP})
		}
	}
	if len(t.Partitions) == 0 {
		return nil, ErrNoTable
	}
	return t, nil
}

func (t *Table) readGPT(head []byte) error {
	if !bytes.HasPrefix(head[512:], []byte("EFI PART")) {
		t.SectorBytes = 4096
	}
	t.header = slices.Clone(head[t.SectorBytes : 2*t.SectorBytes])
	size := int64(le.Uint32(t.header[gptSize:]))
	if !bytes.HasPrefix(t.header, []byte("EFI PART")) || size < gptMin || size > t.SectorBytes || headerCRC(t.header) != le.Uint32(t.header[gptCRC:]) {
		return errDamaged
	}
	start, count, each := t.offset(t.header[gptEntries:]), int64(le.Uint32(t.header[gptCount:])), int64(le.Uint32(t.header[gptEntrySize:]))
	if each < entryMin || each > 4096 || start < 2*t.SectorBytes {
		return errDamaged
	}
	if count*each > alignBytes/2 || start+count*each > HeadBytes {
		return errors.New("its GPT is larger than 512 KiB or lies beyond the first 4 MiB. Use an image with a standard GPT")
	}
	t.entries = slices.Clone(head[start : start+count*each])
	usableEnd := t.offset(t.header[gptLastUsable:]) + t.SectorBytes
	if crc32.ChecksumIEEE(t.entries) != le.Uint32(t.header[gptEntriesCRC:]) || usableEnd+t.entriesBytes() > t.offset(t.header[gptOther:]) {
		return errDamaged
	}
	for slot := range int(count) {
		entry := t.gptEntry(t.entries, slot)
		if bytes.Equal(entry[:entryID], make([]byte, entryID)) {
			continue
		}
		place := Range{t.offset(entry[entryFirst:]), t.offset(entry[entryLast:]) + t.SectorBytes}
		if place.Start < start+count*each || place.End <= place.Start || place.End > usableEnd {
			return errDamaged
		}
		t.Partitions = append(t.Partitions, Partition{place, slot + 1, bytes.HasPrefix(entry, guidESP)})
	}
	if len(t.Partitions) == 0 {
		return errors.New("its GPT has no partitions. Use an image with a system on it")
	}
	return nil
}

// Bytes returns the size of the smallest image that has all that the table describes.
func (t *Table) Bytes() (end int64) {
	if t.header != nil {
		return t.offset(t.header[gptOther:]) + t.SectorBytes
	}
	for _, p := range t.Partitions {
		end = max(end, p.End)
	}
	return end
}

// Ranges returns where in the image the table is, with its backup.
func (t *Table) Ranges() []Range {
	if t.header == nil {
		return []Range{{0, mbrBytes}}
	}
	entries := t.offset(t.header[gptEntries:])
	return []Range{
		{0, mbrBytes}, {t.SectorBytes, 2 * t.SectorBytes}, {entries, entries + int64(len(t.entries))},
		{t.offset(t.header[gptLastUsable:]) + t.SectorBytes, t.Bytes()},
	}
}

// offset reads a sector's number, and returns where that sector starts.
func (t *Table) offset(field []byte) int64 {
	return int64(min(le.Uint64(field), maxLBA)) * t.SectorBytes //nolint:gosec // Bounded by maxLBA.
}

// entriesBytes is the size of the GPT's entries, in whole sectors.
func (t *Table) entriesBytes() int64 { return roundUp(int64(len(t.entries)), t.SectorBytes) }

func (t *Table) gptEntry(entries []byte, slot int) []byte {
	each := int(le.Uint32(t.header[gptEntrySize:]))
	return entries[slot*each:][:each]
}

func mbrEntry(mbr []byte, slot int) []byte {
	return mbr[mbrEntries+slot*mbrEntryBytes:][:mbrEntryBytes]
}

func headerCRC(header []byte) uint32 {
	covered := slices.Clone(header[:le.Uint32(header[gptSize:])])
	le.PutUint32(covered[gptCRC:], 0)
	return crc32.ChecksumIEEE(covered)
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// HasBootCode reports whether the MBR has anything for a legacy BIOS to run.
func (t *Table) HasBootCode() bool {
	return !bytes.Equal(t.mbr[:mbrCodeBytes], make([]byte, mbrCodeBytes))
}
