package diskimage

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// maxWindowBytes is the largest window that the zstd program itself unpacks without being told to.
const maxWindowBytes = 128 << 20

const (
	convertAdvice = "Convert it with `qemu-img convert -O qcow2`"
	unpackAdvice  = "Unpack it, and use the disk image in it"
	wholeAdvice   = "Use an image of a whole disk"
)

// foreignFormats are what is often mistaken for a disk image.
var foreignFormats = []struct {
	offset              int
	magic, name, advice string
}{
	{0, "KDMV", "a VMDK image", convertAdvice},
	{0, "# Disk DescriptorFile", "a VMDK descriptor", convertAdvice},
	{0, "conectix", "a VHD image", convertAdvice},
	{0, "vhdxfile", "a VHDX image", convertAdvice},
	{0, "QED\x00", "a QED image", convertAdvice},
	{64, "\x7f\x10\xda\xbe", "a VDI image", convertAdvice},
	{257, "ustar", "a tar archive", unpackAdvice},
	{0, "PK\x03\x04", "a zip archive", unpackAdvice},
	{0, "7z\xbc\xaf", "a 7z archive", unpackAdvice},
	{0, "BZh", "compressed with bzip2", unpackAdvice},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", unpackAdvice},
	{0, "version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull`"},
	{0, "hsqs", "a SquashFS file system with no partition table", wholeAdvice},
	{0, "XFSB", "an XFS file system with no partition table", wholeAdvice},
	{1080, "\x53\xef", "an ext4 file system with no partition table", wholeAdvice},
}

// checkNotISO comes before the partition table, since most ISOs have one too.
func checkNotISO(head []byte) error {
	if bytes.HasPrefix(head[32768:], []byte("\x01CD001")) {
		return errors.New("it is an ISO, not a disk image. Boot an ISO with `boot`, or use the distribution's cloud image")
	}
	return nil
}

// unknownFormat says what data with no partition table is.
func unknownFormat(head []byte) error {
	for _, format := range foreignFormats {
		if bytes.HasPrefix(head[format.offset:], []byte(format.magic)) {
			return fmt.Errorf("it is %s, not a raw or qcow2 disk image. %s", format.name, format.advice)
		}
	}
	if isWebPage(head) {
		return errors.New("it is a web page, not a disk image. Use the address of the image file itself")
	}
	return errors.New("its format is unknown, or it has no partition table. Use a raw or qcow2 image of a whole disk, either uncompressed or compressed once with gzip, " +
		"xz or zstd")
}

func isWebPage(head []byte) bool {
	kind := http.DetectContentType(head)
	return strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml")
}

// decompress returns the data in a file, or nil if it is not compressed.
func decompress(ctx context.Context, file *io.SectionReader) (data io.Reader, done func(), err error) {
	magic, buffered, name := firstBytes(file), bufio.NewReaderSize(fromStart(ctx, file), chunkBytes), ""
	done = func() {}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		name = "gzip"
		data, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		name = "xz"
		if data, err = xz.NewReader(buffered); err == nil && !hasXZFooter(file) {
			err = io.ErrUnexpectedEOF
		}
	// The second is a skippable frame, with which pzstd starts.
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), magic[0]&0xf0 == 0x50 && string(magic[1:4]) == "\x2a\x4d\x18":
		name = "zstd"
		var decoder *zstd.Decoder
		if decoder, err = newZstd(buffered); err == nil {
			data, done = decoder, decoder.Close
		}
	default:
		return nil, done, nil
	}
	if err != nil {
		return nil, done, compressionError(name, err)
	}
	decoder := data
	return readerFunc(func(p []byte) (int, error) {
		n, err := decoder.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is the proper end.
			err = compressionError(name, err)
		}
		return n, err
	}), done, nil
}

// hasXZFooter is needed because the xz library takes a file that is cut between two blocks for a whole one.
func hasXZFooter(file *io.SectionReader) bool {
	tail := make([]byte, min(file.Size(), chunkBytes))
	_, _ = file.ReadAt(tail, file.Size()-int64(len(tail)))
	return bytes.HasSuffix(bytes.TrimRight(tail, "\x00"), []byte("YZ"))
}

func newZstd(from io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
}

// compressionError wraps nothing, so that no caller takes it for the end of the data.
func compressionError(name string, err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("its %s data is truncated. %s", name, fetchAdvice)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errors.New("its zstd window is larger than the limit of 128 MiB. Unpack it, or compress it without --long")
	}
	return fmt.Errorf("its %s data is damaged, or uses an unsupported option (%s). Fetch it again, or unpack it first", name, err.Error())
}
