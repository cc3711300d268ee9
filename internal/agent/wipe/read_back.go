package wipe

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/disk"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
)

// The read-back of a full wipe reads every block of the disk, past the page cache. After an overwrite, each must be zeros.
//
// A drive's own erase may leave zeros, a pattern or noise. So markers are first written to 256 evenly spaced blocks, from the
// first to the last, and what the erase makes of them decides what the whole disk must be:
//
//   - If any marker is still there, the erase has failed.
//   - If all have become the same block, such as zeros or ones, every block must be that one.
//   - If all have become noise, and the erase was not a discard, it was cryptographic: every block must be noise or zeros.
//     Old data that was encrypted or compressed looks like noise too, so there only the markers prove that it is gone.
//   - Anything else is a failure.
const markerCount = 256

var zeroBlock [disk.BlockBytes]byte

// markers are plain text, and differ from each other, so that none can pass for a pattern or for noise.
type markers struct {
	offsets []int64
	id      string
}

func (m *markers) block(offset int64) []byte {
	line := fmt.Appendf(nil, "baremetal wipe marker %s %d\n", m.id, offset)
	return bytes.Repeat(line, disk.BlockBytes/len(line)+1)[:disk.BlockBytes]
}

func (m *markers) plant(d *disk.Disk) error {
	m.id = rand.Text()
	last, buffer := d.Bytes/disk.BlockBytes-1, disk.Buffer(disk.BlockBytes)
	if last < markerCount {
		return fmt.Errorf("the disk has only %d bytes", d.Bytes)
	}
	for i := range int64(markerCount) {
		offset := last * i / (markerCount - 1) * disk.BlockBytes
		m.offsets = append(m.offsets, offset)
		copy(buffer, m.block(offset))
		if _, err := d.WriteAt(buffer, offset); err != nil {
			return err
		}
	}
	if err := d.Sync(); err != nil {
		return err
	}
	for _, offset := range m.offsets {
		if _, err := d.ReadAt(buffer, offset); err != nil {
			return err
		} else if !bytes.Equal(buffer, m.block(offset)) {
			return fmt.Errorf("the disk did not keep a write at byte %d", offset)
		}
	}
	return nil
}

// expect reads the markers' places, and returns the test that every block must pass.
func (m *markers) expect(d *disk.Disk, mayBeCryptographic bool) (erased func(block []byte) bool, err error) {
	var fill []byte
	same, noise, buffer := true, mayBeCryptographic, disk.Buffer(disk.BlockBytes)
	for _, offset := range m.offsets {
		if _, err := d.ReadAt(buffer, offset); err != nil {
			return nil, fmt.Errorf("the read-back failed at byte %d: %w", offset, err)
		}
		if bytes.Contains(buffer, []byte(m.id)) {
			return nil, oldData(offset)
		}
		if fill == nil {
			fill = slices.Clone(buffer)
		}
		if same, noise = same && bytes.Equal(buffer, fill), noise && isNoise(buffer); !same && !noise {
			return nil, fmt.Errorf("the read-back found neither a uniform fill nor a cryptographic erase at byte %d", offset)
		}
	}
	if same {
		return func(block []byte) bool { return bytes.HasPrefix(fill, block) }, nil
	}
	return func(block []byte) bool { return isZero(block) || isNoise(block) }, nil
}

func isZero(block []byte) bool { return bytes.HasPrefix(zeroBlock[:], block) }

// isNoise tells random bytes by how evenly their values are spread. Fewer than one random block in 10^20 fails it.
func isNoise(block []byte) bool {
	var counts [256]int
	for _, b := range block {
		counts[b]++
	}
	squares := 0
	for _, count := range counts {
		squares += count * count
	}
	// This is the chi-squared statistic, whose mean is 255.
	return squares*256/len(block)-len(block) < 640
}

// scan fails unless every block in a range passes a test. The last block may be short.
func scan(ctx context.Context, d *disk.Disk, place partition.Range, erased func(block []byte) bool, count func(int64)) error {
	buffer := disk.Buffer(disk.ChunkBytes)
	for offset := place.Start; offset < place.End; {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk := buffer[:min(disk.ChunkBytes, place.End-offset)]
		if _, err := d.ReadAt(chunk, offset); err != nil {
			return fmt.Errorf("the read-back failed at byte %d: %w", offset, err)
		}
		for block := range slices.Chunk(chunk, disk.BlockBytes) {
			if !erased(block) {
				return oldData(offset)
			}
			offset += int64(len(block))
		}
		count(int64(len(chunk)))
	}
	return nil
}

func oldData(offset int64) error {
	return fmt.Errorf("the read-back found old data at byte %d", offset)
}
