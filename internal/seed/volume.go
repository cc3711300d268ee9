package seed

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/diskfs/go-diskfs/backend"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
)

const (
	// floppyBytes is the size that every BMC takes, since some offer only a floppy drive.
	floppyBytes = 1440 << 10
	// largeBytes holds MaxBytes with the generated files and the file system's own overhead.
	largeBytes = 7 << 20
	// floppyReserve is what the file system needs of a floppy for itself and for the most files.
	floppyReserve = 320 << 10
)

// Volume is a FAT image. It keeps only the part that has been written, so that a thousand small seeds take little memory.
type Volume struct {
	// WritableFile is nil: the FAT library calls only ReadAt and WriteAt.
	backend.WritableFile
	size int64
	data []byte
}

func newVolume(label string, files map[string]string) (*Volume, error) {
	v, used := &Volume{size: floppyBytes}, 0
	for _, text := range files {
		used += len(text)
	}
	if used > floppyBytes-floppyReserve {
		v.size = largeBytes
	}
	volume, err := fat12.Create(v, v.size, 0, 0, label, false)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := addFile(volume, name, files[name]); err != nil {
			return nil, fmt.Errorf("the seed's file %s does not fit a FAT volume: %w. Rename it, or move it into a folder", name, err)
		}
	}
	return v, nil
}

func addFile(volume *fat12.FileSystem, name, text string) error {
	if dir := path.Dir(name); dir != "." {
		if err := volume.Mkdir(dir); err != nil {
			return err
		}
	}
	if _, err := volume.OpenFile(name, os.O_RDONLY); err == nil {
		return fmt.Errorf("%w, as FAT ignores letter case and counts the label as a name", os.ErrExist)
	}
	file, err := volume.OpenFile(name, os.O_CREATE|os.O_RDWR)
	if err == nil && text != "" {
		_, err = io.WriteString(file, text)
	}
	return err
}

// Size returns the size of the image.
func (v *Volume) Size() int64 { return v.size }

// ReadAt implements io.ReaderAt.
func (v *Volume) ReadAt(p []byte, offset int64) (int, error) {
	n := int(max(0, min(int64(len(p)), v.size-offset)))
	clear(p[copy(p[:n], v.data[min(offset, int64(len(v.data))):]):n])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// WriteAt implements io.WriterAt.
func (v *Volume) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if end > v.size {
		return 0, io.ErrShortWrite
	}
	v.data = append(v.data, make([]byte, max(0, end-int64(len(v.data))))...)
	return copy(v.data[offset:], p), nil
}

// Writable implements backend.Storage.
func (v *Volume) Writable() (backend.WritableFile, error) { return v, nil }

// Sys implements backend.Storage.
func (v *Volume) Sys() (*os.File, error) { return nil, backend.ErrNotSuitable }

// Path implements backend.Storage.
func (v *Volume) Path() string { return "" }
