// Package diskimage turns a disk image, from a path or a URL, into the stream of extents that the agent writes.
//
// All that can be wrong with an image is found here, before any server is touched. The agent knows no image format.
package diskimage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition"
)

// MaxBytes bounds an image's file, and the disk that it describes.
const MaxBytes = 2 << 40

var errTooLarge = errors.New("it is larger than the limit of 2 TiB. Use a smaller image, and let it grow at its first boot")

// Image is a verified and converted image. It is safe for concurrent use.
type Image struct {
	name   string
	bytes  int64
	table  *partition.Table
	stream *tempFile
}

// Prepare fetches, verifies and converts an image. The checksum may be empty for a path.
func Prepare(ctx context.Context, location, checksum string) (*Image, error) {
	return defaultDownloader.prepare(ctx, location, checksum)
}

func (d downloader) prepare(ctx context.Context, location, checksum string) (image *Image, err error) {
	if err := CheckSource(location, checksum); err != nil {
		return nil, err
	}
	if IsURL(location) {
		image, err = d.prepareURL(ctx, location, checksum)
	} else {
		image, err = preparePath(ctx, location, checksum)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the image %s: %w", Name(location), err)
	}
	image.name = Name(location)
	return image, nil
}

func (d downloader) prepareURL(ctx context.Context, location, checksum string) (*Image, error) {
	file, err := newTempFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := d.download(ctx, location, file); err != nil {
		return nil, err
	}
	return convert(ctx, file.reader(), checksum)
}

func preparePath(ctx context.Context, path, checksum string) (image *Image, err error) {
	err = readPath(path, func(file *io.SectionReader) (err error) { image, err = convert(ctx, file, checksum); return err })
	if err != nil && image != nil {
		_ = image.Close()
	}
	return image, err
}

// readPath fails if the file changes while it is read.
func readPath(path string, read func(*io.SectionReader) error) error {
	before, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such file. A relative path starts at Terraform's working directory")
	} else if err != nil {
		return err
	}
	if !before.Mode().IsRegular() {
		return errors.New("it is not a regular file. Give the path of the image file itself")
	}
	file, err := os.Open(path) //nolint:gosec // The user names the image.
	if err != nil {
		return err
	}
	defer file.Close()
	err = read(io.NewSectionReader(file, 0, before.Size()))
	// A change explains any other error too.
	if after, statErr := os.Stat(path); statErr != nil || !os.SameFile(before, after) || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return errors.New("it changed while it was being read. Wait until it is complete, and apply again")
	}
	return err
}

// Bytes returns the size of the disk that the image describes.
func (i *Image) Bytes() int64 { return i.bytes }

// SectorBytes returns the logical sector size that the image's partition table is made for.
func (i *Image) SectorBytes() int64 { return i.table.SectorBytes }

// Stream returns a new reader of the extents. It works until Close.
func (i *Image) Stream() *io.SectionReader { return i.stream.reader() }

// CheckSeedRoom fails if the image's partition table cannot take a partition for the seed.
func (i *Image) CheckSeedRoom() error {
	if err := i.table.CheckSeedRoom(); err != nil {
		return fmt.Errorf("cannot use the image %s: %w", i.name, err)
	}
	return nil
}

// Close frees the temporary file.
func (i *Image) Close() error { return i.stream.Close() }
