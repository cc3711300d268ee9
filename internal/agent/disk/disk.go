// Package disk reads and writes one block device, or a file that stands in for one in tests.
//
// It hides the Linux details that installing and wiping share: exclusive access, direct I/O, and a drive's own command for
// zeroing a range. It also clears the signatures of old partitions, in an order that is safe to interrupt and repeat.
package disk

import (
	"context"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

const (
	// BlockBytes is a multiple of every sector size, and the alignment of a Buffer.
	BlockBytes = 4096
	// ChunkBytes is the size of a read or a write in a long run of them.
	ChunkBytes = 2 << 20
)

// zeros is never written to.
var zeros = Buffer(ChunkBytes)

// Disk is open for writing, by this process alone.
type Disk struct {
	*os.File
	Bytes int64
}

// Open opens a disk through the page cache.
func Open(info protocol.Disk) (*Disk, error) { return open(info, 0) }

// OpenDirect bypasses the page cache. Reads and writes must be of whole sectors, in a Buffer.
func OpenDirect(info protocol.Disk) (*Disk, error) { return open(info, directFlag) }

func open(info protocol.Disk, flags int) (*Disk, error) {
	// On a block device, O_EXCL fails if it is mounted or in an array.
	file, err := os.OpenFile(info.Path, os.O_RDWR|os.O_EXCL|flags, 0) //nolint:gosec // The path is one that the agent has listed.
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size != info.Bytes {
		err = fmt.Errorf("%s has %d bytes, and had %d when it was listed", info.Path, size, info.Bytes)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Disk{file, size}, nil
}

// Buffer returns zeroed memory that is aligned for direct I/O.
func Buffer(size int) []byte {
	buffer := make([]byte, size+BlockBytes)
	return buffer[-uintptr(unsafe.Pointer(&buffer[0]))%BlockBytes:][:size] //nolint:gosec // Only the address is read.
}

// WriteZeros overwrites a range with ordinary writes.
func (d *Disk) WriteZeros(ctx context.Context, start, end int64) error {
	for ; start < end; start += ChunkBytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := d.WriteAt(zeros[:min(ChunkBytes, end-start)], start); err != nil {
			return fmt.Errorf("at byte %d: %w", start, err)
		}
	}
	return nil
}

// Zero makes a range read as zeros, by the drive's own command where it has one. It never relies on a discard.
func (d *Disk) Zero(ctx context.Context, start, end int64) error {
	first, last := (start+BlockBytes-1)/BlockBytes*BlockBytes, end/BlockBytes*BlockBytes
	// The command waits for the drive, while a short write joins its neighbours in the page cache.
	if last-first < 256<<10 || d.zeroRange(first, last-first) != nil {
		return d.WriteZeros(ctx, start, end)
	}
	if err := d.WriteZeros(ctx, start, first); err != nil {
		return err
	}
	return d.WriteZeros(ctx, last, end)
}
