package diskimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
)

// File is a verified copy of an image that is used as it is, such as firmware. It is safe for concurrent use.
type File struct {
	// Name is the last part of its path or URL.
	Name, SHA256 string
	copy         *tempFile
}

// Fetch copies and verifies a file. The checksum may be empty for a path.
func Fetch(ctx context.Context, location, checksum string) (*File, error) {
	if err := CheckSource(location, checksum); err != nil {
		return nil, err
	}
	temp, err := newTempFile()
	if err != nil {
		return nil, err
	}
	file := &File{Name: path.Base(filepath.ToSlash(Name(location))), copy: temp}
	if err := file.fill(ctx, location, checksum); err != nil {
		_ = temp.Close()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("cannot use the image %s: %w", Name(location), err)
	}
	return file, nil
}

func (f *File) fill(ctx context.Context, location, checksum string) (err error) {
	if IsURL(location) {
		err = defaultDownloader.download(ctx, location, f.copy)
	} else {
		err = readPath(location, func(file *io.SectionReader) error { _, err := io.Copy(f.copy, fromStart(ctx, file)); return err })
	}
	if err == nil && f.copy.size == 0 {
		err = errors.New("it is empty. Download it again")
	}
	if err == nil && checksum != "" {
		err = verify(ctx, f.Reader(), checksum)
	}
	if err != nil {
		return err
	}
	digest := sha256.New()
	_, err = io.Copy(digest, fromStart(ctx, f.Reader()))
	f.SHA256 = hex.EncodeToString(digest.Sum(nil))
	return err
}

// Reader returns a new reader of the file. It works until Close.
func (f *File) Reader() *io.SectionReader { return f.copy.reader() }

// Close frees the copy.
func (f *File) Close() error { return f.copy.Close() }
