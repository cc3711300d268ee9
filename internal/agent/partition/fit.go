package partition

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

// alignBytes is the seed's alignment, and the room after it for the backup GPT.
const alignBytes = 1 << 20

// Write is data for a place on the disk.
type Write struct {
	Offset int64
	Data   []byte
}

// Layout is a table that has been fitted to a disk.
type Layout struct {
	// Seed is the place of the seed's partition. It is empty if there is no seed.
	Seed Range
	// Writes put the table on the disk. The last one is the MBR, without which firmware reads no table.
	Writes []Write
}

// CheckSeedRoom fails if the table cannot take a partition for the seed.
func (t *Table) CheckSeedRoom() error {
	_, err := t.seedSlot()
	return err
}

// seedSlot prefers the slot after the last one in use, since a system may have plans for the gaps in its numbering.
func (t *Table) seedSlot() (int, error) {
	if t.SectorBytes != 512 {
		return 0, errors.New("it is made for 4096-byte sectors, on which Linux cannot mount the seed's volume. Install it without user data or a seed")
	}
	slots := mbrSlots
	if t.header != nil {
		slots = int(le.Uint32(t.header[gptCount:]))
	}
	for i := range slots {
		slot := (t.Partitions[len(t.Partitions)-1].Number + i) % slots
		if !slices.ContainsFunc(t.Partitions, func(p Partition) bool { return p.Number == slot+1 }) {
			return slot, nil
		}
	}
	return 0, fmt.Errorf("all %d entries of its partition table are in use, and the seed needs one. Use an image with a free entry, or install it without user data or a seed", slots)
}

// Fit moves the backup GPT to the end of a disk, and adds a partition there if seedBytes is not zero.
// The space between the image and the seed stays free, so that the last partition can grow.
func (t *Table) Fit(imageBytes, diskBytes, seedBytes int64) (layout Layout, err error) {
	if t.Bytes() > imageBytes || imageBytes > diskBytes {
		return layout, fmt.Errorf("its partition table needs %d bytes, the image has %d, and the disk %d", t.Bytes(), imageBytes, diskBytes)
	}
	slot := 0
	if seedBytes > 0 {
		if slot, err = t.seedSlot(); err != nil {
			return layout, err
		}
		end := diskBytes
		if t.header == nil {
			end = min(end, math.MaxUint32*t.SectorBytes) // An MBR reaches no further.
		}
		start := (end - alignBytes - seedBytes) / alignBytes * alignBytes
		if start < imageBytes {
			return layout, errors.New("there is no room after it for the seed. Use a smaller image")
		}
		layout.Seed = Range{start, start + roundUp(seedBytes, t.SectorBytes)}
	}
	mbr := slices.Clone(t.mbr)
	if t.header != nil {
		layout.Writes = t.fitGPT(diskBytes/t.SectorBytes*t.SectorBytes, slot, layout.Seed)
		t.growProtective(mbr, diskBytes)
	} else if seedBytes > 0 {
		entry := mbrEntry(mbr, slot)
		copy(entry, []byte{0, 0xfe, 0xff, 0xff, typeFAT12, 0xfe, 0xff, 0xff}) // These cylinders and heads mean "see the sector numbers".
		t.putSectors32(entry[mbrStart:], layout.Seed.Start)
		t.putSectors32(entry[mbrSectors:], layout.Seed.End-layout.Seed.Start)
	}
	layout.Writes = append(layout.Writes, Write{0, mbr})
	return layout, nil
}

func (t *Table) fitGPT(diskBytes int64, slot int, seed Range) []Write {
	entries := slices.Clone(t.entries)
	if seed.End > 0 {
		entry := t.gptEntry(entries, slot)
		clear(entry)
		copy(entry, guidBasicData)
		id := entry[entryID:entryFirst]
		_, _ = rand.Read(id) // It never fails.
		id[7], id[8] = id[7]&0x0f|0x40, id[8]&0x3f|0x80
		t.putSectors(entry[entryFirst:], seed.Start)
		t.putSectors(entry[entryLast:], seed.End-t.SectorBytes)
		copy(entry[entryName:], "s\x00e\x00e\x00d\x00")
	}
	primary, backup := t.SectorBytes, diskBytes-t.SectorBytes
	primaryEntries, backupEntries := t.offset(t.header[gptEntries:]), backup-t.entriesBytes()
	header := func(self, other, entriesAt int64) Write {
		h := slices.Clone(t.header)
		t.putSectors(h[gptSelf:], self)
		t.putSectors(h[gptOther:], other)
		t.putSectors(h[gptEntries:], entriesAt)
		t.putSectors(h[gptLastUsable:], backupEntries-t.SectorBytes)
		le.PutUint32(h[gptEntriesCRC:], crc32.ChecksumIEEE(entries))
		le.PutUint32(h[gptCRC:], headerCRC(h))
		return Write{self, h}
	}
	return []Write{{backupEntries, entries}, header(backup, primary, backupEntries), {primaryEntries, entries}, header(primary, backup, primaryEntries)}
}

// growProtective makes a protective MBR cover the disk. A hybrid one, which also lists partitions, stays as it is.
func (t *Table) growProtective(mbr []byte, diskBytes int64) {
	var used [][]byte
	for slot := range mbrSlots {
		if entry := mbrEntry(mbr, slot); entry[mbrType] != 0 {
			used = append(used, entry)
		}
	}
	if len(used) == 1 {
		t.putSectors32(used[0][mbrSectors:], diskBytes-t.SectorBytes)
	}
}

func (t *Table) putSectors(field []byte, n int64) {
	le.PutUint64(field, uint64(n/t.SectorBytes)) //nolint:gosec // Not negative.
}

func (t *Table) putSectors32(field []byte, n int64) {
	le.PutUint32(field, uint32(min(n/t.SectorBytes, math.MaxUint32))) //nolint:gosec // Bounded.
}
