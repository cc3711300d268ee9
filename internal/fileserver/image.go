package fileserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
)

// mountBytes is more than a BMC reads to mount an image, and less than any system needs to boot.
const mountBytes = 256 << 10

// Image is a local file as it was when an apply first looked at it.
type Image struct {
	path string
	info fs.FileInfo
	// patch takes the place of the file's bytes at patchOffset.
	patch       []byte
	patchOffset int64
}

// OpenImage makes sure that a file can be served.
func OpenImage(path string) (*Image, error) {
	// Opening a named pipe would wait for its writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q cannot be read: %w. A relative path starts at Terraform's working directory, so use \"${path.module}/…\" for a file in a module",
			path, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is not a regular file. Give the path of the image itself", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%q is empty. Download or build it again", path)
	}
	image := &Image{path: path, info: info}
	return image, image.Check()
}

// Check fails if the file cannot be read, or is no longer what it was.
func (i *Image) Check() error {
	file, err := i.open()
	if err != nil {
		return err
	}
	return file.Close()
}

func (i *Image) open() (*os.File, error) {
	file, err := os.Open(i.path)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be read: %w. It must stay readable for the user who runs Terraform until the apply ends", i.path, errors.Unwrap(err))
	}
	if err := i.unchanged(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (i *Image) unchanged(file *os.File) error {
	now, err := file.Stat()
	if err == nil && (!os.SameFile(now, i.info) || now.Size() != i.info.Size() || !now.ModTime().Equal(i.info.ModTime())) {
		return fmt.Errorf("%q changed during the apply. Finish writing it first, then apply again", i.path)
	}
	return err
}

// Read lets a function read the file from its start.
func (i *Image) Read(read func(io.Reader) error) error {
	file, err := i.open()
	if err != nil {
		return err
	}
	defer file.Close()
	return read(bufio.NewReaderSize(file, 1<<20))
}

// Patched returns the image as it is served with other bytes at an offset. The file is not changed.
func (i *Image) Patched(offset int64, patch []byte) *Image {
	return &Image{path: i.path, info: i.info, patch: patch, patchOffset: offset}
}

func (i *Image) content(file *os.File) io.ReadSeeker {
	if i.patch == nil {
		return file
	}
	return io.NewSectionReader(patchedFile{file, i}, 0, i.info.Size())
}

type patchedFile struct {
	file  *os.File
	image *Image
}

func (f patchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if start := f.image.patchOffset - offset; start < int64(n) && start > -int64(len(f.image.patch)) {
		copy(p[max(0, start):n], f.image.patch[max(0, -start):])
	}
	return n, err
}

// OfferImage returns the URL of an image, with this extension. Before it sends more than a BMC reads to mount the image, it
// calls beforeUse, once. So until that has returned, no server can have booted it. If that fails or the file changes, the offer ends.
func (s *Server) OfferImage(ctx context.Context, client Client, image *Image, extension string, beforeUse func(context.Context) error) (*Offer, error) {
	o := &Offer{methods: fileMethods}
	use := sync.OnceValue(func() error {
		err := beforeUse(o.ctx)
		if err != nil {
			o.end(err)
		} else {
			o.markUsed()
		}
		return err
	})
	var asked atomic.Int64
	beforeSend := func(n int64) error {
		if asked.Add(n) > min(mountBytes, image.info.Size()/2) {
			return use()
		}
		return nil
	}
	o.handle = func(w http.ResponseWriter, r *http.Request) {
		// Each request opens the file, since sendfile moves its offset.
		file, err := image.open()
		if err != nil {
			o.end(err)
			w.WriteHeader(http.StatusGone)
			return
		}
		defer file.Close()
		o.send(w, r, image.content(file), beforeSend)
		if err := image.unchanged(file); err != nil {
			o.end(err)
		}
	}
	return s.add(ctx, client, "boot"+extension, o)
}
