//go:build lab

package lab_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"
)

const (
	blockBytes = 4 << 10
	mib        = 1 << 20
)

// disk is the file behind one of a machine's disks.
type disk struct {
	t     *testing.T
	path  string
	bytes int64
}

func newDisk(t *testing.T, path string) disk {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return disk{t, path, info.Size()}
}

// plantedAt returns the old data for a block, or nil. It fills the first and the last MiB, and in between a block
// in every 61, so that the file stays sparse and the blocks fall on no boundary.
func (d disk) plantedAt(offset int64) []byte {
	if offset >= mib && offset < d.bytes-mib && offset/blockBytes%61 != 0 {
		return nil
	}
	return bytes.Repeat(fmt.Appendf(nil, "the last holder's %013d\n", offset), blockBytes/32)
}

// plant replaces all that the disk holds with old data. The machine must be off.
func (d disk) plant() {
	d.t.Helper()
	file, err := os.Create(d.path)
	for offset := int64(0); err == nil && offset < d.bytes; offset += blockBytes {
		_, err = file.WriteAt(d.plantedAt(offset), offset)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	_ = file.Close()
}

// wantBlocks checks every block before an end.
func (d disk) wantBlocks(end int64, want string, ok func(offset int64, block []byte) bool) {
	d.t.Helper()
	file, err := os.Open(d.path)
	if err != nil {
		d.t.Fatal(err)
	}
	defer file.Close()
	chunk := make([]byte, mib)
	for offset := int64(0); offset < end; {
		if _, err := file.ReadAt(chunk, offset); err != nil {
			d.t.Fatal(err)
		}
		for block := range slices.Chunk(chunk, blockBytes) {
			if !ok(offset, block) {
				d.t.Errorf("%s is not %s: at byte %d it has %.48q", d.path, want, offset, block)
				return
			}
			offset += blockBytes
		}
	}
}

var zeros [blockBytes]byte

func (d disk) wantBlank() {
	d.t.Helper()
	d.wantBlocks(d.bytes, "blank", func(_ int64, block []byte) bool { return bytes.Equal(block, zeros[:]) })
}

func (d disk) wantAsPlanted() {
	d.t.Helper()
	d.wantBlocks(d.bytes, "as it was", func(offset int64, block []byte) bool {
		if planted := d.plantedAt(offset); planted != nil {
			return bytes.Equal(block, planted)
		}
		return bytes.Equal(block, zeros[:])
	})
}

// wantNoneBefore checks that the start of the disk does not have a text.
func (d disk) wantNoneBefore(end int64, text string) {
	d.t.Helper()
	d.wantBlocks(end, "free of "+text, func(_ int64, block []byte) bool { return !bytes.Contains(block, []byte(text)) })
}
