// Package extent encodes and decodes the stream in which the provider sends a disk image to the agent.
//
// A disk image is mostly zeros, so the stream has only its other ranges, called extents. Each extent has an offset and a
// checksum, so the agent can verify and write it as it arrives, without knowing any image format. protocol.Install describes
// the encoding.
package extent

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol"
)

const (
	headerBytes = 16
	// blockBytes is the smallest run of zeros that a Writer leaves out.
	blockBytes = 4096
	// writeBytes is the longest extent that a Writer makes.
	writeBytes = 1 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	zeros      [blockBytes]byte
)

// Writer makes a stream.
type Writer struct {
	to     io.Writer
	offset int64
	// pending is the extent that is being collected, after room for its header.
	pending []byte
}

// NewWriter starts a stream.
func NewWriter(to io.Writer) *Writer {
	return &Writer{to: to, pending: make([]byte, headerBytes, headerBytes+writeBytes)}
}

// Add appends the data at an offset, less its blocks of zeros. Offsets must rise.
func (w *Writer) Add(offset int64, data []byte) error {
	for len(data) > 0 {
		block := data[:min(len(data), blockBytes)]
		if !bytes.Equal(block, zeros[:len(block)]) {
			held := len(w.pending) - headerBytes
			if held > 0 && (offset != w.offset+int64(held) || held+len(block) > writeBytes) {
				if err := w.flush(); err != nil {
					return err
				}
			}
			if len(w.pending) == headerBytes {
				w.offset = offset
			}
			w.pending = append(w.pending, block...)
		}
		offset, data = offset+int64(len(block)), data[len(block):]
	}
	return nil
}

// End writes the last extent and the end of the stream.
func (w *Writer) End() error {
	if len(w.pending) > headerBytes {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.flush()
}

func (w *Writer) flush() error {
	data := w.pending[headerBytes:]
	binary.BigEndian.PutUint64(w.pending, uint64(w.offset))      //nolint:gosec // Offsets are not negative.
	binary.BigEndian.PutUint32(w.pending[8:], uint32(len(data))) //nolint:gosec // At most writeBytes.
	binary.BigEndian.PutUint32(w.pending[12:], crc32.Checksum(data, castagnoli))
	_, err := w.to.Write(w.pending)
	w.offset, w.pending = w.offset+int64(len(data)), w.pending[:headerBytes]
	return err
}

// Reader reads and checks a stream.
type Reader struct {
	from            io.Reader
	end, imageBytes int64
}

// NewReader reads the stream of an image of this size.
func NewReader(from io.Reader, imageBytes int64) *Reader {
	return &Reader{from: from, imageBytes: imageBytes}
}

// Next reads an extent into a buffer of protocol.MaxExtentBytes. It returns io.EOF only at the stream's proper end.
func (r *Reader) Next(buffer []byte) (offset int64, data []byte, err error) {
	var header [headerBytes]byte
	if err := r.fill(header[:]); err != nil {
		return 0, nil, err
	}
	offset, length := int64(binary.BigEndian.Uint64(header[:])), int64(binary.BigEndian.Uint32(header[8:])) //nolint:gosec // Checked below.
	if length == 0 {
		return 0, nil, io.EOF
	}
	if length > protocol.MaxExtentBytes || offset < r.end || offset > r.imageBytes-length {
		return 0, nil, fmt.Errorf("the image's stream is damaged: %d bytes at offset %d are out of order or outside the image", length, offset)
	}
	data, r.end = buffer[:length], offset+length
	if err := r.fill(data); err != nil {
		return 0, nil, err
	}
	if crc32.Checksum(data, castagnoli) != binary.BigEndian.Uint32(header[12:]) {
		return 0, nil, fmt.Errorf("the image's stream is damaged: the data at offset %d fails its checksum", offset)
	}
	return offset, data, nil
}

func (r *Reader) fill(p []byte) error {
	_, err := io.ReadFull(r.from, p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("reading the image's stream: %w", err)
	}
	return nil
}
