package diskimage

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
)

// The format is described in QEMU's docs/interop/qcow2.
const (
	qcow2Magic = "QFI\xfb"

	featureCorrupt, featureDataFile, featureExtendedL2, featuresKnown = 1 << 1, 1 << 2, 1 << 4, 1<<5 - 1

	offsetMask                 = 0x00fffffffffffe00
	entryZero, entryCompressed = 1, 1 << 62
	subclusters                = 32
	compressionZstd            = 1
)

var (
	errQcow2Truncated = errors.New("its qcow2 data is truncated. " + fetchAdvice)
	errQcow2Damaged   = errors.New("its qcow2 data is damaged. Check it with `qemu-img check`, or fetch it again")
)

type qcow2Header struct {
	Magic, Version uint32
	BackingFile    uint64
	_              uint32
	ClusterBits    uint32
	Size           int64
	Encryption     uint32
	L1Entries      uint32
	L1Offset       int64
	_              [24]byte
	// The rest is there from version 3.
	Features    uint64
	_           [20]byte
	Length      uint32
	Compression uint8
}

// qcow2 reads one file from start to end. The libraries for this follow backing files, and allocate whatever a header asks for.
type qcow2 struct {
	qcow2Header
	file            *io.SectionReader
	add             func(offset int64, data []byte) error
	cluster, packed []byte
	// unpack returns the data of a compressed cluster.
	unpack func(packed io.Reader) (io.Reader, error)
}

// readQcow2 calls add for all that the file stores, in order, and returns the size of its disk.
func readQcow2(ctx context.Context, file *io.SectionReader, add func(offset int64, data []byte) error) (int64, error) {
	q := &qcow2{file: file, add: add}
	if err := q.readHeader(); err != nil {
		return 0, err
	}
	q.cluster, q.packed = make([]byte, 1<<q.ClusterBits), make([]byte, 2<<q.ClusterBits)
	inflater := flate.NewReader(nil)
	q.unpack = func(packed io.Reader) (io.Reader, error) {
		return inflater, inflater.(flate.Resetter).Reset(packed, nil)
	}
	if q.Compression == compressionZstd {
		decoder, err := newZstd(nil)
		if err != nil {
			return 0, err
		}
		defer decoder.Close()
		q.unpack = func(packed io.Reader) (io.Reader, error) { return decoder, decoder.Reset(packed) }
	}
	return q.Size, q.readTables(ctx)
}

func (q *qcow2) readHeader() error {
	if err := binary.Read(io.NewSectionReader(q.file, 0, q.file.Size()), binary.BigEndian, &q.qcow2Header); err != nil {
		return truncatedIfEOF(err)
	}
	if q.Version == 2 {
		q.Features = 0
	}
	if q.Version == 2 || q.Length <= 104 {
		q.Compression = 0
	}
	switch {
	case q.Version != 2 && q.Version != 3:
		return fmt.Errorf("it is in version %d of the qcow format. %s", q.Version, convertAdvice)
	case q.BackingFile != 0:
		return errors.New("it is a qcow2 image with a backing file, so it holds only part of a disk. " + convertAdvice + ", which merges the two")
	case q.Features&featureDataFile != 0:
		return errors.New("it is a qcow2 image with an external data file. " + convertAdvice + ", which merges the two")
	case q.Encryption != 0:
		return errors.New("it is an encrypted qcow2 image. Make a plain copy with `qemu-img convert`")
	case q.Features&^featuresKnown != 0, q.Compression > compressionZstd:
		return errors.New("it uses an unknown feature of qcow2. Convert it with `qemu-img convert -O raw`")
	case q.Features&featureCorrupt != 0, q.ClusterBits < 9, q.ClusterBits > 21, q.Size < 0, q.L1Offset <= 0:
		return errQcow2Damaged
	case q.Size > MaxBytes:
		return errTooLarge
	}
	return nil
}

func (q *qcow2) readTables(ctx context.Context) error {
	entryBytes, l1, l2 := 8, make([]byte, 8), make([]byte, len(q.cluster))
	if q.Features&featureExtendedL2 != 0 {
		entryBytes = 16
	}
	covered := int64(len(l2)/entryBytes) << q.ClusterBits
	for index := int64(0); index*covered < q.Size; index++ {
		if index >= int64(q.L1Entries) {
			return errQcow2Damaged
		}
		if err := q.read(l1, q.L1Offset+8*index); err != nil {
			return err
		}
		table := int64(binary.BigEndian.Uint64(l1) & offsetMask)
		if table == 0 {
			continue
		}
		if err := q.read(l2, table); err != nil {
			return err
		}
		for offset, entries := index*covered, l2; len(entries) > 0 && offset < q.Size; offset, entries = offset+int64(len(q.cluster)), entries[entryBytes:] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := q.readCluster(offset, entries[:entryBytes]); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (q *qcow2) readCluster(offset int64, l2Entry []byte) error {
	entry := binary.BigEndian.Uint64(l2Entry)
	stored := int64(entry & offsetMask)
	switch {
	case entry&entryCompressed != 0:
		return q.readCompressed(offset, entry)
	case stored%int64(len(q.cluster)) != 0:
		return errQcow2Damaged
	case stored == 0, entry&entryZero != 0:
		return nil
	case len(l2Entry) == 8:
		return q.copy(offset, stored, int64(len(q.cluster)))
	}
	allocated, each := binary.BigEndian.Uint32(l2Entry[12:]), int64(len(q.cluster)/subclusters)
	for i := range int64(subclusters) {
		if allocated>>i&1 != 0 && offset+i*each < q.Size {
			if err := q.copy(offset+i*each, stored+i*each, each); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *qcow2) copy(offset, stored, length int64) error {
	data := q.cluster[:min(length, q.Size-offset)]
	if err := q.read(data, stored); err != nil {
		return err
	}
	return q.add(offset, data)
}

func (q *qcow2) readCompressed(offset int64, entry uint64) error {
	split, fields := 70-q.ClusterBits, int64(entry&(entryCompressed-1))
	stored, sectors := fields&(1<<split-1), fields>>split+1
	// The length is rounded up to a sector, so a whole file may end before it.
	n, readErr := q.file.ReadAt(q.packed[:sectors*512-stored%512], stored)
	data, err := q.unpack(bytes.NewReader(q.packed[:n]))
	if err == nil {
		_, err = io.ReadFull(data, q.cluster)
	}
	if err != nil && readErr != nil {
		return truncatedIfEOF(readErr)
	} else if err != nil {
		return errQcow2Damaged
	}
	return q.add(offset, q.cluster[:min(int64(len(q.cluster)), q.Size-offset)])
}

func (q *qcow2) read(p []byte, offset int64) error {
	if n, err := q.file.ReadAt(p, offset); n < len(p) {
		return truncatedIfEOF(err)
	}
	return nil
}

func truncatedIfEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errQcow2Truncated
	}
	return err
}
