package diskimage

import (
	"fmt"
	"io"
	"os"
)

// tempFile is written from start to end. Except on Windows it has no name, so a kill leaves nothing behind.
type tempFile struct {
	file  *os.File
	size  int64
	named bool
}

// tempError is a fault of the temporary folder, and not of the image.
type tempError struct{ error }

func (e tempError) Error() string {
	return fmt.Sprintf("cannot write to the temporary folder %s: %v. Free some space there, or set TMPDIR (TMP on Windows) to a folder with room for the image and its unpacked data",
		os.TempDir(), e.error)
}

func (e tempError) Unwrap() error { return e.error }

func newTempFile() (*tempFile, error) {
	file, err := os.CreateTemp("", "baremetal-image-")
	if err != nil {
		return nil, tempError{err}
	}
	return &tempFile{file: file, named: os.Remove(file.Name()) != nil}, nil
}

func (t *tempFile) Write(p []byte) (int, error) {
	if t.size+int64(len(p)) > MaxBytes {
		return 0, errTooLarge
	}
	n, err := t.file.WriteAt(p, t.size)
	t.size += int64(n)
	if err != nil {
		return n, tempError{err}
	}
	return n, nil
}

func (t *tempFile) reader() *io.SectionReader { return io.NewSectionReader(t.file, 0, t.size) }

func (t *tempFile) Close() error {
	err := t.file.Close()
	if t.named && err == nil {
		return os.Remove(t.file.Name())
	}
	return err
}
