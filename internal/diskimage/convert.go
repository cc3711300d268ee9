package diskimage

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/extent"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
)

const (
	chunkBytes  = 1 << 20
	fetchAdvice = "Download or copy the file again"
)

// convert verifies a file, and makes its stream.
func convert(ctx context.Context, file *io.SectionReader, checksum string) (*Image, error) {
	if file.Size() > MaxBytes {
		return nil, errTooLarge
	}
	if checksum != "" {
		if err := verify(ctx, file, checksum); err != nil {
			return nil, err
		}
	}
	stream, err := newTempFile()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriterSize(stream, chunkBytes/4)
	c := &converter{extents: extent.NewWriter(buffered), head: make([]byte, partition.HeadBytes)}
	size, err := c.readFile(ctx, file)
	if err == nil {
		err = c.finish(size)
	}
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	sector := c.table.SectorBytes
	return &Image{bytes: (size + sector - 1) / sector * sector, table: c.table, stream: stream}, nil
}

// converter takes a disk's data in order. It reads the partition table as soon as it can, so that a wrong file fails early.
type converter struct {
	extents *extent.Writer
	head    []byte
	table   *partition.Table
}

// readFile adds a file in any format, and returns the size of its disk.
func (c *converter) readFile(ctx context.Context, file *io.SectionReader) (int64, error) {
	data, done, err := decompress(ctx, file)
	defer done()
	if err != nil {
		return 0, err
	}
	if data == nil && string(firstBytes(file)[:len(qcow2Magic)]) == qcow2Magic {
		return readQcow2(ctx, file, c.add)
	} else if data == nil {
		return c.readRaw(fromStart(ctx, file))
	}
	unpacked := bufio.NewReader(interruptible(ctx, data))
	if magic, err := unpacked.Peek(len(qcow2Magic)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	} else if string(magic) != qcow2Magic {
		return c.readRaw(unpacked)
	}
	// A qcow2 file cannot be read in order.
	temp, err := newTempFile()
	if err != nil {
		return 0, err
	}
	defer temp.Close()
	if _, err := io.Copy(temp, unpacked); err != nil {
		return 0, err
	}
	return readQcow2(ctx, temp.reader(), c.add)
}

func (c *converter) readRaw(data io.Reader) (size int64, err error) {
	for chunk := make([]byte, chunkBytes); ; {
		n, err := io.ReadFull(data, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
		if err := c.add(size, chunk[:n]); err != nil {
			return 0, err
		}
		if size += int64(n); n < len(chunk) {
			return size, nil
		}
	}
}

func (c *converter) add(offset int64, data []byte) error {
	if offset+int64(len(data)) > MaxBytes {
		return errTooLarge
	}
	if offset < partition.HeadBytes {
		copy(c.head[offset:], data)
	} else if err := c.readTable(); err != nil {
		return err
	}
	return c.extents.Add(offset, data)
}

func (c *converter) readTable() (err error) {
	if c.table != nil {
		return nil
	}
	if err := checkNotISO(c.head); err != nil {
		return err
	}
	if c.table, err = partition.Read(c.head); errors.Is(err, partition.ErrNoTable) {
		return unknownFormat(c.head)
	}
	return err
}

func (c *converter) finish(size int64) error {
	if size == 0 {
		return errors.New("it is empty. " + fetchAdvice)
	}
	if err := c.readTable(); err != nil {
		return err
	}
	if size < c.table.Bytes() {
		return fmt.Errorf("it is truncated: its disk has %d bytes, and its partition table describes %d. %s", size, c.table.Bytes(), fetchAdvice)
	}
	return c.extents.End()
}

// firstBytes returns enough of a file to tell its format, padded with zeros. A failure shows when the file is read in full.
func firstBytes(file io.ReaderAt) []byte {
	first := make([]byte, 512)
	_, _ = file.ReadAt(first, 0)
	return first
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func fromStart(ctx context.Context, file *io.SectionReader) io.Reader {
	return interruptible(ctx, io.NewSectionReader(file, 0, file.Size()))
}

func interruptible(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}
